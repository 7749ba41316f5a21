"""Write a page on which people judge two sets of stories blind, or tally their answers."""

import argparse
import json
from pathlib import Path

from ..formats.shards import systems_in
from .messages import print_table, say
from .options import add_overwrite, output_of, seed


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
    add_overwrite(parser)


def run(args: argparse.Namespace) -> None:
    if args.tally and not (args.stories or args.albums or args.html):
        _tally(args.tally, args.json)
    elif args.albums and args.html and not args.tally and len(systems_in(args.stories)) == (1 if args.turing else 2):
        _write_page(args)
    else:
        raise ValueError("give --albums, --html and two stories files (one with --turing), or --tally alone")


def _write_page(args: argparse.Namespace) -> None:
    from ..evaluation.scored_set import gather
    from ..formats.albums import read_albums
    from ..formats.outputs import check_outputs
    from ..formats.stories import human_stories, read_stories
    from ..report.judging import Side, digest_of, human_side, judging_page

    albums = read_albums(args.albums, args.images)
    output = output_of(args, "html")
    assert output
    systems = systems_in(args.stories)
    files = (file for system in systems for file in system.files)
    check_outputs([output], [args.albums, *files, *(photo for album in albums for photo in album.images)])
    shown = gather(systems, albums, references=False, photos=True)
    for note in shown.notes:
        say(f"Note: {note}.")
    sides = [
        Side(
            name=str(path),
            digest=digest_of({id: story.text.split() for id, story in read_stories(path, shards).items()}),
            stories={id: story.text for id, story in file.stories.items()},
        )
        for (path, shards), file in zip(systems, shown.files, strict=True)
    ]
    if args.turing:
        sides.append(human_side(human_stories(args.albums, shown.albums), sides[0], args.seed))
    paired = [album for album in shown.albums if album.id in sides[1].stories]
    fair = "a person's story of the very photos shown, and no placeholder such as [male] in either story"
    if not paired:
        raise ValueError(f"{args.albums}: no album has what a fair Turing test needs: {fair}")
    if left_out := len(shown.albums) - len(paired):
        say(f"Note: {left_out} of {len(shown.albums)} albums are left out. A fair pair needs {fair}.")
    output.write_page(judging_page(paired, (sides[0], sides[1]), turing=args.turing, seed=args.seed))
    say(f"{args.html} holds {len(paired)} albums. Send it to each judge, and tally the files that they save.")


def _tally(paths: list[Path], as_json: bool) -> None:
    from ..report.tally import OUTCOMES, tally

    result = tally(paths)
    for note in result["notes"]:
        say(f"Note: {note}.")
    if as_json:
        print(json.dumps(result, indent=2))
        return
    unfinished = f", and {result['unfinished']} who did not finish" if result["unfinished"] else ""
    print(f"{result['first']} against {result['second']}; judges: {result['judges']}{unfinished}")
    print("Each cell has the number of judgments, then their percent with its 95% interval.")
    cell = "{} = {:.1f} ({:.0f}, {:.0f})".format
    rows = [
        [
            "taken for human" if question == "human" else question,
            *(cell(row["counts"][outcome], row[outcome], *row["intervals"][outcome]) for outcome in OUTCOMES),
            str(row["judgments"]),
            str(row["albums"]),
        ]
        for question, row in result["questions"].items()
    ]
    print_table([["", *OUTCOMES, "judgments", "albums"], *rows])
