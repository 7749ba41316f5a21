"""Hold imagined albums against the scene reader: whether it could give each scene, and how often it gives each kind."""

import argparse
from collections import Counter
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import mean

from hf_visual_logits.scoring.vocabulary import read_vocabulary
from hf_visual_logits.text.files import read_json

Parts = dict[str, str]  # a scene's phrase of each kind

_SAID = [phrase for phrase in read_vocabulary() if not phrase.silent]
_WHO, _DOING, _THINGS, _PLACES, _OCCASIONS = (
    {phrase.text for phrase in _SAID if phrase.kind == kind}
    for kind in ("who", "doing", "things", "places", "occasions")
)
_SUBJECTS = {
    f"{who} {doing}".strip(): {"who": who, "doing": doing} for who, doing in product({"", *_WHO}, {"", *_DOING})
}


def parts_of(scene: str) -> Parts | None:
    """None if the reader could not have said it."""
    pieces = scene.split(", ")
    place = pieces.pop() if pieces[-1] in _PLACES else ""
    thing = pieces.pop() if pieces and pieces[-1] in _THINGS else ""
    subject = _SUBJECTS.get(", ".join(pieces))
    return subject and {kind: text for kind, text in {**subject, "thing": thing, "place": place}.items() if text}


def rates(albums: Sequence[list[Parts]], occasions: Sequence[str | None]) -> dict[str, float]:
    scenes = [scene for album in albums for scene in album]

    def twice(values: list[str]) -> bool:
        return max(Counter(filter(None, values)).values(), default=0) > 1

    return {
        **{
            f"scenes with a {kind}": mean(kind in scene for scene in scenes)
            for kind in ("who", "doing", "thing", "place")
        },
        "scenes of one part or none": mean(len(scene) < 2 for scene in scenes),
        "scenes of three parts or more": mean(len(scene) > 2 for scene in scenes),
        "albums with an occasion": mean(map(bool, occasions)),
        "albums with a who twice": mean(twice([scene.get("who", "") for scene in album]) for album in albums),
        "albums with a whole scene twice": mean(twice([" ".join(s.values()) for s in album]) for album in albums),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="JSON Lines with scenes and an occasion")
    rows = [row for path in parser.parse_args().files for row in read_json(path)]
    faults, albums = [], []
    for where, row in rows:
        read = [scene for scene in row["scenes"] if not scene.startswith("Note: ")]
        faults += [f"{where}: no scene: {scene}" for scene in read if parts_of(scene) is None]
        if row.get("occasion") not in {None, *_OCCASIONS}:
            faults.append(f"{where}: no occasion: {row['occasion']}")
        albums.append([parts_of(scene) or {} for scene in read])
    for name, rate in rates(albums, [row.get("occasion") for _, row in rows]).items():
        print(f"{rate:4.0%} {name}")
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
