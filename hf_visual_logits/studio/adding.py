"""Putting photos on a board: some are picked for the story, and the rest wait beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..photos.file_names import File
from ..photos.folders import files_around
from ..photos.library import Library, library_of
from ..photos.sifting import sift
from ..scoring.scorer import Scorer
from ..telling.picking import pick_photos
from . import limits
from .board import Board, Card
from .messages import printable
from .uploads import Upload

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
    cards = [Card(printable(photo.name), photo.path) for photo in library.photos]
    batch = pick_from_cards(cards, library, scorer, count, on_progress)
    return replace(batch, remarks=(*map(printable, library.remarks), *batch.remarks))


def library_of_uploads(cards: Sequence[Card]) -> Library:
    """A file that came in a folder has that in its name, and is sifted as it would be on a disk."""
    names = {path: Path(card.name) for path, card in _by_path(cards).items()}
    found = [(File(name, path), Path(name.parts[0]) if name.parent.parts else None) for path, name in names.items()]
    return library_of(sift(found), names.__getitem__, has_folders=False)


def in_order_of_time(board: Board) -> Board:
    if missing := [card.name for card in board.cards if card.photo is None]:
        raise ValueError(f"These photos are missing, so their times are unknown: {', '.join(missing)}.")
    by_path = _by_path(board.cards)
    # An upload is known by the name that it came with, which may hold its date.
    files = [
        File(Path(card.name) if isinstance(card.photo, Upload) else path.absolute(), path)
        for path, card in by_path.items()
    ]
    beside = files_around({name.parent for name, path in files if name == path.absolute()})
    library = library_of(sift([(file, None) for file in files], beside), Path, has_folders=False, by_time=True)
    if not all(photo.is_dated for photo in library.photos):  # An uploaded file's own time is that of its upload.
        raise ValueError("Some of these photos do not say when they were taken. Use the arrows to order them.")
    return replace(board, cards=tuple(by_path[photo.path] for photo in library.photos))


def pick_from_cards(
    cards: Sequence[Card], library: Library, scorer: Scorer, count: int, on_progress: Progress | None = None
) -> Batch:
    """From those of the cards that are among the library's photos."""
    offered = _by_path(cards)
    if not (photos := tuple(photo for photo in library.photos if photo.path in offered)):
        return Batch()
    picks = pick_photos(replace(library, photos=photos), scorer, count, on_progress=on_progress)
    by_path = {
        photo.path: replace(offered[photo.path], chapter=photo.chapter if library.has_chapters else "", note=photo.note)
        for photo in photos
    }
    remarks = [f"Left out {why.replace(str(path), by_path[path].name)}" for path, why in picks.broken.items()]
    if len(picks.photos) < picks.out_of:
        remarks.append(f"Picked {len(picks.photos)} of {picks.out_of} photos. The rest are under “Other photos”.")
    readable = tuple(card for path, card in by_path.items() if path not in picks.broken)
    return Batch(readable, tuple(by_path[path].id for path in picks.photos), tuple(remarks))


def _by_path(cards: Sequence[Card]) -> dict[Path, Card]:
    return {Path(card.photo): card for card in cards if card.photo}
