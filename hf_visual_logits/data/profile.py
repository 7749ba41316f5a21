"""`storyteller.json`: what a trained model records about how to prompt it and how it writes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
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


def find_profile(*names: str) -> ModelProfile | None:
    """The profile in the first of these folders or hub repositories that has one."""
    for name in filter(None, names):
        path = Path(name) / PROFILE_NAME if Path(name).is_dir() else _download(name)
        if path and path.exists():
            return _read(path)
    return None


def _read(path: Path) -> ModelProfile:
    try:
        profile = TypeAdapter(ModelProfile).validate_json(read_text(path))
    except ValidationError as error:
        raise ValueError(f"{path}: not a storyteller's profile ({error.errors()[0]['msg']})") from error
    if profile.format_version > FORMAT_VERSION:
        raise ValueError(f"{path}: format {profile.format_version} needs a newer hf-visual-logits")
    return profile


@cache
def _download(repository: str) -> Path | None:
    try:
        return Path(hf_hub_download(repository, PROFILE_NAME))
    except (EntryNotFoundError, OSError, ValueError):  # Most models have no profile.
        return None
