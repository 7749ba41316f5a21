"""Working on photos with several cores. Pillow lets other threads run while it decodes, resizes and encodes."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .images import Photo, load_photo

AnyPhoto = TypeVar("AnyPhoto", bound=Photo)
Result = TypeVar("Result")

_MOST_THREADS = 4  # Each may hold a photo at its full size.
GLIMPSE = 64, 64  # A JPEG is still read to its end, in half the time.


def side_by_side(work: Callable[[AnyPhoto], Result], photos: Sequence[AnyPhoto]) -> list[Result]:
    """The results in order, or the first error. An open file or image may be listed twice, so those take turns."""
    if len(photos) < 2 or not all(isinstance(photo, str | os.PathLike | bytes) for photo in photos):
        return list(map(work, photos))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, photos))


def check_readable(photos: Sequence[Photo]) -> None:
    """Raises what loading the first bad one would."""
    side_by_side(lambda photo: load_photo(photo, GLIMPSE).size, photos)
