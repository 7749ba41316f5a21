"""Write one literal sentence for each photo, such as for alt text."""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from . import telling
from .messages import one_line, say
from .options import add_albums_arguments, add_overwrite, wants_albums

if TYPE_CHECKING:
    from ..data.albums import Album
    from ..data.photos import Photo
    from ..telling.story import Story

_PHOTOS_AT_A_TIME = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PHOTO|FOLDER")
    parser.add_argument("--json", action="store_true", help="print a row of a stories file for each photo or album")
    add_overwrite(parser)
    add_albums_arguments(parser)
    telling.add_model_arguments(parser)
    parser.set_defaults(html=None)


def run(args: argparse.Namespace) -> int:
    if wants_albums(args):
        from .tell_albums import tell_albums

        return tell_albums(args, _CaptionWriter)

    from ..data.folders import list_photos
    from ..data.photos import load_photo

    named = (photo for path in args.paths for photo in (list_photos(path) if path.is_dir() else [path]))
    photos = list(dict.fromkeys(named))
    for path in args.paths:
        if not path.is_dir():  # A mistyped name should not have to wait for the models.
            load_photo(path)
    writer, captioned = _CaptionWriter(args), 0
    for at in range(0, len(photos), _PHOTOS_AT_A_TIME):
        images = dict(_readable(photos[at : at + _PHOTOS_AT_A_TIME]))
        for photo, story in zip(images, writer.caption([[image] for image in images.values()]), strict=True):
            line = story.text if photos == args.paths == [photo] else f"{photo}\t{story.text}"
            print(json.dumps(story.as_json(str(photo))) if args.json else line, flush=True)
            captioned += 1
    return int(captioned < len(photos))


def _readable(photos: list[Path]) -> Iterator[tuple[Path, "Photo"]]:
    from ..data.photos import load_photo

    for photo in photos:
        try:
            yield photo, load_photo(photo)
        except (OSError, ValueError) as error:
            say(f"Passed over {one_line(error)}")


class _CaptionWriter:
    """An album's captions are kept as its story, a sentence for each photo, so that `evaluate` can score them."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._storyteller = telling.load_storyteller(args)
        self.made_with = {**self._storyteller.made_with(), "task": "caption"}

    def caption(self, albums: Sequence[Sequence["Photo"]]) -> list["Story"]:
        from ..telling.story import Sentence, Story

        texts = iter(self._storyteller.caption([photo for album in albums for photo in album]) if albums else [])
        stories = []
        for album in albums:
            sentences = tuple(Sentence(next(texts), index, photo) for index, photo in enumerate(album))
            text = " ".join(sentence.text for sentence in sentences)
            stories.append(Story(text, sentences, True, tuple(album), self.made_with))
        return stories

    def tell_many(self, albums: list["Album"]) -> list["Story"]:
        return self.caption([album.images for album in albums])
