"""Tell the story of some photos, of a folder, or of each album in a file."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from . import telling
from .messages import StoryPrinter, say, say_unused
from .options import add_albums_arguments, count, numbered_note, output_of, wants_albums
from .shape import add_book_arguments, check_photo, shaped

if TYPE_CHECKING:
    from ..formats.outputs import Output
    from ..formats.story import Story
    from ..photos.library import Library
    from ..scoring.scorer import Scorer
    from ..telling.picking import Picks

_PHOTOS_FROM_A_FOLDER = 8
_NOT_FOR_ALBUMS = {
    "photos": "an albums file is told as it stands",
    "by_time": "an albums file is told as it stands",
    "note": 'give each album its "notes" in the albums file',
    "title": 'give each album its "title" in the albums file',
    "cover": "an albums file is told as it stands",
    "save": "the albums' stories go to --output",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PHOTO|FOLDER")
    how_many = parser.add_mutually_exclusive_group().add_argument
    how_many("--photos", type=count, metavar="N", help=f"pick N photos (default for a folder: {_PHOTOS_FROM_A_FOLDER})")
    how_many("--all", action="store_true", help="take every photo of the folder and its subfolders")
    add("--by-time", action="store_true", help="order the photos by the time taken, not by name")
    add(
        "--note",
        type=numbered_note,
        action="append",
        default=[],
        metavar="N=TEXT",
        help="what the story's Nth photo shows, in your words; photos count from 1",
    )
    add("--save", type=Path, metavar="STORY.json", help="keep the story, for retell and export")
    add_book_arguments(parser)
    add_albums_arguments(parser)
    telling.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not wants_albums(args):
        _tell_one(args)
        return 0
    for name, advice in _NOT_FOR_ALBUMS.items():
        if getattr(args, name):
            raise ValueError(f"--{name.replace('_', '-')} is for one story; {advice}")
    from .tell_albums import run_job

    options = telling.story_options(args)
    return run_job(args, lambda job: job.tell(telling.load_storyteller(args), batch_size=args.batch_size, **options))


def _tell_one(args: argparse.Namespace) -> None:
    from ..formats.outputs import check_outputs
    from ..photos.library import read_library
    from ..photos.side_by_side import check_readable

    is_kept = bool(args.save or args.json)  # It then holds its hidden places, which `shape` can show again.
    library = read_library(args.paths, args.by_time, find_towns=is_kept or args.places is not False)
    paths = [photo.path for photo in library.photos]
    has_folder = any(path.is_dir() for path in args.paths)
    most = min(len(paths), args.photos or (_PHOTOS_FROM_A_FOLDER if has_folder and not args.all else len(paths)))
    page, saved = output_of(args, "html"), output_of(args, "save")
    check_outputs([page, saved], [*paths, *telling.model_inputs(args)])
    _check_numbers(args, most)
    if most == len(paths):  # With no photo to spare, a broken one is an error, and one that needs no model.
        check_readable(paths)

    options, teller = telling.story_options(args), telling.load_storyteller(args)
    picks = _pick(library, teller.scorer, most)
    _check_numbers(args, len(picks.photos))
    given = dict(args.note)
    notes = [given.get(number, note) or None for number, note in enumerate(picks.notes, 1)]
    printer = StoryPrinter()
    on_text = printer.update if sys.stdout.isatty() and not args.json else None
    # The writer is not told what is to be hidden, or its sentences would give it away.
    options |= {name: getattr(picks, name) for name in ("dates", "places") if getattr(args, name) is not False}
    story = picks.in_chapters(telling.tell(teller, picks.photos, on_text, notes=notes, title=args.title, **options))

    name = args.paths[0].resolve().name if has_folder and len(args.paths) == 1 else ""
    story = shaped(_named(story, name), args)
    try:
        if args.json:
            print(json.dumps(story.as_json(story.id or story.title)))
        else:
            printer.finish(story.text)
    finally:  # A closed pipe must not cost the files, nor a full disk the printed story.
        if saved:
            story.write(saved)
            say(f"The story is saved in {args.save}.")
        wrap_up(story, story.title, page)


def wrap_up(story: "Story", title: str, page: "Output | None") -> None:
    if not story.finished:
        say("This story is not whole: it was cut short by the token limit.")
    say_unused(story.unused_names)
    if page:
        from ..report.storyboard import storyboard_page

        page.write_page(storyboard_page({title: story}))
        say(f"The storyboard is in {page.path}.")


def _check_numbers(args: argparse.Namespace, photos: int) -> None:
    check_photo("cover", args.cover or 0, photos)
    numbers = [number for number, _ in args.note]
    for number in numbers:
        check_photo("note", number, photos)
        if numbers.count(number) > 1:
            raise ValueError(f"--note {number} is given twice")


def _pick(library: "Library", scorer: "Scorer", most: int) -> "Picks":
    from tqdm.auto import tqdm

    from ..telling.picking import pick_photos

    total = len(library.photos)
    with tqdm(total=total, desc="Looking at the photos", unit="photo", disable=most == total or None) as bar:
        picks = pick_photos(library, scorer, most, on_progress=lambda seen, _: bar.update(seen - bar.n))
    for reason in picks.broken.values():
        say(f"Passed over {reason}")
    if most < total:
        say(f"Picked {len(picks.photos)} of {picks.out_of} photos: {', '.join(picks.names)}")
    for remark in picks.remarks:
        say(remark)
    return picks


def _named(story: "Story", folder: str) -> "Story":
    """The folder's name is the story's id in a stories file, and its title where it has no better one."""
    from ..formats.story import UNTITLED

    return replace(story, id=folder or UNTITLED, title=folder if folder and story.title == UNTITLED else story.title)
