"""Write a saved story as a page, as Markdown or as a PDF photo book."""

import argparse
from pathlib import Path

from ..report.paper import PAGES
from .messages import say, say_unused
from .options import add_overwrite
from .shape import add_book_arguments, shaped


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
    add("--page", type=str.lower, choices=PAGES, help="a PDF's page size (default: square, 21 cm a side)")
    add("--bleed", type=float, metavar="MM", help="what a PDF prints beyond each edge; most printers ask for 3")
    add("--accept-changed-photos", action="store_true", help="print photos that have changed since the story was saved")
    add_overwrite(parser)
    add_book_arguments(parser)


def run(args: argparse.Namespace) -> None:
    paper = {name: value for name in ("page", "bleed") if (value := getattr(args, name)) is not None}
    if paper and args.output.suffix.lower() != ".pdf":
        raise ValueError(f"--{next(iter(paper))} is for a PDF, and would have no effect on {args.output}")

    from ..formats.story import Story
    from ..report.export import export
    from ..report.pages import has_pixels

    story = shaped(Story.load(args.story), args)
    allowed = {"overwrite": args.overwrite, "accept_changed_photos": args.accept_changed_photos}
    for remark in export(story, args.output, **allowed, **paper):
        say(remark)
    say_unused(story.unused_names)
    if not all(map(has_pixels, story.photos)):
        say(f"Note: {args.story} does not hold its photos, so only their sentences are shown.")
    if not story.finished:
        say("Note: this story is not whole. It was cut short by the token limit.")
    say(f"The story is in {args.output}.")
