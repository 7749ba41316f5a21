"""The faults of a chat API, and what it is sent besides the messages."""

import socket
import traceback
from base64 import b64encode
from itertools import count, repeat

import pytest

from hf_visual_logits.models.defaults import API_KEY
from hf_visual_logits.models.served import AnswerError, Reply, ServedModel, ServerError, connect
from tests.chat_server import refusal, status

CHAT = [{"role": "user", "content": "Hello"}]


def reply(server, *answers, url=None, timeout=None, **hints):
    server.answers += answers
    return ServedModel("big", url or server.url, timeout).reply(CHAT, {}, hints)


def test_no_key_is_sent_but_its_own(server, monkeypatch):
    for name in ("HF_TOKEN", "OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "other-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: other-secret")
    reply(server)
    monkeypatch.setenv(API_KEY, "sk-ours\n")
    reply(server)
    assert [request.headers["Authorization"] for request in server.requests] == [None, "Bearer sk-ours"]
    assert not any("secret" in str(request.headers) for request in server.requests)


def test_credentials_in_the_url_reach_the_server_and_no_message(server, monkeypatch):
    monkeypatch.setenv(API_KEY, "sk-ours")
    url = server.url.replace("//", "//ada:pass%2Fword@") + "/chat/completions?key=hush"
    secrets = ["sk-ours", "pass/word", "pass%2Fword", "hush"]
    answer = refusal(401, "not sk-ours, pass/word or hush")
    with pytest.raises(ServerError, match=rf"401.*{API_KEY}") as caught:
        reply(server, answer, url=url)
    shown = "".join(traceback.format_exception(caught.value)) + repr(ServedModel("big", url))
    assert [secret for secret in secrets if secret in shown] == []
    (request,) = server.requests
    assert request.path == "/v1/chat/completions?key=hush"
    assert request.headers["Authorization"] == f"Basic {b64encode(b'ada:pass/word').decode()}"


@pytest.mark.parametrize(
    "url", ["", "ada:hush@localhost/v1", "http://ada:hush/@localhost", "http://ada:1/hush@localhost"]
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(ValueError, match="must look like") as caught:
        ServedModel("big", url)
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def test_a_redirect_is_not_followed(server):
    with pytest.raises(ServerError, match=r"307.*leads to"):
        reply(server, status(307, Location=f"{server.url}/elsewhere"))
    assert len(server.requests) == 1


def test_a_busy_server_is_asked_again_when_it_says(server, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    busy = [lambda request: request.begin(429, "text/plain", {"Retry-After": "17"}), status(503)]
    assert reply(server, *busy, "Hi") == Reply("Hi")
    assert waits == pytest.approx([17, 0], abs=1)


def test_a_server_that_stays_busy_is_given_up(server):
    server.usual = refusal(503, "overloaded")
    with pytest.raises(ServerError, match=r"503 for big \(overloaded\)"):
        reply(server)
    assert len(server.requests) == 5


def silent(request):
    request.server.closing.wait()


def falls_silent(request):
    request.stream(["We"], finish=None)
    silent(request)


@pytest.mark.parametrize("answer", [silent, falls_silent, lambda r: r.stream(repeat({"reasoning_content": "Hm."}))])
def test_a_server_that_never_finishes_times_out(server, answer, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    server.usual = answer
    with pytest.raises(ServerError, match=r"within 0\.05 seconds"):
        reply(server, timeout=0.05)


def test_a_loop_is_broken_off(server):
    assert reply(server, lambda r: r.stream(f"{n}. We had a great day.\n" for n in count())).cut == "it repeated itself"


def test_an_error_in_the_middle_cuts_the_answer(server):
    def answer(request):
        request.stream(["We"], finish=None)
        request.event({"error": {"message": "out of memory"}})

    assert reply(server, answer) == Reply("We", "it broke off: out of memory")


def test_a_server_that_cannot_stream_is_understood(server):
    whole = {"choices": [{"message": {"content": "Hi", "reasoning_content": "Hm."}, "finish_reason": "stop"}]}
    assert reply(server, status(200, whole)) == Reply("Hi")


def test_only_a_hint_that_is_refused_is_left_out(server):
    refusals = refusal(400, "temperature is not supported"), refusal(422, "no grammars here")
    assert reply(server, *refusals, "Hi", temperature=0, seed=1, response_format={}).text == "Hi"
    assert server.requests[-1].body.keys() == {"model", "messages", "stream", "seed"}
    with pytest.raises(AnswerError, match="too long"):
        reply(server, refusal(400, "too long"), temperature=0)


@pytest.mark.parametrize("answer", [status(404), status(200, kind="text/html")])
def test_a_wrong_path_gets_advice(server, answer):
    with pytest.raises(ServerError, match="ends in /v1"):
        reply(server, answer)


def test_a_server_that_does_not_run_is_reported_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ServerError, match=r"cannot reach http://127\.0\.0\.1"):
            connect("big", f"http://127.0.0.1:{closed.getsockname()[1]}/v1", None)
