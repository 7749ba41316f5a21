"""Who may open which story, and the stories that are open."""

from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import Literal

from . import limits
from .adding import Batch
from .board import Board
from .desk import Desk, Workshop
from .store import Entry, Record, Store

Start = Literal["picked", "empty"]


class UnknownStoryError(ValueError):
    """The same whether it is gone or another's."""


@dataclass(frozen=True)
class Visitor:
    browser: str
    is_trusted: bool  # at this computer, or with the secret of the printed link


class Shelf:
    """`folder` is the one that the studio was started on, and `batch` holds its photos."""

    def __init__(
        self, store: Store, workshop: Workshop, folder: Path | None = None, batch: Batch | None = None
    ) -> None:
        self.store, self.workshop, self._folder, self._batch = store, workshop, folder, batch
        self._desks: dict[str, Desk] = {}  # The last one used comes last.
        self._lock = RLock()

    def entries(self, visitor: Visitor) -> list[Entry]:
        return [entry for entry in self.store.entries() if self._may_open(visitor, entry)]

    def begin(self, visitor: Visitor, start: Start = "picked") -> Desk:
        """A new story, which is saved from its first change on."""
        if not (self._batch and visitor.is_trusted):
            return self._seat(Desk(self.workshop, self.store.place(), Record(visitor.browser, None, Board())))
        batch = self._batch if start == "picked" else Batch(self._batch.cards)
        record = Record(visitor.browser, str(self._folder), batch.onto(Board()))
        return self._seat(Desk(self.workshop, self.store.place(), record, batch.remarks))

    def find(self, visitor: Visitor, id: str) -> Desk:
        with self._lock:
            desk = self._desks.get(id)
            if not (known := desk.record if desk else self.store.entry(id)) or not self._may_open(visitor, known):
                advice = "" if visitor.is_trusted else " If the studio was restarted, open the link that it printed."
                raise UnknownStoryError(f"That story was deleted, or is not this browser's to open.{advice}")
            if not desk:
                desk = Desk(self.workshop, place := self.store.place(id), place.load())
            return self._seat(desk)

    def copy(self, visitor: Visitor, id: str) -> Desk:
        original = self.find(visitor, id)
        with original.lock:
            record = replace(original.record, owner=visitor.browser)
            if original.place.is_saved:
                place, notice = original.place.copy(record), "This tab holds a copy of the story in the other tab."
                desk = Desk(self.workshop, place, place.load(), [notice])
            else:
                desk = Desk(self.workshop, self.store.place(), record)
        return self._seat(desk)

    def delete(self, visitor: Visitor, id: str) -> None:
        with self._lock:
            desk = self.find(visitor, id)
            with desk.lock:
                desk.close()
                desk.place.delete()
            del self._desks[id]

    def close(self) -> None:
        with self._lock:
            while self._desks:
                self._desks.popitem()[1].close()

    def _may_open(self, visitor: Visitor, story: Entry | Record) -> bool:
        if story.folder and not visitor.is_trusted:
            return False
        is_opened = self._folder and (self._folder == self.store.root or str(self._folder) == story.folder)
        return story.owner == visitor.browser or bool(is_opened and visitor.is_trusted)

    def _seat(self, desk: Desk) -> Desk:
        """A story that makes room for it loses only its steps to undo."""
        with self._lock:
            if not self._desks.pop(desk.place.id, None) and len(self._desks) >= limits.OPEN_STORIES:
                if not (idle := [other for other in self._desks.values() if not other.is_busy]):
                    desk.close()
                    raise ValueError("The studio is full. Please come back later.")
                self._desks.pop(min(idle, key=lambda other: other.place.is_saved).place.id).close()
            self._desks[desk.place.id] = desk
        return desk
