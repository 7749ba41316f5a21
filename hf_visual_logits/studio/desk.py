"""An open story, with its steps to undo, its uploads and its job. A change is on disk before it is shown."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any

from ..formats.fingerprints import has_changed
from ..photos.side_by_side import check_readable
from . import adding, limits
from .board import Board, Card, explain
from .jobs import Change, Job, StoppedError
from .store import Place, Record

if TYPE_CHECKING:
    from .models import Models

_log = logging.getLogger(__name__)


class CutShortError(ValueError):
    """The files that came before this one are gone, and with them the sidecars that say which photos were deleted."""


@dataclass(frozen=True)
class Workshop:
    """What all stories share."""

    models: "Models"
    writer: Executor  # for the models
    printer: Executor  # for downloads, which need not wait for them


class Desk:
    """Whoever changes the board holds `lock`. Uploads, jobs and `close` take it themselves."""

    def __init__(self, workshop: Workshop, place: Place, record: Record, notices: Iterable[str] = ()) -> None:
        self.place, self.record, self.notices, self.lock = place, record, list(notices), RLock()
        self.past: deque[Board] = deque(maxlen=limits.UNDO_STEPS)
        self.future: list[Board] = []
        self.job: Job | None = None
        self.ready: Path | None = None  # a download that the page has yet to fetch
        self.workshop = workshop
        self._run: Hashable = None
        self._incoming: set[Path] = set()
        self._swapped: set[tuple[Path | None, str | None]] = set()
        self._asked: Counter[Hashable] = Counter()
        self._sweep()

    @property
    def board(self) -> Board:
        return self.record.board

    @property
    def is_busy(self) -> bool:
        return bool(self.job or self._incoming)

    def is_swapped(self, card: Card) -> bool:
        return (card.photo, card.fingerprint) in self._swapped

    def expect(self, name: str, size: int) -> Path:
        """The file to fill with an upload, which is then either received or abandoned."""
        if size > (most := limits.STORY_FILE_BYTES if adding.is_story(name) else limits.PHOTO_BYTES):
            raise ValueError(f"{name}: larger than the limit of {most // limits.MEGABYTE} MB")
        with self.lock:
            path = self.place.reserve(size, is_sidecar=not (adding.is_photo(name) or adding.is_story(name)))
            self._incoming.add(path)
        return path

    def receive(self, name: str, path: Path, after: int = 0) -> None:
        """One file of a batch, `after` so many others. `add` then puts them on the board."""
        card = Card(name, path, is_upload=True)
        try:
            if adding.is_photo(name):
                check_readable([path])
        except ValueError as error:
            raise ValueError(explain(error, [card])) from error
        with self.lock:
            if len(self.record.arrivals) < after or (self.job and self.job.kind == "add"):
                raise CutShortError("Another tab has interrupted this upload. Add the rest again.")
            self._save(arrivals=(*self.record.arrivals, card))
            self._incoming.remove(path)

    def abandon(self, path: Path) -> None:
        with self.lock:
            if path in self._incoming:
                self._incoming.remove(path)
                path.unlink(missing_ok=True)

    def close(self) -> None:
        with self.lock:
            if self.job:
                self.job.stopped, self.job = True, None
            if not self.place.is_saved:  # Its first upload was refused.
                self.place.delete()
            self.place.close()

    def change(self, board: Board, run: Hashable = None, **also: Any) -> None:
        """Changes in a row with the same `run`, such as the keystrokes of one sentence, are undone together."""
        before = self.board
        self._save(board=board, **also)
        if board != before:
            if run is None or run != self._run:
                self.past.append(before)
            self._run = run
            self.future.clear()

    def check_photos(self, cards: Iterable[Card]) -> None:
        for card in cards:
            if card.photo and card.fingerprint:
                try:
                    is_swapped = has_changed(card.photo, card.fingerprint)
                except (OSError, ValueError):  # It could be read when its fingerprint was taken.
                    is_swapped = True
                (self._swapped.add if is_swapped else self._swapped.discard)((card.photo, card.fingerprint))

    def start(self, job: Job, work: Callable[[Job], Change]) -> None:
        if self.job:
            raise ValueError("Wait until the studio has finished, or press Stop.")
        self.job, self.notices = job, []
        (self.workshop.printer if job.kind == "download" else self.workshop.writer).submit(self._work, job, work)

    def stop(self) -> None:
        if job := self.job:
            job.stopped = True
            self._finish(job, self.board)

    def undo(self) -> None:
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def seed(self, *question: Hashable) -> int | None:
        """The first answer to a question is the likeliest. Asking again gives another."""
        self._asked[question] += 1
        return self._asked[question] - 1 or None

    def _save(self, **changes: Any) -> None:
        if (record := replace(self.record, **changes)) != self.record:
            self.place.save(record)
            self.record = record

    def _step(self, source: deque[Board] | list[Board], back: deque[Board] | list[Board]) -> None:
        self.stop()
        if source:
            before, self._run = self.board, None
            self._save(board=source[-1])
            source.pop()
            back.append(before)

    def _sweep(self) -> None:
        """Delete the sidecars that have been read, the photos that were left out, and whatever a kill has left."""
        cards = [card for board in (self.board, *self.past, *self.future) for card in board.all_cards]
        self.place.sweep({*(card.photo for card in (*cards, *self.record.arrivals)), *self._incoming, self.ready})

    def _work(self, job: Job, work: Callable[[Job], Change]) -> None:
        try:
            job.advance(job.label)
            change = work(job)
            with self.lock:
                if self.job is job:
                    self._finish(job, change(self.board))
        except StoppedError:
            pass
        except (ValueError, OSError) as error:
            job.remarks.append(explain(error, (*self.board.all_cards, *self.record.arrivals)))
        except Exception:  # Nobody waits for this thread, so the story would otherwise stay busy for ever.
            _log.exception("The studio could not finish: %s", job.label)
            job.remarks.append("Something went wrong, and nothing was changed. The studio's log has the details.")
        with self.lock:
            if self.job is job:
                self._finish(job, self.board)

    def _finish(self, job: Job, board: Board) -> None:
        self.job, self.notices = None, [] if job.stopped else job.remarks
        self.change(board, arrivals=() if job.kind == "add" else self.record.arrivals)
        self._sweep()
