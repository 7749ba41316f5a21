"""Tell the story of some photos, of a folder, or of each album in a file."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from . import telling
from .messages import one_line, say
from .options import count
from .streaming import StoryPrinter

if TYPE_CHECKING:
    from ..scoring.scorer import Scorer
    from ..telling.story import Story

_PHOTOS_FROM_A_FOLDER = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PHOTO|FOLDER")
    how_many = parser.add_mutually_exclusive_group().add_argument
    how_many(
        "--photos",
        type=count,
        metavar="N",
        help=f"pick N varied photos (default for a folder: {_PHOTOS_FROM_A_FOLDER})",
    )
    how_many("--all", action="store_true", help="take every photo of the folder")
    parser.add_argument("--by-time", action="store_true", help="order the photos by the time taken, not by name")

    add = parser.add_argument_group("many albums").add_argument
    add("--albums", type=Path, metavar="FILE", help="JSON Lines, or VIST's story-in-sequence file")
    add("--images", type=Path, metavar="FOLDER", help="where a VIST file's photos are")
    add("--output", type=Path, metavar="FILE", help="the stories file; a stopped job goes on from it")
    add("--overwrite", action="store_true", help="start the stories file afresh")
    add("--batch-size", type=count, default=1, metavar="N", help="albums told at once (default: 1)")
    telling.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if bool(args.paths) == bool(args.albums):
        raise ValueError("give photos, a folder, or --albums FILE with --output FILE")
    if args.albums:
        from .tell_albums import tell_albums

        return tell_albums(args)
    if args.output or args.images:
        raise ValueError("--output and --images go with --albums; for one story, redirect what is printed")

    from ..data.story_log import check_outputs

    photos, most = _photos(args)
    check_outputs([args.html], photos)
    if len(photos) > most:
        photos = _readable(photos)
    else:
        _check(photos)
    teller = telling.Teller(args)
    if len(photos) > most:
        photos = _pick(photos, most, teller.storyteller.scorer)

    printer = StoryPrinter()
    story = teller.tell(photos, on_text=printer.update if sys.stdout.isatty() and not args.json else None)
    title = photos[0].absolute().parent.name if len(args.paths) == 1 and args.paths[0].is_dir() else "A photo story"
    if args.json:
        print(json.dumps(teller.row(title, story)))
    else:
        printer.finish(story.text)
    wrap_up(story, title, args.html)
    return 0


def wrap_up(story: "Story", title: str, html: Path | None) -> None:
    if not story.finished:
        say("This story is not whole: it was cut short by the token limit.")
    if html:
        from ..report.storyboard import storyboard_page

        html.write_text(storyboard_page({title: story}), "utf-8")
        say(f"The storyboard is in {html}.")


def _photos(args: argparse.Namespace) -> tuple[list[Path], int]:
    """All photos that were named, and how many of them to tell."""
    from ..data.folders import by_time_taken, list_photos

    photos = [photo for path in args.paths for photo in (list_photos(path) if path.is_dir() else [path])]
    has_folder = any(path.is_dir() for path in args.paths)
    most = args.photos or (_PHOTOS_FROM_A_FOLDER if has_folder and not args.all else len(photos))
    return by_time_taken(photos) if args.by_time else photos, most


def _check(photos: list[Path]) -> None:
    from ..data.photos import load_photo

    for photo in photos:
        load_photo(photo)


def _readable(photos: list[Path]) -> list[Path]:
    """Where there are photos to spare, a broken one is named and passed over."""
    readable = []
    for photo in photos:
        try:
            _check([photo])
            readable.append(photo)
        except (OSError, ValueError) as error:
            say(f"Passed over {one_line(error)}")
    if not readable:
        raise ValueError("none of these photos can be read")
    return readable


def _pick(photos: list[Path], most: int, scorer: "Scorer") -> list[Path]:
    import torch
    from tqdm.auto import tqdm

    from ..scoring.scorer import photo_embeddings
    from ..scoring.selection import choose_varied

    looked_at = tqdm(photos, desc="Looking at the photos", unit="photo", disable=None)
    embeddings = torch.cat([photo_embeddings(scorer, [photo]) for photo in looked_at])
    picked = [photos[index] for index in choose_varied(embeddings, most)]
    say(f"Picked {len(picked)} of {len(photos)} photos: {', '.join(photo.name for photo in picked)}")
    return picked
