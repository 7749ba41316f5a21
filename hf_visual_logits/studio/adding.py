"""Putting photos on a board: some are picked for the story, and the rest wait beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..data.library import Library, read_library
from ..scoring.scorer import Scorer
from ..telling.picking import pick_photos
from . import limits
from .board import Board, Card
from .messages import printable

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Batch:
    cards: tuple[Card, ...] = ()
    picked: tuple[str, ...] = ()  # ids
    remarks: tuple[str, ...] = ()

    def onto(self, board: Board) -> Board:
        room = limits.STORY_PHOTOS - len(board.cards)
        return replace(board, spare=(*board.spare, *self.cards)).including(self.picked[:room])


def pick_from_library(library: Library, scorer: Scorer, count: int, on_progress: Progress | None = None) -> Batch:
    cards = [Card(printable(photo.name), photo.path, note=photo.note) for photo in library.photos]
    return _pick(cards, library, scorer, count, on_progress)


def pick_from_cards(cards: Sequence[Card], scorer: Scorer, count: int, on_progress: Progress | None = None) -> Batch:
    return _pick(cards, read_library([card.photo for card in cards if card.photo]), scorer, count, on_progress)


def in_order_of_time(board: Board) -> Board:
    if missing := [card.name for card in board.cards if card.photo is None]:
        raise ValueError(f"These photos are missing, so their times are unknown: {', '.join(missing)}.")
    by_path = {Path(card.photo): card for card in board.cards if card.photo}
    library = read_library(list(by_path), by_time=True)
    if library.remarks:  # An uploaded file's own time is only the time of its upload.
        raise ValueError("Some of these photos do not say when they were taken. Use the arrows to order them.")
    return replace(board, cards=tuple(by_path[photo.path] for photo in library.photos))


def _pick(cards: Sequence[Card], library: Library, scorer: Scorer, count: int, on_progress: Progress | None) -> Batch:
    picks = pick_photos(library, scorer, count, on_progress=on_progress)
    by_path = {
        photo.path: replace(card, chapter=photo.chapter if library.has_chapters else "")
        for card, photo in zip(cards, library.photos, strict=True)
    }
    remarks = [f"Left out {why.replace(str(path), by_path[path].name)}" for path, why in picks.broken.items()]
    if len(picks.photos) < picks.out_of:
        remarks.append(f"Picked {len(picks.photos)} of {picks.out_of} photos. The rest are under “Other photos”.")
    readable = tuple(card for path, card in by_path.items() if path not in picks.broken)
    return Batch(readable, tuple(by_path[path].id for path in picks.photos), tuple(remarks))
