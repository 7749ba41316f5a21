"""Pack stories for a blind rating by people or by models, and tally the sheets that come back."""

import argparse
import csv
import json
import string
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from statistics import mean, stdev

from PIL import Image, ImageOps
from tables import print_table

from hf_visual_logits.data.albums import Album, read_albums
from hf_visual_logits.data.photos import load_photo
from hf_visual_logits.data.stories import match_stories
from hf_visual_logits.data.text_files import read_json
from hf_visual_logits.data.written_forms import is_vist_form, sentences_in_prose

SCALES = """\
Look at each album's photos, from left to right, in the image that is named after it. Then fill in its rows in a copy
of sheet.csv. Judge each story by itself.

true   1 to 5. 5: it follows these photos in order and states nothing that they contradict. 3: it has the right topic,
       but is vague or has one plain error. 1: it is mostly wrong. Plausible feelings and small unseen events are no
       error.
reads  1 to 5. 5: a natural, connected story. 3: flat or caption-like, or one odd sentence. 1: nonsense, broken or
       repetitive.
keep   1 if the album's owner would put it under the photos, changing at most a word or two. Otherwise 0.
cause  Where keep is 0, the main reason: wrong, vague, odd, repetitive or flat.
"""
COLUMNS = ("album", "letter", "story", "true", "reads", "keep", "cause")
_NAMES = {"male": ["Sam", "Ben"], "female": ["Ada", "Mei"]}  # for VIST's placeholders
_CELL = 380


def pack(args: argparse.Namespace) -> None:
    albums = read_albums(args.albums)[slice(*args.only)]
    rows = {str(row["id"]): row for _, row in read_json(args.albums)}
    # Where a row has them, these are the stories for exactly its photos, each as its sentences.
    own = {id: [" ".join(story) for story in row.get("sequence_references", [])] for id, row in rows.items()}
    people = {album.id: (own[album.id] or album.references)[0] for album in albums}
    systems = {"a person": people}
    for path in args.stories:
        systems[path.stem] = {id: story.text for id, story in match_stories(path, albums).stories.items()}

    args.folder.mkdir(parents=True)
    (args.folder / "README.txt").write_text(SCALES, "utf-8")
    key: dict[str, list[str]] = {}
    with (args.folder / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(COLUMNS)
        for album in albums:
            photo_strip(album).save(args.folder / f"{album.id}.png")
            told = defaultdict(list)  # A story that two systems tell is rated once.
            for name, stories in systems.items():
                if text := stories.get(album.id):
                    told[sentences_in_prose([text], _NAMES)[0] if is_vist_form(text) else text].append(name)
            shuffled = Random(f"{args.folder.name} {album.id}").sample(list(told), len(told))
            for letter, text in zip(string.ascii_uppercase, shuffled, strict=False):
                sheet.writerow([album.id, letter, text, "", "", "", ""])
                key[f"{album.id} {letter}"] = told[text]
    args.key.write_text(json.dumps(key), "utf-8")


def photo_strip(album: Album) -> Image.Image:
    strip = Image.new("RGB", (_CELL * len(album.images), _CELL), "white")
    for index, photo in enumerate(album.images):
        strip.paste(ImageOps.pad(load_photo(photo), (_CELL - 8, _CELL), color="white"), (_CELL * index, 0))
    return strip


def tally(args: argparse.Namespace) -> None:
    key = json.loads(args.key.read_text("utf-8"))
    rated: dict[str, dict[str, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for path in args.sheets:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for line, row in enumerate(csv.DictReader(file), 2):
                if not ({row["true"], row["reads"]} <= set("12345") and row["keep"] in ("0", "1")):
                    raise SystemExit(f"{path}, line {line}: true and reads are 1 to 5, and keep is 0 or 1")
                for system in key[f"{row['album']} {row['letter']}"]:
                    rated[system][row["album"]].append(row)

    if args.against and args.against not in rated:
        raise SystemExit(f"--against takes one of {', '.join(rated)}")
    table = []
    for system, albums in sorted(rated.items()):
        cells = []
        for scale, form in (("true", ".2f"), ("reads", ".2f"), ("keep", ".0%")):
            means = _by_album(albums, scale)
            if args.against and system != args.against:
                others = _by_album(rated[args.against], scale)
                cells.append(_with_error([means[id] - others[id] for id in means if id in others], f"+{form}"))
            else:
                cells.append(_with_error(list(means.values()), form))
        causes = Counter(row["cause"] for rows in albums.values() for row in rows if row["keep"] == "0")
        table.append([system, str(len(albums)), *cells, ", ".join(f"{c} {n}" for c, n in causes.most_common())])
    print_table(["system", "albums", "true", "reads", "keep", "why not kept"], table)


def _by_album(albums: dict[str, list[dict[str, str]]], scale: str) -> dict[str, float]:
    return {id: mean(int(row[scale]) for row in rows) for id, rows in albums.items()}


def _with_error(means: list[float], form: str) -> str:
    error = stdev(means) / len(means) ** 0.5 if len(means) > 1 else float("nan")  # Albums are the sample.
    return f"{mean(means):{form}} ± {error:{form.lstrip('+')}}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    packing, tallying = commands.add_parser("pack"), commands.add_parser("tally")
    packing.add_argument("stories", nargs="+", type=Path, help="stories files; a person's story is always added")
    packing.add_argument("--albums", type=Path, required=True)
    packing.add_argument("--only", type=int, nargs=2, default=(0, None), metavar=("FROM", "TO"), help="a slice of them")
    packing.add_argument("--folder", type=Path, required=True, help="what the raters get")
    tallying.add_argument("sheets", nargs="+", type=Path, help="the filled-in copies of sheet.csv")
    tallying.add_argument("--against", metavar="SYSTEM", help="give the others as paired differences from this one")
    for command, run in ((packing, pack), (tallying, tally)):
        command.add_argument("--key", type=Path, required=True, help="which letter is which; keep it from the raters")
        command.set_defaults(run=run)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
