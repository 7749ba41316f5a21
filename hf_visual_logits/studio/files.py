"""The addresses by which files come and go. Each needs a tab's key, and none takes a path."""

from collections.abc import Awaitable, Callable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ..photos.images import load_photo
from ..report.export import export
from .board import Card
from .messages import explain
from .session import Session
from .tabs import Tabs
from .uploads import NoRoomError, check_size, is_photo, is_story

_SIDE = 800
_DOWNLOADS = ("html", "pdf", "json")

_Handler = Callable[[Session, Request], Awaitable[Response]]


def file_routes(tabs: Tabs) -> list[Route]:
    def route(path: str, method: str, handle: _Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            if not (session := await run_in_threadpool(tabs.find, request.path_params["key"])):
                return PlainTextResponse("The studio no longer knows this tab. Reload the page.", 404)
            try:
                return await handle(session, request)
            except (ValueError, OSError) as error:
                message = explain(error, [*session.board.cards, *session.board.spare])
                return PlainTextResponse(message, 507 if isinstance(error, NoRoomError) else 422)
            except ClientDisconnect:
                return Response(status_code=400)

        return Route("/studio/{key}" + path, endpoint, methods=[method])

    return [
        route("/upload", "PUT", _upload),
        route("/photo/{id}", "GET", _photo),
        route("/download/{kind}", "GET", _download),
    ]


async def _upload(session: Session, request: Request) -> Response:
    name, uploads = request.query_params.get("name", "")[-255:] or "photo", session.workshop.uploads
    check_size(name, int(request.headers.get("content-length", 0)))
    upload = uploads.begin(session.key, is_sidecar=not (is_photo(name) or is_story(name)))
    async for chunk in request.stream():
        check_size(name, upload.size + len(chunk))
        uploads.append(upload, chunk)
    await run_in_threadpool(session.receive, name, upload)
    return Response(status_code=204)


async def _photo(session: Session, request: Request) -> Response:
    jpeg = await run_in_threadpool(_preview, session.board.card(request.path_params["id"]))
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


async def _download(session: Session, request: Request) -> Response:
    content = await run_in_threadpool(download, session, request.path_params["kind"])
    headers = {"Content-Disposition": "attachment", "Cache-Control": "no-store"}
    return Response(content, media_type="application/octet-stream", headers=headers)


def download(session: Session, kind: str) -> bytes:
    """A story file holds its photos, so it opens anywhere."""
    if kind not in _DOWNLOADS:
        raise ValueError(f"A download is one of {', '.join(_DOWNLOADS)}.")
    if not (story := session.board.story()).sentences:
        raise ValueError("There is no story to download yet.")
    with TemporaryDirectory(dir=session.workshop.uploads.folder) as folder:
        path = Path(folder) / f"story.{kind}"
        if kind == "json":
            story.save(path, embed_photos=True)
        else:
            export(story, path)
        return path.read_bytes()


def _preview(card: Card) -> bytes:
    """Bare pixels: every browser can show them, and they do not say where the photo was taken."""
    if card.photo is None:
        raise ValueError(f"{card.name} is missing.")
    image = load_photo(card.photo)
    image.thumbnail((_SIDE, _SIDE))
    image.save(jpeg := BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()
