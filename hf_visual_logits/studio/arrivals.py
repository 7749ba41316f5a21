"""A batch of uploads: a saved story to open, photos that a story lacks, and new photos to pick from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from natsort import natsorted, ns

from ..scoring.scorer import Scorer
from . import limits
from .adding import Batch, library_of_uploads, pick_from_cards
from .board import Board, Card
from .jobs import Change, Job
from .messages import explain
from .opening import Keep, open_story
from .uploads import is_photo, is_story


def take_in(arrivals: Sequence[Card], board: Board, scorer: Scorer, count: int, keep: Keep, job: Job) -> Change:
    opened = _first_story([card for card in arrivals if is_story(card.name)], keep, job)
    files = natsorted((card for card in arrivals if not is_story(card.name)), key=_stem, alg=ns.IGNORECASE)
    photos, library = [card for card in files if is_photo(card.name)], library_of_uploads(files)
    known = (*board.cards, *board.spare) if opened else ()
    offered = [*photos, *(card for card in known if all(card.name != photo.name for photo in photos))]
    filled = _fill_gaps(opened or board, offered)
    used = {card.photo for card in filled.cards}

    def show(seen: int, total: int) -> None:
        job.advance(f"Looking at photo {seen} of {total}", seen / total)

    rest = [card for card in photos if card.photo not in used]
    batch = pick_from_cards(rest, library, scorer, count, show)
    if opened or len(rest) < len(photos):  # They were sent to complete a story, not to lengthen it.
        batch = Batch(batch.cards)
    elif len(board.cards) + len(batch.picked) > limits.STORY_PHOTOS:
        full = f"A story holds up to {limits.STORY_PHOTOS} photos. The rest are under “Other photos”."
        batch = replace(batch, remarks=(full,))
    job.remarks += (*library.remarks, *batch.remarks)
    if missing := [card.name for card in filled.cards if card.photo is None]:
        job.remarks.append(f"The story's file does not hold these photos. Add them: {', '.join(missing)}.")
    if opened:
        spare = tuple(card for card in known if card.photo and card.photo not in used)
        return lambda _: batch.onto(replace(filled, spare=spare))
    return lambda now: batch.onto(_fill_gaps(now, offered))


def _first_story(files: Sequence[Card], keep: Keep, job: Job) -> Board | None:
    opened = None
    for file in files:
        if opened:
            job.remarks.append(f"Left out {file.name}: a tab shows one story at a time")
        elif file.photo:
            job.advance(f"Opening {file.name}")
            try:
                opened = open_story(Path(file.photo), keep)
            except ValueError as error:
                job.remarks.append(f"Left out {explain(error, [file])}")
    return opened


def _fill_gaps(board: Board, offered: Sequence[Card]) -> Board:
    """Give each card that lacks its photo the offered one of that name, unless there are several."""
    for card in board.cards:
        if card.photo is None and (found := _namesake(card.name, offered)):
            board = board.with_cards(replace(card, name=found.name, photo=found.photo))
            offered = [other for other in offered if other is not found]
    return board


def _namesake(name: str, offered: Sequence[Card]) -> Card | None:
    """Folders tell photos of one name apart: "day1/pier.jpg" is not "day2/pier.jpg"."""
    wanted = PureWindowsPath(name).parts
    matches = [card for card in offered if card.photo]
    for depth in range(1, len(wanted) + 1):
        matches = [card for card in matches if PurePosixPath(card.name).parts[-depth:] == wanted[-depth:]]
        if len(matches) == 1:
            return matches[0]
    return None


def _stem(card: Card) -> str:
    return card.name.rpartition(".")[0] or card.name
