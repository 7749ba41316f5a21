"""From a folder of any size to the few photos whose story is told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from ..formats.story import Story
from ..photos.images import load_photo
from ..photos.library import Library, LibraryPhoto, Place, read_library
from ..photos.sharpness import sharpness
from ..photos.side_by_side import GLIMPSE, side_by_side
from ..scoring.scorer import PHOTOS_PER_PASS, Scorer, photo_embeddings
from ..scoring.selection import choose_varied, shows_people

_WORST_QUALITY = 0.01  # Even a chapter of blurred photos has one to give.


@dataclass(frozen=True)
class Picks:
    """`photos` are in the order of telling, and `names` and `notes` have an entry for each.

    So have `chapters`, `dates` and `places`, unless they are empty.
    """

    photos: tuple[Path, ...]
    names: tuple[str, ...]  # with their subfolders, such as "day1/pier.jpg"
    chapters: tuple[str, ...]
    notes: tuple[str | None, ...]  # the owner's descriptions
    out_of: int  # how many photos could be read
    broken: dict[Path, str]  # why each of the others could not, in words that name it
    remarks: tuple[str, ...]  # what the owner should know about what is left out and about the order
    left_out: dict[Path, str]  # every picture in the folders that was not looked at, and why
    dates: tuple[str | None, ...] = ()
    places: tuple[str | None, ...] = ()

    def in_chapters(self, story: Story) -> Story:
        """The story of these photos, with their chapters, dates and places."""
        return replace(story, chapters=self.chapters, dates=self.dates, places=self.places)


def pick_photos(
    photos_or_folder: Place | Sequence[Place] | Library,
    scorer: Scorer | None,
    count: int | None,
    *,
    by_time: bool = False,
    on_progress: Callable[[int, int], object] | None = None,
) -> Picks:
    """Up to `count` varied photos, spread over the subfolders or days. Sharp ones and people are preferred.

    Args:
        scorer: Not needed if there are no more photos than `count`, since all are then taken.
        count: None takes every photo that can be read.
        by_time: Order the photos by the time taken, not by name. A `Library` is already in order.
        on_progress: Called with how many photos have been looked at, and how many there are.
    """
    if count is not None and count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    library = photos_or_folder if isinstance(photos_or_folder, Library) else read_library(photos_or_folder, by_time)
    must_choose = count is not None and len(library.photos) > count
    if must_choose and scorer is None:
        raise ValueError(f"picking {count} of {len(library.photos)} photos needs a scorer")

    survey = _Survey(scorer if must_choose else None)
    for at in range(0, len(library.photos), PHOTOS_PER_PASS):
        survey.look_at(library.photos[at : at + PHOTOS_PER_PASS])
        if on_progress:
            on_progress(min(at + PHOTOS_PER_PASS, len(library.photos)), len(library.photos))
    if not survey.readable:
        first = next(iter(survey.broken.values()))
        raise ValueError(first if len(survey.broken) == 1 else f"none of these photos can be read, such as {first}")

    picked = survey.best(count or len(survey.readable))
    chapters = tuple(photo.chapter for photo in picked)
    dates, places = tuple(photo.date for photo in picked), tuple(photo.place for photo in picked)
    return Picks(
        photos=tuple(photo.path for photo in picked),
        names=tuple(photo.name for photo in picked),
        chapters=chapters if library.has_chapters and len(set(chapters)) > 1 else (),
        notes=tuple(photo.note for photo in picked),
        out_of=len(survey.readable),
        broken=survey.broken,
        remarks=library.remarks,
        left_out=library.left_out,
        dates=dates if any(dates) else (),
        places=places if any(places) else (),
    )


class _Survey:
    """What is kept of each photo once its pixels are dropped. Without a scorer, only whether it can be read."""

    def __init__(self, scorer: Scorer | None) -> None:
        self.readable: list[LibraryPhoto] = []
        self.broken: dict[Path, str] = {}
        self._scorer = scorer
        self._embeddings: list[Tensor] = []
        self._sharpness: list[float] = []

    def look_at(self, photos: Sequence[LibraryPhoto]) -> None:
        images = side_by_side(self._opened, [photo.path for photo in photos])
        for photo, image in zip(photos, images, strict=True):
            if isinstance(image, str):
                self.broken[photo.path] = image
            else:
                self.readable.append(photo)
        if self._scorer is not None and (whole := [image for image in images if isinstance(image, Image.Image)]):
            self._embeddings.append(photo_embeddings(self._scorer, whole))
            self._sharpness += map(sharpness, whole)

    def _opened(self, path: Path) -> Image.Image | str:
        """The photo, or why it cannot be read."""
        try:
            return load_photo(path, GLIMPSE if self._scorer is None else None)
        except OSError as error:
            return f"{path}: {error.strerror}"
        except ValueError as error:
            return str(error)

    def best(self, count: int) -> list[LibraryPhoto]:
        if self._scorer is None or len(self.readable) <= count:
            return self.readable
        embeddings = torch.cat(self._embeddings)
        is_dear = torch.tensor([photo.favourite or bool(photo.note) for photo in self.readable])
        # A photo of people counts double, and so does one that its owner has described or starred.
        interest = (1 + shows_people(self._scorer, embeddings)) * (1 + is_dear)
        quality = torch.tensor(self._sharpness).clamp(min=_WORST_QUALITY) * interest
        chosen = choose_varied(embeddings, count, quality, [photo.chapter for photo in self.readable])
        return [self.readable[index] for index in chosen]
