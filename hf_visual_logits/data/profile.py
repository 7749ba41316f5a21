"""`storyteller.json`: what a trained model records about how to prompt it and how it writes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import hf_hub_download, is_offline_mode, list_repo_files, try_to_load_from_cache
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
)
from pydantic import TypeAdapter, ValidationError

from .text_files import read_text

PROFILE_NAME = "storyteller.json"
FORMAT_VERSION = 2

Content = TypeVar("Content")


@dataclass(frozen=True)
class CueTemplate:
    """How cues are written out: " beach sand waves; boat sail sea. Story:"."""

    start: str = " "
    between_words: str = " "
    between_photos: str = "; "
    end: str = ". Story:"

    def render(self, cues: Sequence[Sequence[str]]) -> str:
        return self.start + self.between_photos.join(self.between_words.join(words) for words in cues) + self.end


@dataclass(frozen=True)
class ModelProfile:
    cue_template: CueTemplate | None = None
    vist_form: bool = False
    scenes: bool = False  # It has learned the tasks of `decoding/writer_tasks.py`. Format 1 lacks this.
    format_version: int = FORMAT_VERSION

    def save(self, folder: Path) -> None:
        (folder / PROFILE_NAME).write_text(json.dumps(asdict(self), indent=2) + "\n", "utf-8")


def load_profile(name: str, **hub: Any) -> ModelProfile | None:
    """The profile in a folder or a hub repository, if it has one."""
    path = model_file(name, PROFILE_NAME, **hub)
    return read_versioned(path, ModelProfile, FORMAT_VERSION, "a storyteller's profile") if path else None


_remembered_profile = cache(load_profile)  # An error is not remembered.


def find_profile(*names: str) -> ModelProfile | None:
    """The first profile that any of these has. A planner asks for each request, so the Hub's answers are kept."""
    for name in filter(None, names):
        ask = load_profile if Path(name).is_dir() or is_offline_mode() else _remembered_profile
        if profile := ask(name):
            return profile
    return None


def model_file(name: str, file: str, **hub: Any) -> Path | None:
    """A file of a folder or a hub repository, or None if it has none. Failing to find out is an error."""
    path = Path(name) / file if Path(name).is_dir() else _download(name, file, **hub)
    return path if path and path.exists() else None


@dataclass(frozen=True)
class _Versioned:
    format_version: int = 1


def read_versioned(path: Path, kind: type[Content], newest: int, what: str) -> Content:
    """A JSON file as a dataclass. The version is read first, since a newer format may differ in anything."""
    text = read_text(path)
    try:
        if (version := TypeAdapter(_Versioned).validate_json(text).format_version) > newest:
            raise ValueError(f"{path}: format {version} needs a newer hf-visual-logits")
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(
            f"{path}: not {what} ({': '.join(map(str, (*problem['loc'][:1], problem['msg'])))})"
        ) from error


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
