"""The studio's addresses. None takes a path, and a story is given only to a visitor who may open it."""

import json
from collections.abc import Awaitable, Callable
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from secrets import compare_digest, token_urlsafe
from typing import Any

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from ..photos.images import load_photo
from .actions import ACTIONS
from .board import explain
from .desk import CutShortError, Desk
from .shelf import Shelf, UnknownStoryError, Visitor
from .store import NoRoomError, filling
from .view import facts_of, stories_of, view_of

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_BROWSER = "studio"  # the cookie by which a browser finds its stories
_COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow, counted anew at each visit
_CALL_BYTES = 64_000
_PREVIEW_SIDE = 800
_STATUSES = {UnknownStoryError: 404, CutShortError: 409, NoRoomError: 507, OSError: 503, ValueError: 422}
_ARGUMENTS = TypeAdapter(dict[str, Any])

_Handler = Callable[[Request, Visitor], Awaitable[Response] | Response]


def application(shelf: Shelf, hosts: list[str] | None, secret: str | None) -> Starlette:
    """Without a `secret`, every visitor is trusted. `hosts` then keeps out a site that points its own name here."""
    server = _Server(shelf, secret)
    routes = [
        server.route("GET", "/", server.page),
        server.route("GET", "/page/{name}", server.page),
        server.route("GET", "/facts", lambda *_: _json(facts_of(shelf))),
        server.route("GET", "/stories", lambda _, visitor: _json(stories_of(shelf, visitor))),
        server.route("POST", "/stories", server.begin),
        server.route("DELETE", "/stories/{id}", server.delete),
        server.route("PUT", "/stories/{id}/uploads", server.upload, most=None),
        server.route("GET", "/stories/{id}/photos/{card}", server.photo),
        server.route("GET", "/stories/{id}/downloads/{name}", server.download),
        server.route("POST", "/stories/{id}/{action}", server.act),
    ]
    return Starlette(routes=routes, middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)])


class _Server:
    def __init__(self, shelf: Shelf, secret: str | None) -> None:
        self._shelf, self._secret = shelf, secret

    def route(self, method: str, path: str, handle: _Handler, most: int | None = _CALL_BYTES) -> Route:
        async def endpoint(request: Request) -> Response:
            # A browser lets another site's page send this header only if the server agrees, which it never does.
            if method != "GET" and "x-studio" not in request.headers:
                return PlainTextResponse("Only the studio's own page may ask this.", 403)
            browser = request.cookies.get(_BROWSER) or token_urlsafe(32)
            is_trusted = self._is_secret(request.cookies.get(_secret_cookie(request), ""))
            response = await _answer(handle, request, Visitor(sha256(browser.encode()).hexdigest(), is_trusted))
            if method == "POST":  # Any other request may come without the cookie that the browser has.
                _set_cookie(request, response, _BROWSER, browser)
            framers = "https://huggingface.co" if _is_behind_https(request) else "'none'"
            response.headers["Content-Security-Policy"] = (
                f"default-src 'self'; img-src 'self' data:; frame-ancestors {framers}"
            )
            response.headers["Cross-Origin-Resource-Policy"] = "cross-origin" if path == "/" else "same-origin"
            response.headers.setdefault("Cache-Control", "no-store")
            return response

        return Route(path, endpoint, methods=[method], max_body_size=most)

    def page(self, request: Request, _: Visitor) -> Response:
        if (secret := request.query_params.get("secret")) is not None:
            if not self._is_secret(secret):
                return PlainTextResponse("This link is out of date. Open the one that the studio printed last.", 403)
            _set_cookie(request, redirect := RedirectResponse("./", 303), _secret_cookie(request), secret)
            return redirect
        if (file := _PAGE / request.path_params.get("name", "studio.html")) not in _PAGE.iterdir():
            return PlainTextResponse("Not found.", 404)
        return FileResponse(file, media_type=_TYPES[file.suffix])

    def begin(self, request: Request, visitor: Visitor) -> Response:
        if original := request.query_params.get("copy"):
            desk = self._shelf.copy(visitor, original)
        else:
            desk = self._shelf.begin(visitor, "empty" if "empty" in request.query_params else "picked")
        return _act(desk, "resume", {})

    def delete(self, request: Request, visitor: Visitor) -> Response:
        self._shelf.delete(visitor, request.path_params["id"])
        return _json(None)

    async def act(self, request: Request, visitor: Visitor) -> Response:
        # Python's own reader, since a browser's text may hold half a character.
        arguments = _ARGUMENTS.validate_python(json.loads(await request.body() or "{}"))
        desk = await run_in_threadpool(self._desk, request, visitor)
        return await run_in_threadpool(_act, desk, request.path_params["action"], arguments)

    async def upload(self, request: Request, visitor: Visitor) -> Response:
        if "content-length" not in request.headers or "transfer-encoding" in request.headers:
            return PlainTextResponse("An upload must say how large it is.", 411)
        name, after = request.query_params.get("name", "")[-255:] or "photo", int(request.query_params.get("after", 0))
        desk = await run_in_threadpool(self._desk, request, visitor)
        path = await run_in_threadpool(desk.expect, name, int(request.headers["content-length"]))
        try:
            with filling(path) as file:
                async for chunk in request.stream():
                    file.write(chunk)
            await run_in_threadpool(desk.receive, name, path, after)
        finally:
            await run_in_threadpool(desk.abandon, path)
        return _json(None)

    def photo(self, request: Request, visitor: Visitor) -> Response:
        """Bare pixels: every browser can show them, and they do not say where the photo was taken."""
        card = self._desk(request, visitor).board.card(request.path_params["card"])
        if not (file := card.file):
            raise ValueError(f"{card.name} is missing.")
        headers = {
            "ETag": f'"{file.stat().st_ctime_ns}-{file.stat().st_mtime_ns}"',
            "Cache-Control": "private, no-cache",
        }
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        try:
            image = load_photo(file)
        except ValueError as error:
            raise ValueError(explain(error, [card])) from error
        image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
        image.save(jpeg := BytesIO(), "JPEG", quality=85)
        return Response(jpeg.getvalue(), media_type="image/jpeg", headers=headers)

    def download(self, request: Request, visitor: Visitor) -> Response:
        desk = self._desk(request, visitor)
        with desk.lock:
            if not (file := desk.ready) or file.name != request.path_params["name"]:
                raise ValueError("That download is over. Ask for it again.")
            desk.ready = None
        name = desk.board.shown_title[:60].encode(errors="replace").decode() + file.suffix
        deleting = BackgroundTask(file.unlink, missing_ok=True)
        return FileResponse(file, media_type="application/octet-stream", filename=name, background=deleting)

    def _desk(self, request: Request, visitor: Visitor) -> Desk:
        return self._shelf.find(visitor, request.path_params["id"])

    def _is_secret(self, text: str) -> bool:
        return self._secret is None or compare_digest(text.encode(), self._secret.encode())


async def _answer(handle: _Handler, request: Request, visitor: Visitor) -> Response:
    try:
        response = await run_in_threadpool(handle, request, visitor)
        return response if isinstance(response, Response) else await response
    except (ValidationError, json.JSONDecodeError):
        return PlainTextResponse("The studio did not understand this page. Reload it.", 400)
    except ClientDisconnect:
        return Response(status_code=400)
    except (ValueError, OSError) as error:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return PlainTextResponse(explain(error, ()).encode(errors="replace"), status)


def _act(desk: Desk, action: str, arguments: dict[str, Any]) -> Response:
    if action not in ACTIONS:
        raise ValueError("The studio did not understand this page. Reload it.")
    with desk.lock:
        ACTIONS[action](desk, **arguments)
        return _json(view_of(desk, with_board=action != "look"))


def _json(content: object) -> Response:
    """In ASCII, since a file's name need not be valid text."""
    return Response(json.dumps(content), media_type="application/json")


def _secret_cookie(request: Request) -> str:
    return f"studio-secret-{request.url.port}"  # The studios on one host share their cookies.


def _is_behind_https(request: Request) -> bool:
    return request.headers.get("x-forwarded-proto") == "https"


def _set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    """A Space is shown in a frame of another site, where a browser keeps only a partitioned cookie."""
    if _is_behind_https(request):
        response.set_cookie(name, value, _COOKIE_SECONDS, httponly=True, secure=True, samesite="none")
        response.headers["set-cookie"] += "; Partitioned"  # Starlette's own option needs Python 3.14.
    else:
        response.set_cookie(name, value, _COOKIE_SECONDS, httponly=True, samesite="lax")
