"""Chapters, kept as a name for each photo. A chapter is a run of photos with one name."""

from collections.abc import Sequence
from itertools import count, groupby

Chapters = tuple[str, ...]


def runs(chapters: Sequence[str]) -> list[range]:
    """The photos of each chapter."""
    found = (list(photos) for _, photos in groupby(range(len(chapters)), chapters.__getitem__))
    return [range(photos[0], photos[-1] + 1) for photos in found]


def split(chapters: Chapters, photo: int, name: str | None) -> Chapters:
    """The first split of a story names both parts."""
    whole = _run_of(chapters, photo)
    if photo == whole.start:
        raise ValueError("a chapter already begins at that photo")
    if not any(chapters):
        chapters = (_unused_name(1, [_tidy(name or "")]),) * len(chapters)
    name = _tidy(name or "") or _unused_name(runs(chapters).index(whole) + 2, chapters)
    return _named(chapters, range(photo, whole.stop), name)


def renamed(chapters: Chapters, photo: int, name: str) -> Chapters:
    return _named(chapters, _run_of(chapters, photo), _tidy(name))


def joined(chapters: Chapters, photo: int) -> Chapters:
    """The earlier chapter's name stays. With one chapter left, the story has none."""
    later = _run_of(chapters, photo)
    if not later.start:
        raise ValueError("the first chapter has none before it to join")
    chapters = _with(chapters, later, chapters[later.start - 1])
    return chapters if len(set(chapters)) > 1 else ()


def _run_of(chapters: Chapters, photo: int) -> range:
    return next(run for run in runs(chapters) if photo in run)


def _named(chapters: Chapters, photos: range, name: str) -> Chapters:
    if name in (*chapters[: photos.start][-1:], *chapters[photos.stop :][:1]):
        raise ValueError(f'the chapter beside it is also called "{name}"; choose another name, or join the two')
    return _with(chapters, photos, name)


def _with(chapters: Chapters, photos: range, name: str) -> Chapters:
    return (*chapters[: photos.start], *[name] * len(photos), *chapters[photos.stop :])


def _unused_name(first: int, taken: Sequence[str]) -> str:
    return next(name for number in count(first) if (name := f"Chapter {number}") not in taken)


def _tidy(name: str) -> str:
    return " ".join(name.split())
