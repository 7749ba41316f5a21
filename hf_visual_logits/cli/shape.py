"""Show or change a saved story's title, cover, chapters, dates and places."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .messages import print_table, say
from .options import count, numbered_note

if TYPE_CHECKING:
    from ..formats.story import Story


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("story", type=Path, metavar="STORY.json", help="from tell --save")
    add_book_arguments(parser)
    add = parser.add_argument_group(
        "chapters", "N is a photo, counted from 1. They apply in the order given."
    ).add_argument
    for option, kind, metavar, meaning in (
        ("split", _photo_and_name, "N[=NAME]", "begin a new chapter at photo N"),
        ("rename", numbered_note, "N=NAME", "name the chapter that photo N is in"),
        ("join", lambda text: (count(text),), "N", "join photo N's chapter to the one before"),
    ):
        add(f"--{option}", type=_as(option, kind), action="append", dest="edits", metavar=metavar, help=meaning)


def add_book_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the book").add_argument
    add("--title", metavar="TEXT", help="in place of the story's own")
    add("--cover", type=count, metavar="N", help="the story's Nth photo, counted from 1")
    add("--dates", action=argparse.BooleanOptionalAction, help="show or hide the photos' dates")
    add("--places", action=argparse.BooleanOptionalAction, help="show or hide the towns where they were taken")


def run(args: argparse.Namespace) -> None:
    from ..formats.outputs import Output
    from ..formats.story import Story

    saved = Story.load(args.story, missing_ok=True)
    story = shaped(saved, args)
    for option, number, *name in args.edits or ():
        check_photo(option, number, len(story.photos))
        try:
            story = getattr(story, f"{option}_chapter")(number - 1, *name)
        except ValueError as error:
            raise ValueError(f"--{option} {number}: {error}") from error
    if story is not saved:
        story.write(Output(args.story, "shape"))
        say(f"Saved in {args.story}.")
    _print_outline(story)


def shaped(story: "Story", args: argparse.Namespace) -> "Story":
    """With the options of `add_book_arguments`."""
    if args.title:
        story = story.with_title(args.title)
    if args.cover:
        check_photo("cover", args.cover, len(story.photos))
        story = story.with_cover(args.cover - 1)
    if args.dates is not None:
        story = replace(story, show_dates=args.dates)
    return story if args.places is None else replace(story, show_places=args.places)


def check_photo(option: str, number: int, photos: int) -> None:
    if number > photos:
        raise ValueError(f"--{option} {number}: the story has only {photos} photo{'s' * (photos > 1)}")


def _print_outline(story: "Story") -> None:
    from ..report.book import book_of

    book = book_of(story)
    rows = [[f"cover {story.cover + 1}" if story.cover is not None else "", book.title, book.subtitle]]
    for chapter in book.chapters:
        numbers = dict.fromkeys(str(chapter.entries[end].number) for end in (0, -1))
        rows.append([f"photo{'s' * (len(numbers) > 1)} {'-'.join(numbers)}", chapter.name, chapter.subtitle])
    print_table(rows)


def _photo_and_name(text: str) -> tuple[int, str]:
    return numbered_note(text) if "=" in text else (count(text), "")


def _as(option: str, kind: Callable[[str], tuple[object, ...]]) -> Callable[[str], tuple[object, ...]]:
    return lambda text: (option, *kind(text))
