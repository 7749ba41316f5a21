"""What the server gives to whom. It listens on the loopback address only, even where it is told that it does not."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from hf_visual_logits.studio import listening


class Browser:
    def __init__(self, link):
        self.address, self.cookies = urlsplit(link).netloc, {}

    def ask(self, method, path, body=None, **changes):
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {"X-Studio": "1", "Cookie": cookies} | {name.replace("_", "-"): v for name, v in changes.items()}
        connection = HTTPConnection(self.address)
        connection.request(method, path, body, {name: value for name, value in headers.items() if value})
        response = connection.getresponse()
        self.headers, content = response.headers, response.read()
        connection.close()
        if cookie := response.headers["Set-Cookie"]:
            self.cookies.update([cookie.partition(";")[0].split("=")])
        return (
            json.loads(content)
            if response.headers["Content-Type"] == "application/json"
            else (response.status, content)
        )


@pytest.fixture
def serve(start):
    listeners = []

    def serve(folder=None):
        listeners.append(listening.Listener(start(folder), "127.0.0.1", 0))
        return listeners[-1].url

    yield serve
    for listener in listeners:
        listener.close()


def test_another_browser_sees_no_photo_and_the_server_gives_out_no_other_file(serve, photos, start):
    owner, other = Browser(link := serve()), Browser(link)
    story = f"/stories/{owner.ask('POST', '/stories')['id']}"
    owner.ask("PUT", f"{story}/uploads?name=../../a.png", (photos / "1-cherry.png").read_bytes())
    assert len(owner.ask("GET", "/stories")) == 1 and other.ask("GET", "/stories") == []
    for method, path in [("POST", "/look"), ("DELETE", ""), ("GET", "/photos/1"), ("GET", "/downloads/story.json")]:
        assert other.ask(method, story + path)[0] == 404
    assert owner.ask("GET", f"{story}/downloads/story.json")[0] == 422
    assert owner.ask("GET", "/page/..")[0] == owner.ask("POST", "/stories/../look")[0] == 404


def test_another_sites_page_can_neither_drive_the_studio_nor_show_it(serve, photos):
    browser = Browser(serve(photos))
    assert browser.ask("POST", "/stories", X_Studio=None)[0] == 403 and not browser.cookies
    assert browser.ask("GET", "/", Host="elsewhere.invalid")[0] == 400
    view = browser.ask("POST", "/stories")
    assert "HttpOnly" in browser.headers["Set-Cookie"] and "SameSite=lax" in browser.headers["Set-Cookie"]
    browser.ask("OPTIONS", "/stories", Origin="http://elsewhere.invalid", Access_Control_Request_Method="POST")
    assert "Access-Control-Allow-Origin" not in browser.headers
    assert browser.ask("GET", f"/stories/{view['id']}/photos/{view['board']['cards'][0]['id']}")[0] == 200
    assert browser.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert browser.ask("GET", "/")[0] == 200 and "frame-ancestors 'none'" in browser.headers["Content-Security-Policy"]


def test_on_another_address_the_folder_is_shown_only_with_the_links_secret(serve, photos, monkeypatch):
    monkeypatch.setattr(listening, "_is_loopback", lambda _: False)
    owner, other = Browser(link := serve(photos)), Browser(link)
    assert owner.ask("GET", f"/?{urlsplit(link).query}")[0] == 303 and other.ask("GET", "/?secret=%C3%A9")[0] == 403
    view = owner.ask("POST", "/stories", Host=f"laptop.invalid:{urlsplit(link).port}")
    owner.ask("POST", f"/stories/{view['id']}/write", '{"field": "title", "text": "Ours"}')
    photo = f"/stories/{view['id']}/photos/{view['board']['cards'][0]['id']}"
    assert owner.ask("GET", photo)[0] == 200

    begun = other.ask("POST", "/stories?empty")
    assert (begun["board"]["cards"], begun["board"]["spare"], begun["notices"]) == ([], [], [])
    assert other.ask("GET", "/stories") == [] and other.ask("GET", photo)[0] == 404
    other.ask("GET", f"/?{urlsplit(link).query}")
    assert [story["title"] for story in other.ask("GET", "/stories")] == ["Ours"]


def test_behind_https_the_cookie_works_in_a_spaces_frame(serve):
    (browser := Browser(serve())).ask("POST", "/stories", X_Forwarded_Proto="https")
    assert {"SameSite=none", "Secure", "Partitioned"} <= set(browser.headers["Set-Cookie"].split("; "))


def test_a_request_that_is_too_large_or_malformed_is_refused_and_leaves_no_file(serve, stories):
    browser = Browser(serve())
    story = f"/stories/{browser.ask('POST', '/stories')['id']}"
    too_large = browser.ask("PUT", f"{story}/uploads?name=big.jpg", Content_Length="50000001")
    assert too_large == (422, b"big.jpg: larger than the limit of 50 MB")
    assert browser.ask("PUT", f"{story}/uploads?name=cut.jpg", b"no") == (
        422,
        b"cut.jpg: not an image in a known format",
    )
    assert browser.ask("POST", f"{story}/write", Content_Length="1000000")[0] == 413
    for body in ("{", "[]", '{"field": "cards", "text": ""}'):
        assert browser.ask("POST", f"{story}/write", body)[0] == 400
    assert browser.ask("POST", f"{story}/close")[0] == 422
    assert [path.name for path in stories.glob("*/*")] == ["lock"]


def test_without_a_port_the_first_free_one_is_taken(serve, start, monkeypatch):
    taken = urlsplit(serve()).port
    monkeypatch.setattr(listening, "_PORTS", [taken, 0])
    (second := listening.Listener(start(), "127.0.0.1", None)).close()
    assert urlsplit(second.url).port != taken
    with pytest.raises(OSError):
        listening.Listener(start(), "127.0.0.1", taken)
