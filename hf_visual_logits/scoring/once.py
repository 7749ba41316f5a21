"""Working out what is slow only once, without making other threads wait."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, Generic, TypeVar

from .scorer import Scorer

Built = TypeVar("Built")

_MOST_KEPT = 8


@dataclass
class _Slot(Generic[Built]):
    scorer: Scorer  # Kept so that its id stays its own. Users' scorers need not be hashable.
    built: Built | None = None
    lock: Lock = field(default_factory=Lock)


class PerScorer(Generic[Built]):
    """Each thing is built once, and only the threads that want the same one wait for it."""

    def __init__(self) -> None:
        self._slots: dict[tuple[int, Hashable], _Slot[Built]] = {}
        self._lock = Lock()

    def get(self, scorer: Scorer, key: Hashable, build: Callable[[], Built]) -> Built:
        with self._lock:
            slot = self._slots.setdefault((id(scorer), key), _Slot(scorer))
            if len(self._slots) > _MOST_KEPT:
                del self._slots[next(iter(self._slots))]
        with slot.lock:
            if slot.built is None:
                slot.built = build()
            return slot.built


class lazy(Generic[Built]):
    """In Python 3.11, `functools.cached_property` holds one lock for all objects, so a slow one stalls every thread."""

    def __init__(self, work_out: Callable[[Any], Built]) -> None:
        self._work_out = work_out

    def __get__(self, instance: Any, owner: type | None = None) -> Built:
        if instance is None:  # as `help()` asks
            raise AttributeError(self._work_out.__name__)
        value = vars(instance)[self._work_out.__name__] = self._work_out(instance)
        return value
