"""What the page is told."""

from dataclasses import asdict
from typing import Any

from ..formats.chapters import runs
from ..photos.exported import EXPORT_MARKER
from ..photos.file_names import PHOTO_SUFFIXES, PICTURE_SUFFIXES
from ..report.headings import dates_of, places_of
from . import limits
from .board import Card
from .desk import Desk
from .jobs import Job
from .shelf import Shelf, Visitor
from .store import size_of

View = dict[str, Any]


def facts_of(shelf: Shelf) -> View:
    return {
        "photoBytes": limits.PHOTO_BYTES,
        "storyFileBytes": limits.STORY_FILE_BYTES,
        "studioBytes": limits.STUDIO_BYTES,
        "uploads": limits.UPLOADS,
        "storyPhotos": limits.STORY_PHOTOS,
        "characters": limits.CHARACTERS,
        "picks": shelf.workshop.models.picks,
        "suffixes": sorted(PHOTO_SUFFIXES),
        "namedOnly": [*sorted(PICTURE_SUFFIXES), EXPORT_MARKER],
        "takesInstructions": shelf.workshop.models.take_instructions,
    }


def stories_of(shelf: Shelf, visitor: Visitor) -> list[View]:
    return [
        {name: value for name, value in asdict(entry).items() if name not in ("owner", "folder")}
        | {"bytes": size_of(shelf.store.root / entry.id)}
        for entry in shelf.entries(visitor)
    ]


def view_of(desk: Desk, with_board: bool = True) -> View:
    """While a job runs, the page asks often, and only the job changes."""
    view: View = {
        "id": desk.place.id,
        "isSaved": desk.place.is_saved,
        "job": desk.job and _job(desk.job),
        "notices": desk.notices,
        "ready": desk.ready and desk.ready.name,
    }
    return view | {"board": _board(desk)} if with_board or not desk.job else view


def _job(job: Job) -> View:
    label = job.label if job.begun else "Waiting for other work to finish"
    return {"kind": job.kind, "label": label, "fraction": job.fraction, "cards": job.cards, "soFar": job.so_far}


def _board(desk: Desk) -> View:
    board, story = desk.board, desk.board.story()
    cards = [
        _photo(card)
        | {"isMissing": photo is None, "isSwapped": desk.is_swapped(card), "isCover": card.id == board.cover}
        | {"scene": card.note or card.scene or "", "sentences": card.sentences}
        for card, photo in zip(board.cards, story.photos, strict=True)
    ]
    for run in runs(board.chapters):
        name, dates = board.chapters[run.start], dates_of(story, run)
        when = " · ".join(filter(None, ["" if dates == name else dates, places_of(story, run)]))
        cards[run.start]["chapter"] = {"name": name, "when": when}
    return {
        "cards": cards,
        "spare": [_photo(card) for card in board.spare],
        "hasChapters": bool(story.chapters),
        "isTold": board.told is not None,
        "unusedNames": story.unused_names if board.told else [],
        "fields": {"who": board.who, "where": board.where, "wishes": board.wishes, "title": board.shown_title},
        "choices": {name: getattr(board, name) for name in ("show_dates", "show_places", "page", "bleed")},
        "canUndo": bool(desk.past),
        "canRedo": bool(desk.future),
    }


def _photo(card: Card) -> View:
    return {"id": card.id, "name": card.name}
