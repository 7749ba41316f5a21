"""What is added to a board: new photos to pick from, photos that a story lacks, and story files to open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING

from natsort import natsorted, ns
from PIL import Image

from ..formats.story import Story
from ..photos.file_names import PHOTO_SUFFIXES, File
from ..photos.folders import files_around
from ..photos.library import Library, in_runs, library_of
from ..photos.sifting import sift
from ..text.files import fold_keys, read_json
from . import limits
from .board import Board, Card, explain
from .jobs import Change, Job, Progress
from .store import NoRoomError, Place, filling

if TYPE_CHECKING:
    from ..telling.picking import Picks

Pick = Callable[[Library, Progress | None], "Picks"]


@dataclass(frozen=True)
class Batch:
    cards: tuple[Card, ...] = ()
    picked: tuple[Card, ...] = ()
    remarks: tuple[str, ...] = ()

    def onto(self, board: Board) -> Board:
        room = limits.STORY_PHOTOS - len(board.cards)
        return replace(board, spare=(*board.spare, *self.cards)).including(self.picked[:room])


def batch_of(library: Library, pick: Pick, on_progress: Progress | None, are_uploads: bool = False) -> Batch:
    if not library.photos:
        return Batch(remarks=library.remarks)
    picks = pick(library, on_progress)
    cards = {
        photo.path: Card(
            photo.name,
            photo.path.absolute(),
            are_uploads,
            chapter=photo.chapter if library.has_chapters else "",
            date=photo.date,
            place=photo.place,
            note=photo.note,
        )
        for photo in library.photos
    }
    remarks = [f"Left out {why.replace(str(path), cards[path].name)}" for path, why in picks.broken.items()]
    if len(picks.photos) < picks.out_of:
        remarks.append(f"Picked {len(picks.photos)} of {picks.out_of} photos. The rest are under “Other photos”.")
    readable = tuple(card for path, card in cards.items() if path not in picks.broken)
    return Batch(readable, tuple(cards[path].fingerprinted() for path in picks.photos), (*library.remarks, *remarks))


def is_story(name: str) -> bool:
    """A JSON file that came in a folder is a photo's sidecar."""
    return name.lower().endswith(".json") and "/" not in name


def is_photo(name: str) -> bool:
    """A file that was chosen by itself is always tried. A folder brings sidecars and raw files too."""
    if "/" not in name:
        return not is_story(name)
    return Path(name).suffix.lower() in PHOTO_SUFFIXES and "/." not in name


def first_story(arrivals: Sequence[Card], place: Place, job: Job) -> Board | None:
    opened = None
    for card in arrivals:
        if is_story(card.name) and opened:
            job.remarks.append(f"Left out {card.name}: a tab shows one story at a time")
        elif is_story(card.name) and card.photo:
            job.advance(f"Opening {card.name}")
            try:
                opened = _open_story(card.photo, place, job)
            except NoRoomError as error:
                job.remarks.append(f"Left out {card.name}. {error}")
            except ValueError as error:
                job.remarks.append(f"Left out {explain(error, [card])}")
    return opened


def take_in(arrivals: Sequence[Card], opened: Board | None, board: Board, pick: Pick, job: Job) -> Change:
    """A story that was `opened` replaces the board, and takes from it the photos that it names."""
    library = _library_of([card for card in arrivals if not is_story(card.name)])
    photos = [Card(photo.name, photo.path, is_upload=True) for photo in library.photos]
    known = [card for card in board.all_cards if card.file] if opened else []
    offered = [*photos, *(card for card in known if all(card.name != photo.name for photo in photos))]
    filled = _fill_gaps(opened or board, offered)
    used = {card.photo for card in filled.cards}

    rest = tuple(photo for photo in library.photos if photo.path not in used)
    batch = batch_of(replace(library, photos=rest), pick, job.counting("Looking at"), are_uploads=True)
    if opened or len(rest) < len(photos):  # They were sent to complete a story, not to lengthen it.
        batch = Batch(batch.cards, remarks=library.remarks)
    elif len(board.cards) + len(batch.picked) > limits.STORY_PHOTOS:
        full = f"A story holds up to {limits.STORY_PHOTOS} photos. The rest are under “Other photos”."
        batch = replace(batch, remarks=(*library.remarks, full))
    job.remarks += batch.remarks
    if opened:
        spare = tuple(card for card in known if card.photo not in used)
        return lambda _: batch.onto(replace(filled, spare=spare))
    return lambda now: batch.onto(_fill_gaps(now, offered))


def in_order_of_time(board: Board) -> Board:
    """Where the new order breaks up the chapters, or there are none, the days become the chapters."""
    if missing := [card.name for card in board.cards if not card.file]:
        raise ValueError(f"These photos are missing, so their times are unknown: {', '.join(missing)}.")
    by_path = {card.photo: card for card in board.cards if card.photo}
    # An upload is known by the name that it came with, which may hold its date.
    files = [File(Path(card.name) if card.is_upload else path, path) for path, card in by_path.items()]
    beside = files_around({path.parent for path, card in by_path.items() if not card.is_upload})
    library = library_of(sift([(file, None) for file in files], beside), Path, has_folders=False, by_time=True)
    if not all(photo.is_dated for photo in library.photos):  # An uploaded file's own time is that of its upload.
        raise ValueError("Some of these photos do not say when they were taken. Use the arrows to order them.")
    ordered = replace(board, cards=tuple(by_path[photo.path] for photo in library.photos))
    if ordered == board or (any(ordered.chapters) and in_runs(ordered.chapters)):
        return ordered
    return ordered.with_chapters([photo.chapter for photo in library.photos])


def _library_of(uploads: Sequence[Card]) -> Library:
    """A file that came in a folder has that in its name, and is sifted as it would be on a disk."""
    names = {card.photo: Path(card.name) for card in uploads if card.photo}
    paths = natsorted(names, key=lambda path: (names[path].parent.parts, names[path].stem), alg=ns.IGNORECASE)
    folders = {path: Path(name.parts[0]) for path, name in names.items() if name.parent.parts}
    sifted = sift([(File(names[path], path), folders.get(path)) for path in paths])
    return library_of(sifted, names.__getitem__, has_folders=bool(folders))


def _fill_gaps(board: Board, offered: Sequence[Card]) -> Board:
    """Give each card that lacks its photo the offered one of that name, unless there are several."""
    for card in board.cards:
        if not card.file and (found := _namesake(card.name, offered)):
            filled = replace(card, name=found.name, photo=found.photo, is_upload=found.is_upload)
            board = board.with_cards(filled.fingerprinted())
            offered = [other for other in offered if other is not found]
    return board


def _namesake(name: str, offered: Sequence[Card]) -> Card | None:
    """Folders tell photos of one name apart: "day1/pier.jpg" is not "day2/pier.jpg"."""
    wanted = PureWindowsPath(name).parts
    for depth in range(1, len(wanted) + 1):
        offered = [card for card in offered if PurePosixPath(card.name).parts[-depth:] == wanted[-depth:]]
        if len(offered) == 1:
            return offered[0]
    return None


def _open_story(path: Path, place: Place, job: Job) -> Board:
    """The file is a stranger's, so the paths in it are names and are never opened."""
    for _, row in read_json(path):  # Counted first, since loading decodes every photo.
        if isinstance(listed := fold_keys(row).get("photos"), list):
            _check_count(len(listed), path)
    story = Story.load(path, missing_ok=True)
    _check_count(len(story.photos), path)
    if not story.photos:
        raise ValueError(f"{path}: this story is empty")
    cards = []
    for at, photo in enumerate(story.photos):
        job.counting("Opening")(at, len(story.photos))
        card = Card(f"Photo {at + 1}", None)
        if isinstance(photo, Image.Image):
            photo.save(png := BytesIO(), "PNG", compress_level=1)
            photo = png.getvalue()
        if isinstance(photo, bytes):
            with filling(kept := place.reserve(len(photo))) as file:
                file.write(photo)
            card = Card(card.name, kept, is_upload=True)
        elif isinstance(photo, Path):
            # `Story.load` has put the upload's folder in front, which means nothing to the person.
            folder = next((folder for folder in path.parents if folder in photo.parents), photo.parent)
            card = Card(photo.relative_to(folder).as_posix(), None, fingerprint=story.origin.fingerprints.get(photo))
        cards.append(card)
    return Board.of(story, cards)


def _check_count(photos: int, path: Path) -> None:
    if photos > limits.STORY_PHOTOS:
        raise ValueError(f"{path}: it has {photos} photos, and a story here holds up to {limits.STORY_PHOTOS}")
