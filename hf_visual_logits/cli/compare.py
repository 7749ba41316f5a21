"""Write a page on which people judge two sets of stories blind, or tally their answers."""

import argparse
import json
from pathlib import Path
from random import Random

from .messages import print_table, say
from .options import seed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("stories", nargs="*", type=Path, metavar="STORIES", help="two stories files, or one with --turing")
    add("--albums", type=Path, metavar="FILE")
    add("--images", type=Path, metavar="FOLDER", help="where a VIST file's photos are")
    add("--html", type=Path, metavar="FILE", help="the page to write")
    add("--turing", action="store_true", help="pair each story with a human one, and ask which a person wrote")
    add("--seed", type=seed, default=0, metavar="N", help="for the order of the two stories (default: 0)")
    add("--tally", nargs="+", type=Path, metavar="ANSWERS", help="the files that the judges saved")
    add("--json", action="store_true", help="print the tally as JSON")


def run(args: argparse.Namespace) -> None:
    if args.tally and not (args.stories or args.albums or args.html):
        _tally(args.tally, args.json)
    elif args.albums and args.html and not args.tally and len(args.stories) == (1 if args.turing else 2):
        _write_page(args)
    else:
        raise ValueError("give --albums, --html and two stories files (one with --turing), or --tally alone")


def _write_page(args: argparse.Namespace) -> None:
    from ..data.albums import read_albums
    from ..data.story_log import check_outputs
    from ..evaluation.scored_set import gather
    from ..report.judging import judging_page

    albums = read_albums(args.albums, args.images)
    check_outputs([args.html], [args.albums, *args.stories, *(photo for album in albums for photo in album.images)])
    shown = gather(args.stories, albums, references=args.turing, photos=True)
    for note in shown.notes:
        say(f"Note: {note}.")
    columns = [[file.stories[album.id].text for album in shown.albums] for file in shown.files]
    if args.turing:
        random = Random(args.seed)
        columns.append([random.choice(album.references) for album in shown.albums])
    sources = (str(args.stories[0]), "human" if args.turing else str(args.stories[1]))
    pairs = list(zip(columns[0], columns[1], strict=True))
    args.html.write_text(judging_page(shown.albums, pairs, sources, turing=args.turing, seed=args.seed), "utf-8")
    say(f"{args.html} holds {len(pairs)} albums. Send it to each judge, and tally the files that they save.")


def _tally(paths: list[Path], as_json: bool) -> None:
    from ..report.tally import OUTCOMES, tally

    result = tally(paths)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    print(f"{result['first']} against {result['second']}; judges: {result['judges']}; percent, with 95% intervals")
    rows = [
        [
            "taken for human" if question == "human" else question,
            *("{:.1f} ({:.0f}, {:.0f})".format(row[outcome], *row["intervals"][outcome]) for outcome in OUTCOMES),
            str(row["judgments"]),
        ]
        for question, row in result["questions"].items()
    ]
    print_table([["", *OUTCOMES, "judgments"], *rows])
