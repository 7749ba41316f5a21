"""A property that is worked out once for each object."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """In Python 3.11, `functools.cached_property` holds one lock for all objects, so a slow one stalls every thread."""

    def __init__(self, work_out: Callable[[Any], Value]) -> None:
        self._work_out = work_out

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:  # as `help()` asks
            raise AttributeError(self._work_out.__name__)
        value = vars(instance)[self._work_out.__name__] = self._work_out(instance)
        return value
