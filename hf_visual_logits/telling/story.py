"""A story, with the photo that each sentence belongs to."""

from dataclasses import dataclass, field
from typing import Any

from ..data.photos import Photo
from ..decoding.record import Step

UNTITLED = "A photo story"


@dataclass(frozen=True)
class Sentence:
    text: str
    image: int  # an index into the album
    photo: Photo = field(repr=False, compare=False)
    steps: tuple[Step, ...] = field(default=(), repr=False, compare=False)  # one per token, if they were recorded


@dataclass(frozen=True)
class Story:
    """`finished` is False if the token limit cut the story short."""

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

    def __str__(self) -> str:
        return self.text

    def as_json(self, id: str) -> dict[str, Any]:
        """One row of a stories file."""
        return {
            "id": id,
            "story": self.text,
            "sentences": [{"text": sentence.text, "image": sentence.image} for sentence in self.sentences],
            "finished": self.finished,
            "made_with": self.made_with,
        }

    def _repr_html_(self) -> str:
        from ..report.storyboard import notebook_view

        return notebook_view(self)
