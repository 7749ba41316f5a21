"""Everything that a person can do to an open story. The page calls these by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, validate_call

from ..formats import chapters
from ..report.export import export
from . import adding
from .board import Board, PageSize, Telling, TextBox, explain
from .desk import Desk
from .jobs import Change, Job
from .store import Record

ACTIONS: dict[str, Callable[..., None]] = {}


def _action(action: Callable[..., None]) -> Callable[..., None]:
    """Its arguments must fit its annotations."""
    ACTIONS[action.__name__] = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(action)
    return action


for _own in (Desk.stop, Desk.undo, Desk.redo):
    _action(_own)


@_action
def look(desk: Desk) -> None:
    """Change nothing."""


@_action
def resume(desk: Desk) -> None:
    """Photos may have been replaced meanwhile, and a reload or a kill may have cut a batch of uploads short."""
    desk.check_photos(desk.board.cards)
    add(desk)


@_action
def add(desk: Desk) -> None:
    if desk.record.arrivals and not desk.job:
        desk.start(Job("add", "Looking at the photos"), partial(_take_in, desk, desk.record))


@_action
def move(desk: Desk, id: str, by: Literal[-1, 1]) -> None:
    desk.change(desk.board.moved(id, by))


@_action
def remove(desk: Desk, id: str) -> None:
    desk.change(desk.board.without(id))


@_action
def include(desk: Desk, id: str) -> None:
    desk.check_photos([card := desk.board.card(id)])
    desk.change(desk.board.including([card.fingerprinted()]))


@_action
def include_all(desk: Desk) -> None:
    def work(job: Job) -> Change:
        cards = []
        for at, card in enumerate(spare):
            job.counting("Adding")(at, len(spare))
            cards.append(card.fingerprinted())
        desk.check_photos(spare)
        return lambda now: now.including(cards)

    spare = desk.board.spare
    desk.board.including(spare)  # Too many are refused before any is read.
    desk.start(Job("include", "Adding the photos"), work)


@_action
def order_by_time(desk: Desk) -> None:
    if (ordered := adding.in_order_of_time(desk.board)) == desk.board:
        desk.notices = ["The photos are already in the order in which they were taken."]
    desk.change(ordered)


@_action
def keep_photo(desk: Desk, id: str) -> None:
    desk.change(desk.board.with_cards(desk.board.card(id).as_it_is_now()))


@_action
def write(desk: Desk, field: TextBox, text: str, id: str = "", line: int = 0, run: str | None = None) -> None:
    text = " ".join(text.split()).encode(errors="replace").decode()  # A browser may send half a character.
    desk.change(desk.board.with_text(field, text, id, line), run)


@_action
def split(desk: Desk, id: str) -> None:
    desk.change(desk.board.with_chapters(chapters.split(desk.board.chapters, desk.board.index(id), None)))


@_action
def join(desk: Desk, id: str) -> None:
    desk.change(desk.board.with_chapters(chapters.joined(desk.board.chapters, desk.board.index(id))))


@_action
def cover(desk: Desk, id: str | None) -> None:
    desk.change(replace(desk.board, cover=id and desk.board.card(id).id))


@_action
def choose(
    desk: Desk,
    show_dates: bool | None = None,
    show_places: bool | None = None,
    page: PageSize | None = None,
    bleed: Annotated[float, Field(ge=0, le=10)] | None = None,
) -> None:
    chosen: dict[str, Any] = {"show_dates": show_dates, "show_places": show_places, "page": page, "bleed": bleed}
    desk.change(replace(desk.board, **{name: value for name, value in chosen.items() if value is not None}))


@_action
def tell(desk: Desk) -> None:
    if not (board := desk.board).cards:
        raise ValueError("Add some photos first.")
    if missing := [card.name for card in board.cards if not card.file]:
        raise ValueError(f"To tell the story again, add or remove these missing photos: {', '.join(missing)}.")
    seed = desk.seed(board.instruction, *((card.id, card.note) for card in board.cards))
    job = Job("tell", "Looking at the photos", tuple(card.id for card in board.cards))
    desk.start(job, lambda job: desk.workshop.models.tell(_renewed(desk, board, job), seed, job))


@_action
def retell(desk: Desk, id: str, line: int = 0) -> None:
    board, seed = desk.board, desk.seed(id, line, desk.board.card(id).note)
    job = Job("retell", f"Retelling photo {board.index(id) + 1}", (id,))
    desk.start(job, lambda job: desk.workshop.models.retell(_renewed(desk, board, job), id, line, seed, job))


@_action
def download(desk: Desk, kind: Literal["pdf", "html", "json"]) -> None:
    if not any(any(card.sentences) for card in desk.board.cards):
        raise ValueError("There is no story to download yet.")
    desk.start(Job("download", "Preparing the download"), partial(_export, desk, desk.board, kind))


@_action
def dismiss(desk: Desk) -> None:
    desk.notices = []


def _renewed(desk: Desk, board: Board, job: Job) -> Board:
    """New words are written for the pictures as they are now."""
    desk.check_photos(cards := [board.card(id) for id in job.cards])
    return board.with_cards(*(card.as_it_is_now() for card in cards if desk.is_swapped(card)))


def _take_in(desk: Desk, record: Record, job: Job) -> Change:
    opened = adding.first_story(record.arrivals, desk.place, job)
    change = adding.take_in(record.arrivals, opened, record.board, desk.workshop.models.pick, job)
    desk.check_photos(card for card in change(record.board).cards if card not in record.board.cards)

    def beside_the_old(now: Board) -> Board:
        """Undo does not outlast the studio, so it cannot be the only way back to the story that is replaced."""
        desk.place.copy(desk.record).close()
        job.remarks.append(f"“{now.shown_title}”, which was open here, is under “Your stories”.")
        return change(now)

    return lambda now: beside_the_old(now) if opened and (now.told or now.title) else change(now)


def _export(desk: Desk, board: Board, kind: str, job: Job) -> Change:
    desk.check_photos(board.cards)
    if swapped := ", ".join(card.name for card in board.cards if desk.is_swapped(card)):
        raise ValueError(f"Nothing was downloaded, since a picture has changed. First check the words of {swapped}.")
    story, path = (board.told or Telling()).in_paragraphs(board.story()), desk.place.new_file(f".{kind}")
    if kind == "json":
        story.save(path, embed_photos=True)
    else:
        remarks = export(story, path, page=board.page, bleed=board.bleed, on_progress=job.counting("Preparing"))
        job.remarks += (explain(ValueError(remark), board.cards) for remark in remarks)

    def offer(now: Board) -> Board:
        desk.ready = path
        return now

    return offer
