"""Write one literal sentence for each photo, such as for alt text."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from . import telling
from .messages import one_line, say
from .options import add_albums_arguments, add_overwrite, wants_albums

if TYPE_CHECKING:
    from ..photos.images import Photo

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
        from .tell_albums import run_job

        return run_job(args, lambda job: job.caption(telling.load_storyteller(args), batch_size=args.batch_size))

    from ..photos.folders import list_photos
    from ..photos.side_by_side import check_readable

    named = (photo for path in args.paths for photo in (list_photos(path) if path.is_dir() else [path]))
    photos = list(dict.fromkeys(named))
    check_readable([path for path in args.paths if not path.is_dir()])  # A mistyped name need not wait for the models.
    teller, done = telling.load_storyteller(args), 0
    from ..telling.job import captioned

    for at in range(0, len(photos), _PHOTOS_AT_A_TIME):
        images = dict(_readable(photos[at : at + _PHOTOS_AT_A_TIME]))
        for photo, story in zip(images, captioned(teller, [[image] for image in images.values()]), strict=True):
            line = story.text if photos == args.paths == [photo] else f"{photo}\t{story.text}"
            print(json.dumps(story.as_json(str(photo))) if args.json else line, flush=True)
            done += 1
    return int(done < len(photos))


def _readable(photos: list[Path]) -> Iterator[tuple[Path, "Photo"]]:
    from ..photos.images import load_photo

    for photo in photos:
        try:
            yield photo, load_photo(photo)
        except (OSError, ValueError) as error:
            say(f"Passed over {one_line(error)}")
