"""Every command and public call, on a small input and a large one. Run it with nothing else running."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from first_run import IMPORTS, python_seconds
from PIL import ExifTags, Image, ImageChops
from speed import timed
from tables import print_setup, print_table

from hf_visual_logits import Story, Storyteller, VisualPlanner, read_photos
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import AlbumRow, read_albums
from hf_visual_logits.formats.story import Sentence

PIXELS = (4000, 3000)
CORPUS = Path(__file__).parents[1] / "writer/stories/second.jsonl"
COMMANDS = {
    "`--help`": "--help",
    "`scenes`": "scenes photos",
    "`caption`": "caption photos",
    "`tell`, which picks up to 8": "tell photos",
    "`tell --albums`": "tell --albums few.jsonl --output told.jsonl --overwrite --batch-size 8",
    "`retell`": "retell story.json 2 --output retold.json",
    "`retell --text`": "retell story.json 2 --text Hello. --output retold.json",
    "`shape`": "shape story.json --title Ours",
    "`export` to HTML": "export story.json --output story.html",
    "`export` to Markdown": "export story.json --output story.md",
    "`export` to PDF": "export story.json --output story.pdf",
    "`studio`, until it listens": "studio photos --no-browser",
    "`evaluate`, by the words": "evaluate a.jsonl b.jsonl --albums many.jsonl --metrics bleu,rouge_l,cider,repeat",
    "`evaluate --metrics match`": "evaluate a.jsonl b.jsonl --albums few.jsonl --metrics match",
    "`compare`": "compare a.jsonl b.jsonl --albums many.jsonl --html pairs.html",
    "`train`, for two steps": "train corpus.jsonl --model bundled-small --output model --overwrite --adapter "
    "--eight-bit --steps 2 --batch-size 4 --validation-size 4",
}


class Size(NamedTuple):
    photos: int
    albums_to_tell: int
    rows: int  # of an albums file or a corpus


SIZES = Size(5, 2, 20), Size(60, 8, 1000)


def write_inputs(folder: Path, size: Size, captioned: list[AlbumRow]) -> Path:
    """Real pictures, enlarged and given grain, so that their files are like a phone's."""
    (folder / "photos").mkdir(parents=True)
    photos, grain = [], Image.effect_noise(PIXELS, 5).convert("RGB")
    for number, album in enumerate(captioned[-size.photos :]):
        taken = datetime(2024, 6, 1) + timedelta(hours=number)
        (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
        photos.append(folder / f"photos/IMG_{number:04}.jpg")
        with Image.open(album.images[0]) as image:
            large = image.convert("RGB").resize(PIXELS)
        ImageChops.add(large, grain, offset=-128).save(photos[-1], exif=exif, quality=90)

    texts = [album.references[0] for album in captioned[-size.photos :]]
    sentences = tuple(Sentence(text, at, photos[at]) for at, text in enumerate(texts))
    Story(" ".join(texts), sentences, True, tuple(photos), {}, scenes=tuple(texts)).save(folder / "story.json")

    fives = [list(islice(cycle(captioned), at, at + 5)) for at in range(0, 5 * size.rows, 5)]
    told = [[" ".join(each) for each in zip(*(one.references for one in five), strict=False)] for five in fives]
    albums = [
        {"id": at, "images": [str(one.images[0].resolve()) for one in five], "references": told[at][2:]}
        for at, five in enumerate(fives)
    ]
    files = {"many": albums, "few": albums[: size.albums_to_tell]}
    files |= {name: [{"id": at, "story": each[n]} for at, each in enumerate(told)] for n, name in enumerate("ab")}
    files["corpus"] = list(map(json.loads, CORPUS.read_text("utf-8").splitlines()[: size.rows]))
    for name, rows in files.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return folder


def run(command: str, folder: Path) -> None:
    """The studio is stopped once it listens."""
    program = [sys.executable, "-m", "hf_visual_logits", *command.split()]
    apart: dict[str, Any] = {"cwd": folder, "env": os.environ | {"HF_VISUAL_LOGITS_STUDIO": str(folder / "studio")}}
    with subprocess.Popen(program, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **apart) as process:
        said = ""
        for line in process.stderr or ():
            said += line
            if line.startswith("The studio is at"):
                return process.kill()
    if process.returncode:
        raise SystemExit(f"{command}: {said}")


def calls(teller: Storyteller, folder: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    """With the models loaded."""
    album, story = read_photos(folder / "photos"), Story.load(folder / "story.json")
    yield "`read_photos`", lambda: read_photos(folder / "photos").scenes
    yield "`Album.shows`", partial(album.shows, f"a kite over {len(album)} roofs")
    yield "`VisualPlanner.prompt`", lambda: VisualPlanner(album, teller.model, teller.tokenizer).prompt()
    yield "`Storyteller.tell`, of every photo", partial(teller.tell, album)
    yield "`Storyteller.caption`", partial(teller.caption, album)
    yield "`Storyteller.retell`", partial(teller.retell, story, 2)
    yield "`Story.load`", partial(Story.load, folder / "story.json")
    yield (
        "`Story.save`, of a loaded story",
        partial(replace(story, title="Mine").save, folder / "saved.json", overwrite=True),
    )
    yield "`save_pretrained`", partial(teller.save_pretrained, folder / "teller")


def seconds(folders: list[Path], parts: list[str]) -> Iterator[tuple[str, list[float]]]:
    if "commands" in parts:
        run("tell photos", folders[0])  # It downloads, and fills the cache.
        for name, command in COMMANDS.items():
            yield name, [timed(run, command, folder)[0] for folder in folders]
    if "calls" in parts:
        teller = Storyteller.from_pretrained()
        for each in zip(*(calls(teller, folder) for folder in folders), strict=True):
            yield each[0][0], [timed(call)[0] for _, call in each]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captioned", type=Path, required=True, help="albums of one photo, with its captions")
    parser.add_argument("--parts", nargs="+", choices=("commands", "calls"), default=["commands", "calls"])
    args = parser.parse_args()
    quieten_libraries()
    print_setup()
    captioned, imports = read_albums(args.captioned), python_seconds("-c", IMPORTS)
    print(f"{IMPORTS} takes {imports:.1f} s. The inputs are {' and '.join(map(str, SIZES))}.")
    with TemporaryDirectory() as root:
        folders = [write_inputs(Path(root, str(size.photos)), size, captioned) for size in SIZES]
        rows = (
            [name, *(f"{each:.1f} s" for each in times), *(f"{each / imports:.1f}" for each in times)]
            for name, times in seconds(folders, args.parts)
        )
        print_table(["", "small", "large", "small, in imports", "large, in imports"], rows)


if __name__ == "__main__":
    main()
