"""Tell every album of a file on a Ray cluster: python examples/ray_data.py albums.jsonl stories.jsonl --workers 4

It needs `pip install 'ray[data]'` and a cluster that is running. Every machine must find the photos at the same paths.
"""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ray

import hf_visual_logits
from hf_visual_logits.formats.albums import read_albums

ALBUMS_OWN = ("notes", "instruction", "opening", "title")


class Teller:
    """Ray makes one for each worker. If a worker dies, Ray starts another and gives it the lost batch.

    Telling draws nothing at random, so the batch comes out as it would have.
    """

    def __init__(self, model: str | None, dtype: str | None) -> None:
        self.teller = hf_visual_logits.Storyteller.from_pretrained(model, dtype=dtype)

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[str]]:
        albums = list(map(json.loads, batch["album"]))
        errors: dict[int, Exception] = {}
        stories = self.teller.tell_many(
            [album["images"] for album in albums],
            **{name: [album.get(name) for album in albums] for name in ALBUMS_OWN},
            batch_size=len(albums),
            on_error=errors.__setitem__,  # An error that reached Ray would end the whole run.
        )
        rows = [
            story.as_json(album["id"]) if story else {"id": album["id"], "error": str(errors[index])}
            for index, (album, story) in enumerate(zip(albums, stories, strict=True))
        ]
        return {"row": list(map(json.dumps, rows))}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("albums", type=Path, help="an albums file in JSON Lines")
    parser.add_argument("output", type=Path, help="a stories file that is not yet there")
    parser.add_argument("--model", help="a saved storyteller brings its scorer and settings too")
    parser.add_argument("--dtype")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--cpus", type=int, default=1, help="for each worker")
    parser.add_argument("--gpus", type=float, default=0, help="for each worker")
    parser.add_argument("--batch-size", type=int, default=8)
    args = parser.parse_args(argv)

    # Albums and stories travel as JSON, since their keys differ from one to the next and a table's columns cannot.
    albums = [
        {"album": json.dumps({"id": album.id, "images": list(map(str, album.images)), **album.options})}
        for album in read_albums(args.albums.absolute())
    ]
    # Ray hands out whole blocks, and does a dead worker's block again, so each is one batch.
    stories = ray.data.from_items(albums, override_num_blocks=math.ceil(len(albums) / args.batch_size)).map_batches(
        Teller,
        fn_constructor_args=(args.model, args.dtype),
        batch_size=args.batch_size,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        num_cpus=args.cpus,
        num_gpus=args.gpus,
    )

    failed = False
    with args.output.open("x", encoding="utf-8") as output:
        for told in stories.iter_rows():
            if "error" in (row := json.loads(told["row"])):
                failed = True
                print(f"Skipped album {row['id']}: {row['error']}", file=sys.stderr)
            else:
                print(told["row"], file=output, flush=True)
    return int(failed)


if __name__ == "__main__":
    ray.init(address="auto")
    sys.exit(main())
