"""Have a writer tell albums that are only scenes. A run that was stopped goes on where it was."""

import argparse
import json
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from hf_visual_logits import Storyteller
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.data.text_files import read_json
from hf_visual_logits.decoding.writer_tasks import NOTE_MARK
from hf_visual_logits.scoring.scenes import Scene
from hf_visual_logits.telling.draft import Draft
from hf_visual_logits.telling.options import Manner

Row = dict[str, Any]


def tell(teller: Storyteller, rows: list[Row]) -> list[list[str]]:
    viewer, wording = teller._viewer(teller.settings), teller._wording()
    drafts = [
        Draft(
            viewer.recall(list(map(_scene, row["scenes"])), row.get("occasion")),
            wording.brief(row.get("instruction"), None),
        )
        for row in rows
    ]
    return [wording.sentences(draft, None) for draft in wording.narrator.write(drafts, Manner())]


def _scene(text: str) -> Scene:
    return Scene(text=text.removeprefix(NOTE_MARK), source="note" if text.startswith(NOTE_MARK) else "scorer")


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
