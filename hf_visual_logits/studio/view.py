"""A session as the page draws it."""

from typing import Any

from .board import Board, Card
from .jobs import Job
from .messages import printable
from .session import Session


def view_of(session: Session, with_board: bool = True) -> dict[str, Any]:
    """While a job runs, the page asks often, and only the job changes."""
    view = {"key": session.key, "job": session.job and _job(session.job), "notices": session.notices}
    if with_board or not session.job:
        steps = {"canUndo": bool(session.history.past), "canRedo": bool(session.history.future)}
        view["board"] = _board(session.board) | steps
    return _as_text(view)


def _job(job: Job) -> dict[str, Any]:
    label = job.label if job.begun else "Waiting for other work to finish"
    return {"kind": job.kind, "label": label, "fraction": job.fraction, "cards": list(job.cards), "soFar": job.so_far}


def _board(board: Board) -> dict[str, Any]:
    return {
        "cards": [_card(card) for card in board.cards],
        "spare": [_photo(card) for card in board.spare],
        "chapters": list(board.story().chapters),
        "isTold": board.told is not None,
        "fields": {"who": board.who, "where": board.where, "wishes": board.wishes, "title": board.shown_title},
    }


def _card(card: Card) -> dict[str, Any]:
    return _photo(card) | {"scene": card.note or card.scene or "", "sentences": list(card.sentences)}


def _photo(card: Card) -> dict[str, Any]:
    return {"id": card.id, "name": card.name, "isMissing": card.photo is None}


def _as_text(value: Any) -> Any:
    """A saved story may hold half a character, which would stop the whole answer from being sent."""
    if isinstance(value, dict):
        return {name: _as_text(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_text, value))
    return printable(value) if isinstance(value, str) else value
