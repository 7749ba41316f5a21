"""What is asked of each album."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..decoding.album import Notes


@dataclass(frozen=True, eq=False)
class Request:
    images: Any
    instruction: str | None
    opening: str | None
    notes: Notes | None
    title: str | None
    index: int | None = None  # among several albums

    @contextmanager
    def naming_its_album(self, on_error: Callable[[int, Exception], Any] | None) -> Iterator[None]:
        """An error in one of several albums says which, or goes to `on_error`."""
        try:
            yield
        except (OSError, ValueError, TypeError) as error:
            if self.index is None:
                raise
            if on_error is None:
                # The type stays, since a program may catch FileNotFoundError.
                kind = type(error) if isinstance(error, OSError | TypeError) else ValueError
                raise kind(f"album {self.index} (counted from 0): {error}") from error
            on_error(self.index, error)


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
