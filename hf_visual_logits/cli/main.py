"""`hf-visual-logits`: parse the arguments, run a command, and turn a failure into one line."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from . import caption, compare, demo, evaluate, export, retell, scenes, shape, studio, tell, train
from .messages import one_line, print_any_character

_COMMANDS = {
    "demo": demo,
    "tell": tell,
    "retell": retell,
    "shape": shape,
    "export": export,
    "caption": caption,
    "scenes": scenes,
    "studio": studio,
    "train": train,
    "evaluate": evaluate,
    "compare": compare,
}


def main(argv: Sequence[str] | None = None) -> int:
    print_any_character()
    parser = argparse.ArgumentParser(prog="hf-visual-logits", description="Tell stories from photos.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        command.add_arguments(commands.add_parser(name, help=command.__doc__, description=command.__doc__))
    args = parser.parse_args(argv)
    try:
        return int(_COMMANDS[args.command].run(args) or 0)
    except (ValueError, OSError, ImportError) as error:
        print(f"hf-visual-logits: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("hf-visual-logits: interrupted", file=sys.stderr)
        return 130
