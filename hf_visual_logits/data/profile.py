"""`storyteller.json`: what a trained model records about how to prompt it and how it writes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, is_offline_mode, try_to_load_from_cache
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


def find_profile(*names: str, **hub: Any) -> ModelProfile | None:
    """The profile in the first of these folders or hub repositories that has one."""
    for name in filter(None, names):
        if path := model_file(name, PROFILE_NAME, **hub):
            return _read(path)
    return None


def model_file(name: str, file: str, **hub: Any) -> Path | None:
    """A file of a folder or a hub repository, or None if it has none. Failing to find out is an error."""
    path = Path(name) / file if Path(name).is_dir() else _download(name, file, **hub)
    return path if path and path.exists() else None


def _read(path: Path) -> ModelProfile:
    try:
        profile = TypeAdapter(ModelProfile).validate_json(read_text(path))
    except ValidationError as error:
        raise ValueError(f"{path}: not a storyteller's profile ({error.errors()[0]['msg']})") from error
    if profile.format_version > FORMAT_VERSION:
        raise ValueError(f"{path}: format {profile.format_version} needs a newer hf-visual-logits")
    return profile


@cache
def _download(repository: str, file: str, **hub: Any) -> Path | None:
    try:
        return Path(hf_hub_download(repository, file, **hub))
    except (RemoteEntryNotFoundError, HFValidationError):  # Most models have none, and some names are no repository.
        return None
    except (OSError, HfHubHTTPError) as error:
        # The hub's cache remembers a file that is not there. Offline, a cache is all that there is to go by.
        place = {name: hub.get(name) for name in ("cache_dir", "revision")}
        is_offline = hub.get("local_files_only") or is_offline_mode()
        is_gone = isinstance(error, RepositoryNotFoundError) and not isinstance(error, GatedRepoError)
        if is_offline or is_gone or try_to_load_from_cache(repository, file, **place) is not None:
            return None
        raise OSError(f"cannot tell whether {repository} has a {file}, which says how to prompt it: {error}") from error
