"""One tab: its board, and everything that a person can do to it."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from secrets import token_urlsafe
from threading import RLock
from time import time
from typing import Literal

from ..photos.images import load_photo
from ..telling.storyteller import Storyteller
from . import writing
from .adding import Batch, in_order_of_time
from .arrivals import take_in
from .board import Board, Card, Field
from .history import History
from .jobs import Change, Job, StoppedError
from .messages import explain, printable
from .uploads import Upload, Uploads, is_photo

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workshop:
    """What all tabs share."""

    teller: Storyteller
    worker: Executor
    uploads: Uploads
    picks: int  # from each batch of photos
    folder: Batch  # what every tab begins with
    takes_instructions: bool


class Session:
    """Whoever calls a method that changes the board holds `lock`. Jobs take it themselves when they end."""

    def __init__(self, workshop: Workshop, board: Board | None = None) -> None:
        self.key, self.lock, self.last_seen = token_urlsafe(24), RLock(), time()
        self.history = History(board or workshop.folder.onto(Board()))
        self.notices = [] if board else list(workshop.folder.remarks)
        self.job: Job | None = None
        self.workshop = workshop
        self._first = None if board else self.board
        self._arrivals: list[Card] = []
        self._asked: Counter[Hashable] = Counter()

    @property
    def board(self) -> Board:
        return self.history.board

    @property
    def is_untouched(self) -> bool:
        return self.board is self._first and not (self.history.future or self._arrivals or self.job)

    def receive(self, name: str, upload: Upload) -> None:
        """One file of a batch, which `add` then puts on the board. A broken photo is refused by its name."""
        card = Card(printable(name), upload)
        if is_photo(name):
            try:
                load_photo(upload)
            except ValueError as error:
                raise ValueError(explain(error, [card])) from error
        with self.lock:
            self._arrivals.append(card)

    def add(self) -> None:
        if self._arrivals and not self.job:
            arrivals, self._arrivals, scorer = self._arrivals, [], self.workshop.teller.scorer
            work = partial(take_in, arrivals, self.board, scorer, self.workshop.picks, self._keep)
            self._start(Job("add", "Looking at the photos"), work)

    def move(self, id: str, by: Literal[-1, 1]) -> None:
        self.history.record(self.board.moved(id, by))

    def remove(self, id: str) -> None:
        self.history.record(self.board.without(id))

    def include(self, ids: list[str]) -> None:
        self.history.record(self.board.including(ids))

    def order_by_time(self) -> None:
        if (ordered := in_order_of_time(self.board)) == self.board:
            self.notices = ["The photos are already in the order in which they were taken."]
        self.history.record(ordered)

    def write(self, field: Field, text: str, id: str = "", line: int = 0, run: str | None = None) -> None:
        """Writes with the same `run` are one step to undo."""
        self.history.record(self.board.with_text(field, printable(" ".join(text.split())), id, line), run)

    def tell(self) -> None:
        board = self._as_asked()
        if not board.cards:
            raise ValueError("Add some photos first.")
        if missing := [card.name for card in board.cards if card.photo is None]:
            raise ValueError(f"To tell the story again, add or remove these missing photos: {', '.join(missing)}.")
        seed = self._seed(board.instruction, *((card.id, card.note) for card in board.cards))
        job = Job("tell", "Looking at the photos", tuple(card.id for card in board.cards))
        self._start(job, partial(writing.tell, self.workshop.teller, board, seed))

    def retell(self, id: str, line: int = 0) -> None:
        board = self._as_asked()
        if (card := board.card(id)) not in board.cards:
            raise ValueError("That photo is no longer in the story.")
        seed = self._seed(id, line, card.note)
        job = Job("retell", f"Retelling photo {board.cards.index(card) + 1}", (id,))
        self._start(job, partial(writing.retell, self.workshop.teller, board, id, line, seed))

    def stop(self) -> None:
        if self.job:
            self.job.stopped, self.job = True, None

    def undo(self) -> None:
        self.stop()
        self.history.undo()

    def redo(self) -> None:
        self.stop()
        self.history.redo()

    def dismiss(self) -> None:
        self.notices = []

    def start_again(self) -> None:
        """This cannot be undone, since it is how a person has their photos deleted."""
        self.stop()
        self.history = History(Board(spare=self.workshop.folder.cards))
        self._first, self._arrivals, self.notices = self.board, [], []

    def _as_asked(self) -> Board:
        """A saved story may bring an instruction that this model cannot follow."""
        return self.board if self.workshop.takes_instructions else replace(self.board, who="", where="", wishes="")

    def _seed(self, *question: Hashable) -> int | None:
        """The first answer to a question is the likeliest. Asking again gives another."""
        self._asked[question] += 1
        return self._asked[question] - 1 or None

    def _keep(self, content: bytes) -> Upload:
        self.workshop.uploads.append(upload := self.workshop.uploads.begin(self.key), content)
        return upload

    def _start(self, job: Job, work: Callable[[Job], Change]) -> None:
        if self.job:
            raise ValueError("Wait until the studio has finished, or press Stop.")
        self.job, self.notices = job, []
        self.workshop.worker.submit(self._run, job, work)

    def _run(self, job: Job, work: Callable[[Job], Change]) -> None:
        try:
            job.advance(job.label)
            change = work(job)
            with self.lock:
                if self.job is job:
                    self.history.record(change(self.board))
        except StoppedError:
            pass
        except (ValueError, OSError) as error:
            job.remarks.append(explain(error, [*self.board.cards, *self.board.spare]))
        except Exception:  # Nobody waits for this thread, so the tab would otherwise stay busy for ever.
            _log.exception("The studio could not finish: %s", job.label)
            job.remarks.append("Something went wrong, and nothing was changed. The studio's log has the details.")
        with self.lock:
            if self.job is job:
                self.job, self.notices = None, job.remarks
