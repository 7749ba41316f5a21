"""Have a writer tell albums that are only scenes. A run that was stopped goes on where it was."""

import argparse
import json
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from hf_visual_logits import Album, Storyteller
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.prompts.scene_writer import NOTE_MARK
from hf_visual_logits.text.files import read_json

Row = dict[str, Any]


def tell(teller: Storyteller, rows: list[Row]) -> list[list[str]]:
    instructions = [row.get("instruction") for row in rows]
    # With a title given, none is written.
    stories = teller.tell_many(list(map(album_of, rows)), instruction=instructions, title="-", batch_size=len(rows))
    return [[sentence.text for sentence in story.sentences] for story in stories]


def album_of(row: Row) -> Album:
    notes = [scene.removeprefix(NOTE_MARK) if scene.startswith(NOTE_MARK) else None for scene in row["scenes"]]
    return Album.of_scenes(row["scenes"], row.get("occasion"), notes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("albums", type=Path, help="JSON Lines with id, scenes, and perhaps occasion and instruction")
    parser.add_argument("--output", type=Path, required=True, help="the same rows, with sentences")
    parser.add_argument("--model")
    parser.add_argument("--set", type=json.loads, default={}, metavar="JSON", help="settings, as an object")
    parser.add_argument("--batch-size", type=int, default=16, help="(default: %(default)s)")
    args = parser.parse_args()
    quieten_libraries()

    told = {row["id"] for _, row in read_json(args.output)} if args.output.exists() else set()
    rows = [row for _, row in read_json(args.albums) if row["id"] not in told]
    # A batch takes as long as its longest prompt and its longest story.
    rows.sort(
        key=lambda row: (len(row["scenes"]), len(f"{row['scenes']}{row.get('occasion')}{row.get('instruction')}"))
    )
    teller = Storyteller.from_pretrained(args.model, **args.set)
    for at in tqdm(range(0, len(rows), args.batch_size), unit="batch"):
        batch = rows[at : at + args.batch_size]
        lines = [json.dumps(row | {"sentences": story}) for row, story in zip(batch, tell(teller, batch), strict=True)]
        with args.output.open("a", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
