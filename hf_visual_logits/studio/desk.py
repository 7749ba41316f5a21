"""An open story, and everything that a person can do to it. A change is on disk before it is shown."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, validate_call

from ..formats import chapters
from ..formats.fingerprints import has_changed
from ..photos.images import load_photo
from ..report.export import export
from . import adding, limits
from .board import Board, Card, PageSize, Telling, TextBox, explain
from .jobs import Change, Job, StoppedError
from .store import Place, Record

if TYPE_CHECKING:
    from .models import Models

ACTIONS: dict[str, Callable[..., None]] = {}

_log = logging.getLogger(__name__)


def _action(method: Callable[..., None]) -> Callable[..., None]:
    """The page may call it by name, with arguments that fit its annotations."""
    ACTIONS[method.__name__] = validate_call(method)
    return method


class CutShortError(ValueError):
    """The files that came before this one are gone, and with them the sidecars that say which photos were deleted."""


@dataclass(frozen=True)
class Workshop:
    """What all stories share."""

    models: "Models"
    writer: Executor  # for the models
    printer: Executor  # for downloads, which need not wait for them


class Desk:
    """Whoever calls an action holds `lock`. The other methods take it themselves."""

    def __init__(self, workshop: Workshop, place: Place, record: Record, notices: Iterable[str] = ()) -> None:
        self.place, self.record, self.notices, self.lock = place, record, list(notices), RLock()
        self.past: deque[Board] = deque(maxlen=limits.UNDO_STEPS)
        self.future: list[Board] = []
        self.job: Job | None = None
        self.ready: Path | None = None  # a download that the page has yet to fetch
        self._workshop = workshop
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
                load_photo(path)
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

    @_action
    def look(self) -> None:
        """Change nothing."""

    @_action
    def resume(self) -> None:
        """Photos may have been replaced meanwhile, and a reload or a kill may have cut a batch of uploads short."""
        self._check_photos(self.board.cards)
        self.add()

    @_action
    def add(self) -> None:
        if self.record.arrivals and not self.job:
            self._start(Job("add", "Looking at the photos"), partial(self._take_in, self.record))

    @_action
    def move(self, id: str, by: Literal[-1, 1]) -> None:
        self._change(self.board.moved(id, by))

    @_action
    def remove(self, id: str) -> None:
        self._change(self.board.without(id))

    @_action
    def include(self, id: str) -> None:
        self._check_photos([card := self.board.card(id)])
        self._change(self.board.including([card.fingerprinted()]))

    @_action
    def include_all(self) -> None:
        def work(job: Job) -> Change:
            cards = []
            for at, card in enumerate(spare):
                job.counting("Adding")(at, len(spare))
                cards.append(card.fingerprinted())
            self._check_photos(spare)
            return lambda now: now.including(cards)

        spare = self.board.spare
        self.board.including(spare)  # Too many are refused before any is read.
        self._start(Job("include", "Adding the photos"), work)

    @_action
    def order_by_time(self) -> None:
        if (ordered := adding.in_order_of_time(self.board)) == self.board:
            self.notices = ["The photos are already in the order in which they were taken."]
        self._change(ordered)

    @_action
    def keep_photo(self, id: str) -> None:
        self._change(self.board.with_cards(self.board.card(id).as_it_is_now()))

    @_action
    def write(self, field: TextBox, text: str, id: str = "", line: int = 0, run: str | None = None) -> None:
        """Writes in a row with the same `run`, such as the keystrokes of one sentence, are one step to undo."""
        text = " ".join(text.split()).encode(errors="replace").decode()  # A browser may send half a character.
        self._change(self.board.with_text(field, text, id, line), run)

    @_action
    def split(self, id: str) -> None:
        self._change(self.board.with_chapters(chapters.split(self.board.chapters, self.board.index(id), None)))

    @_action
    def join(self, id: str) -> None:
        self._change(self.board.with_chapters(chapters.joined(self.board.chapters, self.board.index(id))))

    @_action
    def cover(self, id: str | None) -> None:
        self._change(replace(self.board, cover=id and self.board.card(id).id))

    @_action
    def choose(
        self,
        show_dates: bool | None = None,
        show_places: bool | None = None,
        page: PageSize | None = None,
        bleed: Annotated[float, Field(ge=0, le=10)] | None = None,
    ) -> None:
        chosen: dict[str, Any] = {"show_dates": show_dates, "show_places": show_places, "page": page, "bleed": bleed}
        self._change(replace(self.board, **{name: value for name, value in chosen.items() if value is not None}))

    @_action
    def tell(self) -> None:
        if not (board := self.board).cards:
            raise ValueError("Add some photos first.")
        if missing := [card.name for card in board.cards if not card.file]:
            raise ValueError(f"To tell the story again, add or remove these missing photos: {', '.join(missing)}.")
        seed = self._seed(board.instruction, *((card.id, card.note) for card in board.cards))
        job = Job("tell", "Looking at the photos", tuple(card.id for card in board.cards))
        self._start(job, lambda job: self._workshop.models.tell(self._renewed(board, job), seed, job))

    @_action
    def retell(self, id: str, line: int = 0) -> None:
        board, seed = self.board, self._seed(id, line, self.board.card(id).note)
        job = Job("retell", f"Retelling photo {board.index(id) + 1}", (id,))
        self._start(job, lambda job: self._workshop.models.retell(self._renewed(board, job), id, line, seed, job))

    @_action
    def download(self, kind: Literal["pdf", "html", "json"]) -> None:
        if not any(any(card.sentences) for card in self.board.cards):
            raise ValueError("There is no story to download yet.")
        self._start(Job("download", "Preparing the download"), partial(self._export, self.board, kind))

    @_action
    def stop(self) -> None:
        if job := self.job:
            job.stopped = True
            self._finish(job, self.board)

    @_action
    def undo(self) -> None:
        self._step(self.past, self.future)

    @_action
    def redo(self) -> None:
        self._step(self.future, self.past)

    @_action
    def dismiss(self) -> None:
        self.notices = []

    def _save(self, **changes: Any) -> None:
        if (record := replace(self.record, **changes)) != self.record:
            self.place.save(record)
            self.record = record

    def _change(self, board: Board, run: Hashable = None, **also: Any) -> None:
        before = self.board
        self._save(board=board, **also)
        if board != before:
            if run is None or run != self._run:
                self.past.append(before)
            self._run = run
            self.future.clear()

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

    def _check_photos(self, cards: Iterable[Card]) -> None:
        for card in cards:
            if card.photo and card.fingerprint:
                try:
                    is_swapped = has_changed(card.photo, card.fingerprint)
                except (OSError, ValueError):  # It could be read when its fingerprint was taken.
                    is_swapped = True
                (self._swapped.add if is_swapped else self._swapped.discard)((card.photo, card.fingerprint))

    def _renewed(self, board: Board, job: Job) -> Board:
        """New words are written for the pictures as they are now."""
        self._check_photos(cards := [board.card(id) for id in job.cards])
        return board.with_cards(*(card.as_it_is_now() for card in cards if self.is_swapped(card)))

    def _seed(self, *question: Hashable) -> int | None:
        """The first answer to a question is the likeliest. Asking again gives another."""
        self._asked[question] += 1
        return self._asked[question] - 1 or None

    def _take_in(self, record: Record, job: Job) -> Change:
        opened = adding.first_story(record.arrivals, self.place, job)
        change = adding.take_in(record.arrivals, opened, record.board, self._workshop.models.pick, job)
        self._check_photos(card for card in change(record.board).cards if card not in record.board.cards)

        def beside_the_old(now: Board) -> Board:
            """Undo does not outlast the studio, so it cannot be the only way back to the story that is replaced."""
            self.place.copy(self.record).close()
            job.remarks.append(f"“{now.shown_title}”, which was open here, is under “Your stories”.")
            return change(now)

        return lambda now: beside_the_old(now) if opened and (now.told or now.title) else change(now)

    def _export(self, board: Board, kind: str, job: Job) -> Change:
        self._check_photos(board.cards)
        if swapped := ", ".join(card.name for card in board.cards if self.is_swapped(card)):
            raise ValueError(
                f"Nothing was downloaded, since a picture has changed. First check the words of {swapped}."
            )
        story, path = (board.told or Telling()).in_paragraphs(board.story()), self.place.new_file(f".{kind}")
        if kind == "json":
            story.save(path, embed_photos=True)
        else:
            remarks = export(story, path, page=board.page, bleed=board.bleed, on_progress=job.counting("Preparing"))
            job.remarks += (explain(ValueError(remark), board.cards) for remark in remarks)

        def offer(now: Board) -> Board:
            self.ready = path
            return now

        return offer

    def _start(self, job: Job, work: Callable[[Job], Change]) -> None:
        if self.job:
            raise ValueError("Wait until the studio has finished, or press Stop.")
        self.job, self.notices = job, []
        (self._workshop.printer if job.kind == "download" else self._workshop.writer).submit(self._work, job, work)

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
        self._change(board, arrivals=() if job.kind == "add" else self.record.arrivals)
        self._sweep()
