"""`storyteller.json`: what a trained model records about how to prompt it and how it writes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from .versions import read_versioned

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
    scenes: bool = False  # It has learned the tasks of `prompts/scene_writer.py`. Format 1 lacks this.
    format_version: int = FORMAT_VERSION

    def save(self, folder: Path) -> None:
        (folder / PROFILE_NAME).write_text(json.dumps(asdict(self), indent=2) + "\n", "utf-8")

    @classmethod
    def read(cls, path: Path) -> "ModelProfile":
        return read_versioned(path, cls, FORMAT_VERSION, "a storyteller's profile")
