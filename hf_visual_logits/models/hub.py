"""A model's own files, in a folder or on the Hub, and what to say when one cannot be loaded."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypedDict

from huggingface_hub import hf_hub_download, is_offline_mode, list_repo_files, try_to_load_from_cache
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
)

from ..formats.profile import PROFILE_NAME, ModelProfile

# Left over from another model, any of these would change what is loaded from a folder.
MODEL_FILES = (
    *("config.json", "generation_config.json", PROFILE_NAME),
    *("model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json"),
    *("adapter_config.json", "adapter_model.safetensors"),
    *("tokenizer_config.json", "tokenizer.json", "chat_template.jinja", "special_tokens_map.json", "added_tokens.json"),
)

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


def load_profile(name: str, **hub: Any) -> ModelProfile | None:
    """The profile in a folder or a hub repository, if it has one."""
    path = model_file(name, PROFILE_NAME, **hub)
    return ModelProfile.read(path) if path else None


_remembered_profile = cache(load_profile)  # An error is not remembered.


def find_profile(*names: str) -> ModelProfile | None:
    """The first profile that any of these has. A planner asks for each request, so the Hub's answers are kept."""
    for name in filter(None, names):
        ask = load_profile if Path(name).is_dir() or is_offline_mode() else _remembered_profile
        if profile := ask(name):
            return profile
    return None


def model_file(name: str, file: str, subfolder: str | None = None, **hub: Any) -> Path | None:
    """A file of a folder or a hub repository, or None if it has none. Failing to find out is an error."""
    file = f"{subfolder}/{file}" if subfolder else file
    path = Path(name) / file if Path(name).is_dir() else _download(name, file, **hub)
    return path if path and path.exists() else None


def _download(repository: str, file: str, **hub: Any) -> Path | None:
    try:
        return Path(hf_hub_download(repository, file, **hub))
    except (RemoteEntryNotFoundError, HFValidationError):  # Most models have none, and some names are no repository.
        return None
    except Exception as error:  # The HTTP client's errors share no other class with the Hub's.
        if _is_known_to_lack(repository, file, error, hub):
            return None
        raise OSError(
            f"cannot tell whether {repository} has a {file}, which says how to use it. Try again, or set "
            f"HF_HUB_OFFLINE=1 to go by what is downloaded. The cause: {' '.join(str(error).split())}"
        ) from error


def _is_known_to_lack(repository: str, file: str, error: Exception, hub: dict[str, Any]) -> bool:
    if hub.get("local_files_only") or is_offline_mode():  # The cache is all that there is to go by.
        return True
    if isinstance(error, GatedRepoError):  # Its list of files is public, though the user's token may not be known here.
        with suppress(Exception):
            return file not in list_repo_files(repository, revision=hub.get("revision"), token=hub.get("token"))
    elif isinstance(error, RepositoryNotFoundError):
        return True
    elif isinstance(cause := error.__cause__, HfHubHTTPError) and cause.response.status_code == HTTPStatus.NOT_FOUND:
        return True  # A mirror may leave out the header by which the Hub says what was not found.
    # The Hub's cache also remembers that a file was not there.
    cached = try_to_load_from_cache(repository, file, cache_dir=hub.get("cache_dir"), revision=hub.get("revision"))
    return cached is not None and not isinstance(cached, str)
