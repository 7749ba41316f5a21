"""A story, with the photo that each sentence belongs to."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.fingerprints import has_changed
from ..data.outputs import Output
from ..data.photos import Photo

if TYPE_CHECKING:  # Correcting or exporting a saved story need not wait for torch.
    from ..decoding.record import Step

UNTITLED = "A photo story"


@dataclass(frozen=True)
class Sentence:
    text: str
    image: int  # an index into the album
    photo: Photo = field(repr=False, compare=False)
    steps: tuple["Step", ...] = field(default=(), repr=False, compare=False)  # one per token, if they were recorded
    extra: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)  # keys that its file's owner added


@dataclass(frozen=True)
class Origin:
    """What a story keeps of the file that it was opened from. Its corrected copies share it."""

    extra: dict[str, Any] = field(default_factory=dict)  # keys that the file's owner added
    fingerprints: dict[Path, str] = field(default_factory=dict, compare=False)  # of the photos, as they were saved
    versions: dict[Path, str] = field(default_factory=dict, compare=False)  # the file's digest, as last read or written


@dataclass(frozen=True)
class Story:
    """`finished` is False if the token limit cut the story short. A photo is None if the story's file had none."""

    text: str
    sentences: tuple[Sentence, ...]
    finished: bool
    photos: tuple[Photo, ...] = field(repr=False, compare=False)
    made_with: dict[str, Any] = field(repr=False, compare=False)
    title: str = field(default=UNTITLED, compare=False)
    # These three have an entry for each photo, or none at all.
    scenes: tuple[str, ...] = field(default=(), repr=False, compare=False)
    notes: tuple[str | None, ...] = field(default=(), repr=False, compare=False)
    chapters: tuple[str, ...] = field(default=(), repr=False, compare=False)  # the name of the photo's chapter
    occasion: str | None = field(default=None, repr=False, compare=False)
    id: str | None = field(default=None, repr=False, compare=False)  # in its file, where that is not the title
    origin: Origin = field(default_factory=Origin, repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    @property
    def photo_files(self) -> list[Path]:
        """Those of the photos that are files."""
        return [Path(photo) for photo in self.photos if isinstance(photo, str | os.PathLike)]

    def changed_photos(self) -> list[Path]:
        """The files that hold another picture than when the story was saved."""
        saved = self.origin.fingerprints
        return [file for file in self.photo_files if file in saved and has_changed(file, saved[file])]

    def check_photos(self, or_else: str) -> None:
        if changed := self.changed_photos():
            raise ValueError(
                f"{', '.join(map(str, changed))}: the picture has changed since the story was saved, so its sentence "
                f"may not fit; put the old one back, tell the story again, or {or_else}"
            )

    def with_sentence(self, index: int, text: str) -> "Story":
        """A copy with `text` in place of one sentence, counted from 0. The rest stays as it is, paragraphs too."""
        if not 0 <= index < len(self.sentences):
            raise ValueError(f"there is no sentence {index}: this story has {len(self.sentences)}, counted from 0")
        if not (text := " ".join(text.split())):
            raise ValueError("the new sentence is empty")
        sentences = list(self.sentences)
        sentences[index] = replace(sentences[index], text=text, steps=())
        whole = "".join(gap + sentence.text for gap, sentence in zip(self._gaps(), sentences, strict=True))
        return replace(self, text=whole, sentences=tuple(sentences))

    def _gaps(self) -> list[str]:
        """What stands before each sentence in the text."""
        gaps: list[str] = []
        rest = self.text
        for sentence in self.sentences:
            gap, found, rest = rest.partition(sentence.text) if sentence.text else ("", "", rest)
            gaps.append("" if not gaps else gap if found and not gap.strip() else " ")
        return gaps

    def save(self, path: str | os.PathLike[str], *, embed_photos: bool = False, overwrite: bool = False) -> None:
        """Write the story as JSON. Only the record of the decoding is left out.

        Args:
            embed_photos: Keep a copy of every photo inside the file. Otherwise only photos that are not files are kept
                there, and the others are named by their paths from the file's folder.
            overwrite: Replace any file but a photo. Otherwise a file is replaced only if this story was opened from it,
                or if `save` wrote it, and it has not changed since.
        """
        from .story_file import save_story

        save_story(self, Output(Path(path), "Story.save", overwrite), embed_photos=embed_photos)

    @staticmethod
    def load(path: str | os.PathLike[str], *, missing_ok: bool = False) -> "Story":
        """Open what `save` wrote, or a row that `tell --json` printed.

        Args:
            missing_ok: Open the story even if some of its photos' files are gone.
        """
        from .story_file import load_story

        return load_story(Path(path), missing_ok=missing_ok)

    def as_json(self, id: str) -> dict[str, Any]:
        """One row of a stories file."""
        seen = {"scenes": list(self.scenes), "notes": list(self.notes), "chapters": list(self.chapters)}
        return {
            "id": id,
            "title": self.title,
            "story": self.text,
            "sentences": [{"text": sentence.text, "image": sentence.image} for sentence in self.sentences],
            "finished": self.finished,
            **{name: value for name, value in {**seen, "occasion": self.occasion}.items() if value},
            "made_with": self.made_with,
        }

    def _repr_html_(self) -> str:
        from ..report.storyboard import notebook_view

        return notebook_view(self)
