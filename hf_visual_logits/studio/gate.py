"""Closing the parts of Gradio's server that the studio does not use."""

from ipaddress import ip_address

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_API = "/gradio_api/"
_CALLS = "component_server"
# The others store any upload, serve a cache that all visitors share, and fetch any address that they are given.
_OPEN = {_CALLS, "startup-events", "info", "app_id", "heartbeat"}
_CALL_BYTES = 64_000


class Gate:
    """With `local`, it also refuses a web page that has pointed its own host name at this computer."""

    def __init__(self, app: ASGIApp, local: bool) -> None:
        self._app, self._local = app, local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: Request) -> PlainTextResponse | None:
        if self._local and not is_loopback(request.url.hostname or ""):
            return PlainTextResponse("This studio answers only at localhost.", 403)
        _, is_api, rest = request.scope["path"].partition(_API)
        if is_api and rest.partition("/")[0] not in _OPEN:
            return PlainTextResponse("Not found.", 404)
        length = request.headers.get("content-length", "")
        if request.method == "POST" and not (length.isdecimal() and int(length) <= _CALL_BYTES):
            return PlainTextResponse("This request is too large, or does not say how large it is.", 413)
        return None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
