"""Arguments and argument types that more than one command uses."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from ..formats.shards import Shard

if TYPE_CHECKING:
    from ..formats.outputs import Output


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def amount(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")
    return float(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to {2**32 - 1}, not {text!r}")
    return int(text)


def shard(text: str) -> Shard:
    try:
        return Shard.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def numbered_note(text: str) -> tuple[int, str]:
    number, equals, note = (part.strip() for part in text.partition("="))
    if not equals or not number.isdecimal() or int(number) < 1:
        raise argparse.ArgumentTypeError(
            f'expected a photo\'s number from 1 up and a text, as in 2="Leo", not {text!r}'
        )
    return int(number), note


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    meaning = "replace a file that is not this command's unedited output; an input or a photo is never replaced"
    parser.add_argument("--overwrite", action="store_true", help=meaning)


def output_of(args: argparse.Namespace, option: str) -> "Output | None":
    """The file that an option such as --html names."""
    from ..formats.outputs import Output

    path = getattr(args, option)
    return Output(path, f"{args.command} --{option}", args.overwrite) if path else None


def add_albums_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("many albums").add_argument
    add("--albums", type=Path, metavar="FILE", help="JSON Lines, VIST's story-in-sequence file or COCO's captions")
    add("--images", type=Path, metavar="FOLDER", help="where a VIST or COCO file's photos are")
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help="the stories file; a stopped job goes on from it, and --overwrite starts afresh",
    )
    add("--batch-size", type=count, default=1, metavar="N", help="albums told at once (default: 1)")
    add(
        "--shard",
        type=shard,
        metavar="I/N",
        help="do part I of N, counted from 1, into a file of its own beside --output",
    )


def wants_albums(args: argparse.Namespace) -> bool:
    """Whether the command was given an albums file, as opposed to photos. A mixture of the two is refused."""
    if bool(args.paths) == bool(args.albums):
        raise ValueError("give photos, a folder, or --albums FILE with --output FILE")
    if args.albums and not args.output:
        raise ValueError("--albums needs --output FILE")
    if args.paths and (args.output or args.images or args.shard):
        keep = "use --save or redirect" if "save" in args else "redirect"
        raise ValueError(
            f"--output, --images and --shard go with --albums; for photos or a folder, {keep} what is printed"
        )
    return bool(args.albums)
