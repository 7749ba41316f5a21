"""Pack each photo's scene beside the photo, for a rater to mark those that say something plainly false."""

import argparse
import csv
from pathlib import Path

import torch
from embedded import embedded
from ratings import photo_strip

from hf_visual_logits import load_scorer
from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.scoring.scenes import load_scene_reader
from hf_visual_logits.scoring.vocabulary import read_vocabulary

TASK = """\
Each album's photos are in the image that is named after it, numbered from 1 on the left. In a copy of sheet.csv, put 1
under "false" where the scene says something that is plainly false of its photo, and 0 elsewhere. A scene that is vague,
incomplete or empty is not false.
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--albums", type=Path, required=True)
parser.add_argument("--folder", type=Path, required=True, help="what the raters get")
parser.add_argument("--output", type=Path, default=Path("runs"), help="(default: %(default)s)")
args = parser.parse_args()

albums, scorer = read_albums(args.albums), load_scorer()
reader = load_scene_reader(scorer, read_vocabulary())
args.folder.mkdir(parents=True)
(args.folder / "README.txt").write_text(TASK, "utf-8")
with (args.folder / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
    sheet = csv.writer(file)
    sheet.writerow(["album", "photo", "scene", "false"])
    for album, photos in zip(albums, embedded(albums, scorer, args.output), strict=True):
        photo_strip(list(album.images)).save(args.folder / f"{album.id}.png")
        scenes, _ = reader.read(torch.stack([torch.from_numpy(photo.vector) for photo in photos]))
        sheet.writerows([album.id, number, scene, ""] for number, scene in enumerate(scenes, 1))
