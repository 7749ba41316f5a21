"""Calibrate the word check on captioned photos, and hold it against photos that it was not fitted to."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import torch
from embedded import embedded
from scene_words import stems
from tables import print_table
from torch import Tensor

from hf_visual_logits import Album, Scorer, load_scorer, read_photos
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import AlbumRow, read_albums
from hf_visual_logits.models.defaults import DEFAULT_SCORER
from hf_visual_logits.scoring.vocabulary import read_vocabulary
from hf_visual_logits.scoring.word_check import WHOLE, WITH_REGIONS, Calibration
from hf_visual_logits.text.files import read_json

LABELS = Path(__file__).with_name("photo_labels.jsonl")
_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)

Labels = list[tuple[list[str], list[str]]]  # for each photo, phrases that it shows and as many that it does not


def from_captions(albums: list[AlbumRow]) -> Labels:
    """A thing is there if a caption names it. The absent ones are those that captions name beside it elsewhere."""
    things: dict[str, str] = {}
    for phrase in read_vocabulary():
        if phrase.kind == "things" and not phrase.silent and len(own := stems(phrase.text)) == 1:
            things.setdefault(own.pop(), phrase.text)
    named = [sorted(things[stem] for stem in stems(" ".join(album.references)) & things.keys()) for album in albums]
    beside: dict[str, Counter[str]] = defaultdict(Counter)
    for present in named:
        for thing in present:
            beside[thing].update(present)
    random, labels = Random(0), []
    for present in named:
        usual = [other for thing in present for other in beside[thing].elements() if other not in present]
        labels.append((present, random.choices(usual, k=len(present))) if usual else ([], []))
    return labels


def matches_of(album: Album, labels: Labels, views: slice) -> tuple[Tensor, Tensor]:
    """Each phrase's best match among those views of its photo, and whether the photo shows it."""
    check, asked = album.check, [(at, *each) for at, each in enumerate(labels) if each[0]]
    best = [check.matches(check.embed(yes + no), album.views(at)[views]).amax(0) for at, yes, no in asked]
    return torch.cat(best), torch.tensor(
        [truth for _, yes, no in asked for truth in [1.0] * len(yes) + [0.0] * len(no)]
    )


def fitted(matches: Tensor, truths: Tensor) -> Calibration:
    """Logistic regression, by Newton's method."""
    features, weights = torch.stack([matches, torch.ones_like(matches)], 1), torch.zeros(2)
    for _ in range(20):
        p = (features @ weights).sigmoid()
        weights += torch.linalg.solve(features.T * p * (1 - p) @ features, features.T @ (truths - p))
    return Calibration(even=float(-weights[1] / weights[0]), slope=float(weights[0]))


def reliability(matches: Tensor, truths: Tensor, calibration: Calibration) -> list[str]:
    p = (calibration.slope * (matches - calibration.even)).sigmoid()
    auc, right = (p[truths == 1, None] > p[truths == 0]).float().mean(), ((p > 0.5) == truths).float().mean()
    bins = torch.bucketize(p, torch.tensor(_EDGES[1:-1]))
    shares = (f"{truths[bins == at].mean():.0%}" for at in range(len(_EDGES) - 1))
    return [str(len(p)), f"{auc:.2f}", f"{right:.0%}", *shares]


def album_of(rows: list[AlbumRow], scorer: Scorer, folder: Path) -> Album:
    return read_photos([photo for album in embedded(rows, scorer, folder) for photo in album], scorer=scorer)


def labelled(albums: Path, scorer: Scorer, folder: Path) -> tuple[Album, list[dict]]:
    """The albums' photos that have labels, and those labels."""
    rows = read_albums(albums)
    labels = {(row["album"], row["photo"]): row for _, row in read_json(LABELS)}
    known = [
        (photo, labels[row.id, at])
        for row, photos in zip(rows, embedded(rows, scorer, folder), strict=True)
        for at, photo in enumerate(photos)
        if (row.id, at) in labels
    ]
    return read_photos([photo for photo, _ in known], scorer=scorer), [label for _, label in known]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captioned", type=Path, required=True, help="albums of one photo each, with its captions")
    parser.add_argument("--albums", type=Path, required=True, help=f"the VIST albums that {LABELS.name} describes")
    parser.add_argument("--photos", type=int, default=250, help="from each half of the captioned ones")
    parser.add_argument("--scorer", default=DEFAULT_SCORER)
    parser.add_argument("--output", type=Path, default=Path("runs"), help="(default: %(default)s)")
    args = parser.parse_args()
    quieten_libraries()

    scorer, captioned = load_scorer(args.scorer), read_albums(args.captioned)
    labels, sets = from_captions(captioned), {}
    for name, start in (("fitted", 0), ("other captioned photos", len(captioned) // 2)):
        part = slice(start, start + args.photos)
        sets[name] = album_of(captioned[part], scorer, args.output), labels[part]
    album, rows = labelled(args.albums, scorer, args.output)
    sets["the albums' photos"] = album, [(row["present"], row["absent"]) for row in rows]

    table = []
    for kind, views, packaged in (("with regions", slice(None), WITH_REGIONS), ("whole", slice(1), WHOLE)):
        print(f"{kind}: {fitted(*matches_of(*sets['fitted'], views))}, and the package has {packaged}")
        table += [[f"{name}, {kind}", *reliability(*matches_of(*sets[name], views), packaged)] for name in sets]
    print_table(["", "phrases", "AUC", "right", *(f"true at p < {edge}" for edge in _EDGES[1:])], table)


if __name__ == "__main__":
    main()
