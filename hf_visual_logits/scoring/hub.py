"""The Hub's usual options, and what to say when a model cannot be loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

_LOG_IN = "log in with `hf auth login` or pass `token=`"


class HubOptions(TypedDict, total=False):
    """As in any `from_pretrained`."""

    revision: str | None
    token: str | bool | None
    cache_dir: str | Path | None
    local_files_only: bool


def check_hub_options(options: HubOptions) -> None:
    """`from_pretrained` would swallow a misspelt one."""
    if unknown := options.keys() - HubOptions.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}; the Hub's are {', '.join(HubOptions.__annotations__)}")


def which_files(options: HubOptions) -> tuple[str, str]:
    """The options that decide which files are loaded. The others only decide whether they can be reached."""
    return options.get("revision") or "main", str(options.get("cache_dir") or "")


@contextmanager
def explaining_failure(what: str, name: str) -> Iterator[None]:
    """Hub, network and file errors come in many types and lengths. Say in one line what could not be loaded."""
    try:
        yield
    except Exception as error:
        raise OSError(f"cannot load the {what} {name!r}: {_reason(error, name)}") from error


def _reason(error: Exception, name: str) -> str:
    for cause in _causes(error):
        # The repository at fault can be another than the one named, such as an adapter's base.
        repository = getattr(cause, "repo_id", None) or name.removeprefix("hf-hub:")
        if isinstance(cause, GatedRepoError):
            return f"it is gated. Ask for access at https://huggingface.co/{repository}, then {_LOG_IN}."
        if isinstance(cause, RepositoryNotFoundError):
            return f"{repository} is neither a local folder nor a public model on the Hub. If it is private, {_LOG_IN}."
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
