"""What is asked of each album."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..decoding.album import Notes

OnError = Callable[[int, Exception], Any]


@dataclass(frozen=True, eq=False)
class Request:
    images: Any
    instruction: str | None
    opening: str | None
    notes: Notes | None
    title: str | None
    index: int | None = None  # among several albums

    def blame(self, error: Exception, on_error: OnError | None) -> None:
        """An error in one of several albums says which, or goes to `on_error`."""
        if self.index is None:
            raise error
        if on_error:
            on_error(self.index, error)
            return
        # A program may catch FileNotFoundError, but a library's own error may not be made from a message alone.
        built_in = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
        kind = ValueError if isinstance(error, ValueError) else built_in
        raise kind(f"album {self.index} (counted from 0): {error}") from error


def requests_for(albums: Sequence[Any], **given: Any) -> list[Request]:
    """Each value is for all albums, or a list with one for each."""
    if isinstance(albums, str | os.PathLike):
        raise TypeError("tell_many takes a list of albums; for one album, use tell")
    albums = list(albums)
    each = {name: value if isinstance(value, list | tuple) else [value] * len(albums) for name, value in given.items()}
    for name, values in each.items():
        if len(values) != len(albums):
            raise ValueError(f"{name} has {len(values)} entries for {len(albums)} albums")
    return [Request(album, **{name: each[name][at] for name in each}, index=at) for at, album in enumerate(albums)]
