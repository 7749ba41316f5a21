"""Write a saved story as a page, as Markdown or as a PDF photo book."""

import argparse
from pathlib import Path

from .messages import say
from .options import add_overwrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("story", type=Path, metavar="STORY.json", help="from tell --save")
    add(
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="its ending names the format, such as .html, .md or .pdf",
    )
    add("--title", metavar="TEXT", help="in place of the story's own")
    add("--accept-changed-photos", action="store_true", help="print photos that have changed since the story was saved")
    add_overwrite(parser)


def run(args: argparse.Namespace) -> None:
    from dataclasses import replace

    from ..formats.story import Story
    from ..report.export import export
    from ..report.pages import has_pixels

    story = Story.load(args.story)
    story = replace(story, title=args.title or story.title)
    export(story, args.output, overwrite=args.overwrite, accept_changed_photos=args.accept_changed_photos)
    if not all(map(has_pixels, story.photos)):
        say(f"Note: {args.story} does not hold its photos, so only their sentences are shown.")
    if not story.finished:
        say("Note: this story is not whole. It was cut short by the token limit.")
    say(f"The story is in {args.output}.")
