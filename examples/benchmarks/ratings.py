"""Pack stories for a blind rating of their sentences, beside photos or scenes, and tally the sheets that come back."""

import argparse
import csv
import string
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import mean, stdev
from typing import Any

from PIL import Image, ImageOps
from rating_panel import MARKS, Key, Rating
from tables import print_table

from hf_visual_logits.photos.images import load_photo
from hf_visual_logits.text.files import read_json, rows_by_id
from hf_visual_logits.text.written_forms import sentences_in_prose

BESIDE_PHOTOS = """\
stories.txt has each album's stories, and the image that is named after the album has its photos. Sentence 1 goes under
the photo on the left, and so on. Judge each story by itself, and fill in a copy of sheet.csv, named rater-NAME.csv.

marks    One word for each sentence, with spaces between them. good: the owner would leave it as it is. false: the
         photos contradict it. off: it is not about its own photo. odd: it is awkward or senseless. Plausible feelings
         and small unseen events are no error.
true     1 to 5. 5: it follows these photos in order and states nothing that they contradict. 3: it has the right
         topic, but is vague or has one plain error. 1: it is mostly wrong.
reads    1 to 5. 5: a natural, connected story. 3: flat or caption-like, or one odd sentence. 1: nonsense, broken or
         repetitive.
keep     1 if the album's owner would put it under the photos, changing at most a word or two. Otherwise 0.
"""
BESIDE_SCENES = """\
stories.txt has each album's scenes, which are all that is known of its photos, and its stories. Sentence 1 goes under
photo 1, and so on. Judge each story by itself, and fill in a copy of sheet.csv, named rater-NAME.csv.

marks    One word for each sentence, with spaces between them. good: the owner would leave it as it is. false: it states
         a setting, thing, relation or event that a photo could contradict and that no scene, occasion or instruction
         gives, or it changes who is who. off: it is not about its own scene. odd: it is awkward or senseless. Feelings,
         reasons and small unseen events are no error.
setting  1 if the story names a place or a kind of event that nothing gives. Otherwise 0.
"""
_NAMES = {"male": ["Sam", "Ben"], "female": ["Ada", "Mei"]}  # for VIST's placeholders
_CELL = 380


def pack(args: argparse.Namespace) -> None:
    albums = {id: row for id, (_, row) in list(rows_by_id(read_json(args.albums)).items())[slice(*args.only)]}
    has_photos = all("images" in row for row in albums.values())
    scales = ["true", "reads", "keep"] if has_photos else ["setting"]
    key = Key.load(args.key) if args.key.exists() else Key(scales, {}, {})
    if people := {id: told[0] for id, row in albums.items() if (told := row.get("sequence_references"))}:
        in_prose = {id: sentences_in_prose(story, _NAMES) for id, story in people.items()}
        key.systems.setdefault("a person", {}).update(in_prose)
    for path in args.stories:
        key.systems[path.stem] = {id: _sentences(row) for id, (_, row) in rows_by_id(read_json(path)).items()}

    args.folder.mkdir(parents=True)
    rated, letters, lines = key.ratings(), key.letters.setdefault(str(args.folder.resolve()), {}), []
    for id, album in albums.items():
        # A story that two systems tell is rated once, and one that has its marks is not rated again.
        told = {tuple(stories[id]) for stories in key.systems.values() if id in stories}
        if not (waiting := sorted(story for story in told if (id, story) not in rated)):
            continue
        lines += ["", f"== {id}"]
        if has_photos:
            photo_strip([args.albums.parent / image for image in album["images"]]).save(args.folder / f"{id}.png")
        else:
            lines += [f"{name}: {album[name]}" for name in ("occasion", "instruction") if album.get(name)]
            lines += [f"photo {number}: {scene}" for number, scene in enumerate(album["scenes"], 1)]
        Random(f"{args.folder.name} {id}").shuffle(waiting)
        for letter, story in zip(string.ascii_uppercase, waiting, strict=False):
            letters[f"{id} {letter}"] = list(story)
            lines += [f"-- {letter}", *(f"{number}. {sentence}" for number, sentence in enumerate(story, 1))]

    (args.folder / "README.txt").write_text(BESIDE_PHOTOS if has_photos else BESIDE_SCENES, "utf-8")
    (args.folder / "stories.txt").write_text("\n".join(lines[1:]) + "\n", "utf-8")
    with (args.folder / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["album", "letter", "marks", *scales], *(each.rsplit(" ", 1) for each in letters)])
    key.save(args.key)
    print(f"{len(letters)} stories are waiting in {args.folder}.")


def _sentences(row: dict[str, Any]) -> list[str]:
    """From a stories file, or from a row of the writer's corpus."""
    return [sentence if isinstance(sentence, str) else sentence["text"] for sentence in row["sentences"]]


def photo_strip(photos: list[Path]) -> Image.Image:
    strip = Image.new("RGB", (_CELL * len(photos), _CELL), "white")
    for index, photo in enumerate(photos):
        strip.paste(ImageOps.pad(load_photo(photo), (_CELL - 8, _CELL), color="white"), (_CELL * index, 0))
    return strip


def tally(args: argparse.Namespace) -> None:
    key = Key.load(args.key)
    if args.against and args.against not in key.systems:
        raise SystemExit(f"--against takes one of {', '.join(key.systems)}")
    marked = key.ratings()
    rated = {
        system: {id: marked[told] for id, story in stories.items() if (told := (id, tuple(story))) in marked}
        for system, stories in key.systems.items()
    }
    measures = {name: _measure(name) for name in (*MARKS, *key.scales)}

    def by_album(system: str, name: str) -> dict[str, float]:
        return {id: mean(map(measures[name], ratings)) for id, ratings in rated[system].items()}

    def cell(system: str, name: str) -> str:
        means, digits = by_album(system, name), ".2f" if name in ("true", "reads") else ".1f"
        if args.against in (None, system):
            return _with_error(list(means.values()), digits)
        others = by_album(args.against, name)
        differences = [means[id] - others[id] for id in means if id in others]
        return f"{mean(means.values()):{digits}} ({_with_error(differences, f'+{digits}')})"

    rows = (
        [system, str(len(albums)), *(cell(system, name) for name in measures)]
        for system, albums in rated.items()
        if albums
    )
    print_table(["system", "albums", *measures], rows)


def _measure(name: str) -> Callable[[Rating], float]:
    """Shares are in points."""
    if name in MARKS:
        return lambda rating: 100 * rating.marks.count(name) / len(rating.marks)
    return lambda rating: rating.scales[name] * (1 if name in ("true", "reads") else 100)


def _with_error(means: list[float], form: str) -> str:
    error = stdev(means) / len(means) ** 0.5 if len(means) > 1 else float("nan")  # Albums are the sample.
    return f"{mean(means):{form}} ± {error:{form.lstrip('+')}}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    packing, tallying = commands.add_parser("pack"), commands.add_parser("tally")
    packing.add_argument(
        "stories", nargs="+", type=Path, help="stories files; a person's story is added if there is one"
    )
    packing.add_argument("--albums", type=Path, required=True, help="JSON Lines with images, or else with scenes")
    packing.add_argument("--only", type=int, nargs=2, default=(0, None), metavar=("FROM", "TO"), help="a slice of them")
    packing.add_argument("--folder", type=Path, required=True, help="what the raters get, and where they answer")
    tallying.add_argument("--against", metavar="SYSTEM", help="give the others' paired differences from this one")
    for command, run in ((packing, pack), (tallying, tally)):
        command.add_argument("--key", type=Path, required=True, help="the panel's record; keep it from the raters")
        command.set_defaults(run=run)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
