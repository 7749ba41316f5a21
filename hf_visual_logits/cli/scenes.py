"""Print what is seen in each photo. No language model is loaded."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ..models.defaults import DEFAULT_SCORER
from .messages import quieten_libraries, say
from .telling import add_seeing_arguments, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PHOTO|FOLDER")
    parser.add_argument("--by-time", action="store_true", help="order the photos by the time taken, not by name")
    parser.add_argument("--json", action="store_true", help="print one object, with each scene's parts too")
    add_seeing_arguments(parser.add_argument_group("models").add_argument)


def run(args: argparse.Namespace) -> int:
    quieten_libraries()
    from ..photos.library import read_library
    from ..scoring.album import Reading, read_photos
    from ..scoring.captioner import as_captioner
    from ..scoring.scorer import load_scorer
    from ..telling.picking import pick_photos

    Reading.of(reading := given_settings(args)).check_word_lists()
    picks = pick_photos(read_library(args.paths, args.by_time, find_towns=False), None, None)
    for remark in (*(f"Passed over {reason}" for reason in picks.broken.values()), *picks.remarks):
        say(remark)
    placing = {"device": args.device, "dtype": args.dtype}
    scorer = load_scorer(args.scorer or DEFAULT_SCORER, **placing)
    captioner = args.captioner and as_captioner(args.captioner, **placing)
    album = read_photos(picks.photos, scorer=scorer, notes=picks.notes, captioner=captioner, **reading)

    if args.json:
        seen = {"photos": list(map(str, album.photos)), "scenes": list(map(str, album.scenes))}
        print(json.dumps({**seen, "occasion": album.occasion, "parts": list(map(asdict, album.scenes))}))
    else:
        for name, scene in zip(picks.names, album.scenes, strict=True):
            print(f"{name}\t{scene}")
        if album.occasion:
            say(f"The occasion is {album.occasion}.")
    return int(bool(picks.broken))
