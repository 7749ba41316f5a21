"""A language model behind an OpenAI-compatible chat API. This is the only code that talks to one."""

import math
import os
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from ..text.answers import is_looping
from .defaults import API_KEY, DEFAULT_MODEL, LARGE_WRITER, SERVER_TIMEOUT, SMALL_WRITER

AT_THE_LIMIT = "it reached the token limit"

_RETRIES = 4
_CONNECT_SECONDS = 10
_OUR_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}
_THIS_REQUESTS_FAULT = {400, 413, 422}
_ADVICE = {
    401: f"set {API_KEY} to its key",
    403: f"check the key in {API_KEY}",
    404: "check the model's name, and the base URL, which usually ends in /v1",
}


class ServerError(ConnectionError):
    """The server would fail any album, so a job stops."""


class AnswerError(ValueError):
    """The server has no usable answer to one request."""


class Reply(NamedTuple):
    text: str
    cut: str = ""  # why it broke off, if it did


class ServedModel:
    """Threads can share it. Its key and the credentials in its URL go to its server, and nowhere else."""

    def __init__(self, name: str, base_url: str, timeout: float | None = None) -> None:
        import openai  # It takes a second.

        _check_name(name)
        self.name_or_path, self.timeout = name, SERVER_TIMEOUT if timeout is None else timeout
        if not 0 < self.timeout < math.inf:
            raise ValueError(f"timeout is a number of seconds above 0, not {timeout}")
        address = _Address(base_url)
        self.host, self._redacted = address.host, address.redacted
        self._client = openai.OpenAI(
            base_url=address.url,
            default_query=address.query,
            api_key="none",
            max_retries=_RETRIES,  # for 429, 5xx and timeouts, after as long as Retry-After says
            timeout=openai.Timeout(self.timeout, connect=min(self.timeout, _CONNECT_SECONDS)),
            http_client=openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [address.sign]}),
        )

    def __repr__(self) -> str:
        return f"ServedModel({self.name_or_path!r}, at {self.host})"

    def check_reachable(self) -> None:
        """Any answer will do, since not every server or key can list the models."""
        import openai

        try:
            with suppress(openai.APIStatusError, openai.APITimeoutError):
                self._client.with_options(max_retries=0, timeout=_CONNECT_SECONDS).get("models", cast_to=str)
        except openai.APIConnectionError as error:
            raise self._explained(error) from None

    def reply(
        self,
        messages: Sequence[Mapping[str, Any]],
        options: Mapping[str, Any],
        hints: Mapping[str, Any],
        on_piece: Callable[[], Any] | None = None,
    ) -> Reply:
        """`options` and `hints` are fields of the request, but a hint that the server refuses is left out.

        The answer is streamed, so that it can be broken off: by `on_piece`, by the timeout, or where it loops.
        """
        text, stream = "", self._stream(messages, options, hints)
        deadline = time.monotonic() + self.timeout
        with closing(stream):
            for piece, cut in self._pieces(stream):
                text += piece
                if on_piece:
                    on_piece()
                if time.monotonic() > deadline:
                    raise self._too_slow()
                if cut or is_looping(text):
                    return Reply(text, cut or "it repeated itself")
        return Reply(text)

    def _stream(self, messages: Any, options: Mapping[str, Any], hints: Mapping[str, Any]) -> Any:
        import openai

        try:
            stream = self._client.chat.completions.create(
                model=self.name_or_path, messages=messages, stream=True, extra_body={**hints, **options}
            )
        except openai.APIError as error:
            refused = [name for name in hints if name in str(error)] or hints.keys() & {"response_format"}
            if getattr(error, "status_code", None) not in _THIS_REQUESTS_FAULT or not refused:
                raise self._explained(error) from None  # The client's own error may quote the key.
        else:
            if "html" not in stream.response.headers.get("content-type", ""):
                return stream
            stream.close()
            raise ServerError(f"{self.host} answered with a web page; the base URL of a chat API usually ends in /v1")
        return self._stream(messages, options, {name: hints[name] for name in hints if name not in refused})

    def _pieces(self, stream: Any) -> Iterator[Reply]:
        try:
            if "application/json" in stream.response.headers.get("content-type", ""):  # This server cannot stream.
                stream.response.read()
                if not (whole := stream.response.json()).get("choices"):
                    raise ValueError(whole)
                yield _piece(whole["choices"][0], "message")
            else:
                for chunk in stream:
                    yield _piece(chunk.choices[0].to_dict(warnings=False), "delta") if chunk.choices else Reply("")
        except Exception as error:  # of the connection, of the server, or of what it sent
            yield Reply("", f"it broke off: {self._redacted(error)}")

    def _explained(self, error: Any) -> Exception:
        import openai

        if isinstance(error, openai.APITimeoutError):
            return self._too_slow()
        if not isinstance(error, openai.APIStatusError):
            cause = self._redacted(error.__cause__ or error)
            return ServerError(f"cannot reach {self.host} ({cause}); check that the server runs, and the base URL")
        status, body = error.status_code, error.body
        said = self._redacted(body.get("message", body) if isinstance(body, dict) else body or "")
        advice = "give the address that it leads to as the base URL" if status < 400 else _ADVICE.get(status)
        message = f"{self.host} answered {status} for {self.name_or_path}{f' ({said})' * bool(said)}"
        kind = AnswerError if status in _THIS_REQUESTS_FAULT else ServerError
        return kind(f"{message}; {advice}" if advice else message)

    def _too_slow(self) -> ServerError:
        return ServerError(f"{self.host} did not answer within {self.timeout:g} seconds; a longer timeout may help")


def connect(name: str | None, base_url: str | None, timeout: float | None, **loading: Any) -> ServedModel:
    """`loading` has the options for a local model, none of which may be set."""
    if name is None:
        raise ValueError("timeout is for a served model, so it needs a base URL")
    if base_url is None:
        raise ValueError(f"{name} is a served model; give its server's address as --base-url, or base_url=")
    if idle := [option for option, value in loading.items() if value is not None]:
        raise ValueError(f"a served model is loaded by its server, so {', '.join(idle)} would have no effect")
    model = ServedModel(name, base_url, timeout)
    model.check_reachable()
    return model


class _Address:
    """A base URL, taken apart into what may be shown and what may not."""

    def __init__(self, base_url: str) -> None:
        try:
            parts = urlsplit(base_url.strip())
            is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_whole = False
        # After a "/" or "#" in a password, the rest of it would pass for the path.
        if not is_whole or "@" in parts.path + parts.query + parts.fragment or not base_url.strip().isprintable():
            raise ValueError("the base URL must look like http://localhost:8080/v1, with any password percent-encoded")
        self.host = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self.url = self.host + parts.path.rstrip("/").removesuffix("/chat/completions")
        self.query = dict(parse_qsl(parts.query))

        key, login = os.environ.get(API_KEY, "").strip(), [unquote(parts.username or ""), unquote(parts.password or "")]
        if not (key.isascii() and key.isprintable()):
            raise ValueError(f"{API_KEY} holds a character that no key has")
        basic = b64encode(":".join(login).encode()).decode() if any(login) else ""
        self._authorization = f"Basic {basic}" if basic else key and f"Bearer {key}"
        self._secrets = sorted(filter(None, (key, basic, *login, parts.query, *self.query.values())), key=len)

    def sign(self, request: Any) -> None:
        """The client adds headers from OPENAI_* variables, which are not meant for this server."""
        for name in {name.lower() for name in request.headers} - _OUR_HEADERS:
            del request.headers[name]
        if self._authorization:
            request.headers["Authorization"] = self._authorization

    def redacted(self, said: object) -> str:
        """A server's words, fit to be shown. Some quote the key that they refuse."""
        text = str(said)
        for secret in reversed(self._secrets):
            text = text.replace(secret, "***")
        return "".join(filter(str.isprintable, " ".join(text.split())))[:300]


def _check_name(name: str) -> None:
    if name in ("", DEFAULT_MODEL, LARGE_WRITER, SMALL_WRITER):
        raise ValueError("a base URL needs the name by which its server knows the model, as --model NAME")
    path = Path(name)  # A folder of photos may well be called "mistral".
    if path.is_file() or (path.is_dir() and (path.is_absolute() or any(path.glob("*config.json")))):
        raise ValueError(
            f"{name} is a path on this computer, which is not sent to a server; give the name by which the server "
            "knows the model (vLLM's --served-model-name, llama.cpp's --alias)"
        )


def _piece(choice: dict[str, Any], part: str) -> Reply:
    """Reasoning that the server sets apart is passed over."""
    content = (choice.get(part) or {}).get("content") or ""
    text = content if isinstance(content, str) else "".join(each.get("text", "") for each in content)
    return Reply(text, AT_THE_LIMIT if choice.get("finish_reason") == "length" else "")
