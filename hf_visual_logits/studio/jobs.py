"""Slow work, which belongs to a story and not to a request, so that it goes on through a reload."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from .board import Board

# What a job found, applied to the board as it stands when the job ends. Edits made meanwhile are thus kept.
Change = Callable[[Board], Board]
Progress = Callable[[int, int], object]


class StoppedError(Exception):
    """Raised inside a job whose result is no longer wanted."""


@dataclass
class Job:
    kind: Literal["add", "include", "tell", "retell", "download"]
    label: str
    cards: tuple[str, ...] = ()  # the ids of those whose sentences it writes
    begun: bool = False
    stopped: bool = False
    fraction: float | None = None
    so_far: dict[str, str] = field(default_factory=dict)  # each card's text, while the story is written
    remarks: list[str] = field(default_factory=list)

    def advance(self, label: str, fraction: float | None = None) -> None:
        if self.stopped:
            raise StoppedError
        self.begun, self.label, self.fraction = True, label, fraction

    def counting(self, doing: str) -> Progress:
        return lambda done, total: self.advance(f"{doing} photo {min(done + 1, total)} of {total}", done / total)
