"""All open tabs. Each is known by a secret key, which only its own page holds."""

from threading import Lock
from time import time
from typing import Any

from pydantic import BaseModel, ValidationError, validate_call

from . import limits
from .messages import explain
from .session import Session, Workshop
from .view import view_of

_ACTIONS = {
    name: validate_call(getattr(Session, name))
    for name in (
        *("add", "move", "remove", "include", "order_by_time", "write"),
        *("tell", "retell", "stop", "undo", "redo", "dismiss", "start_again"),
    )
}


class _Call(BaseModel):
    key: str | None = None
    action: str
    arguments: dict[str, Any] = {}


class Tabs:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        self._sessions: dict[str, Session] = {}
        self._lock = Lock()

    def call(self, message: Any) -> dict[str, Any]:
        """Answer the page: with what it should now show, with an `error`, or with `gone` if its key is unknown.

        Besides a session's actions there are `open`, `copy` for a tab that was duplicated, and `look`.
        """
        try:
            call = _Call.model_validate(message)
            session = self.find(call.key)
            if call.action in ("open", "copy"):
                session = session if session and call.action == "open" else self._open(session)
            if session is None:
                return {"gone": True}
            with session.lock:
                return self._act(session, call)
        except ValidationError:
            return {"error": "The studio did not understand this page. Reload it."}
        except ValueError as error:
            return {"error": str(error)}

    def find(self, key: str | None) -> Session | None:
        with self._lock:
            for session in list(self._sessions.values()):
                if time() - session.last_seen > limits.IDLE_HOURS * 3600:
                    self._forget(session)
            if found := self._sessions.get(key or ""):
                found.last_seen = time()
            return found

    def close(self) -> None:
        with self._lock:
            for session in list(self._sessions.values()):
                self._forget(session)

    def _open(self, original: Session | None) -> Session:
        with self._lock:
            if len(self._sessions) >= limits.TABS:
                if not (unused := [session for session in self._sessions.values() if session.is_untouched]):
                    raise ValueError("The studio is full. Please come back later.")
                self._forget(min(unused, key=lambda session: session.last_seen))
            session = Session(self.workshop, original.board if original else None)
            self._sessions[session.key] = session
            return session

    def _forget(self, session: Session) -> None:
        with session.lock:
            session.start_again()
        del self._sessions[session.key]

    @staticmethod
    def _act(session: Session, call: _Call) -> dict[str, Any]:
        try:
            if call.action in _ACTIONS:
                _ACTIONS[call.action](session, **call.arguments)
            elif call.action == "open":
                session.add()  # A reload may have cut a batch of uploads short.
        except ValidationError:
            raise
        except (ValueError, OSError) as error:
            session.notices = [explain(error, session.board.cards)]
        return view_of(session, with_board=call.action != "look")
