"""What the experiments share: a folder of stories files that a stopped run goes on from."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from tqdm.auto import tqdm
from transformers import set_seed

from hf_visual_logits import Scorer, Storyteller, evaluate, load_scorer
from hf_visual_logits.cli.main import main as command_line
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import AlbumRow, read_albums, with_whole_photos
from hf_visual_logits.formats.story_log import locked_log
from hf_visual_logits.models.defaults import DEFAULT_SCORER

Row = dict[str, Any]  # of a stories file


@dataclass(frozen=True)
class System:
    """One way of telling stories."""

    model: str
    preset: str = "default"
    settings: dict[str, Any] = field(default_factory=dict)
    generate: dict[str, Any] = field(default_factory=dict)


class RememberingScorer:
    """Every system sees the same photos and many of the same words, so each is embedded once."""

    def __init__(self, scorer: Scorer) -> None:
        self.name, self.logit_scale = scorer.name, scorer.logit_scale
        self._scorer = scorer
        self._known: dict[int | str, Tensor] = {}

    def embed_images(self, images: Sequence[Image.Image]) -> Tensor:
        return self._embed([hash(image.tobytes()) for image in images], images, self._scorer.embed_images)

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        return self._embed(texts, texts, self._scorer.embed_texts)

    def _embed(self, keys: Sequence[int | str], items: Sequence[Any], embed: Callable[..., Tensor]) -> Tensor:
        if new := {key: item for key, item in zip(keys, items, strict=True) if key not in self._known}:
            self._known.update(zip(new, embed(list(new.values())), strict=True))
        return torch.stack([self._known[key] for key in keys])


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--albums", type=Path, required=True, help="JSON Lines, or VIST's story-in-sequence file")
    parser.add_argument("--images", type=Path, help="where a VIST file's photos are")
    parser.add_argument("--model", required=True, help="a model from `hf-visual-logits train`")
    parser.add_argument("--scorer", default=DEFAULT_SCORER)
    parser.add_argument("--peer", type=Path, help="AREL's stories, which the others are tested against")
    parser.add_argument("--output", type=Path, default=Path("runs/stories"), help="(default: %(default)s)")
    return parser


class Workspace:
    def __init__(self, args: argparse.Namespace) -> None:
        quieten_libraries()
        self._args = args
        self.folder: Path = args.output
        self.folder.mkdir(parents=True, exist_ok=True)
        self.peer: dict[str, Path] = {"AREL, as released": args.peer} if args.peer else {}
        self.scorer = RememberingScorer(load_scorer(args.scorer))
        self.albums: list[AlbumRow] = []
        for album in read_albums(args.albums, args.images):
            try:
                self.albums.append(with_whole_photos(album))
            except (OSError, ValueError) as error:
                print(f"Skipped album {album.id}: {error}", file=sys.stderr)

    def tell(self, name: str, system: System, albums: int | None = None, batch_size: int = 8) -> Path:
        """The system's stories file, for the first `albums` albums or for all."""
        teller = Storyteller.from_pretrained(system.model, scorer=self.scorer, preset=system.preset, **system.settings)

        def rows(batch: list[AlbumRow]) -> list[Row]:
            stories = teller.tell_many([album.images for album in batch], batch_size=batch_size, **system.generate)
            return [story.as_json(album.id) for album, story in zip(batch, stories, strict=True)]

        return self.write(name, teller.made_with(**system.generate), rows, albums, batch_size)

    def write(
        self,
        name: str,
        made_with: Row,
        rows: Callable[[list[AlbumRow]], list[Row]],
        albums: int | None = None,
        batch_size: int = 1,
    ) -> Path:
        with locked_log(self.folder / f"{name}.jsonl") as log:
            told = log.resume(made_with)
            waiting = [album for album in self.albums[:albums] if album.id not in told]
            for at in tqdm(range(0, len(waiting), batch_size), desc=name, unit="batch", disable=not waiting):
                set_seed(len(told) + at)
                for row in rows(waiting[at : at + batch_size]):
                    log.append({**row, "made_with": made_with})
        return log.path

    def train(self, name: str, *options: Any) -> str:
        """The folder of a model from `hf-visual-logits train`, which is run or resumed if it has not finished."""
        run = self.folder / name / "training_run.json"
        if not (run.exists() and "result" in json.loads(run.read_text("utf-8"))):
            options = ("train", *options, "--scorer", self._args.scorer, "--output", run.parent)
            if status := command_line(list(map(str, options))):
                sys.exit(status)
        return str(run.parent)

    def score(self, files: dict[str, Path], metrics: str, **options: Any) -> dict[str, Row]:
        """Each file's result, on the albums that all of them have."""
        known = {"albums": self._args.albums, "images": self._args.images, "scorer": self.scorer}
        return dict(zip(files, evaluate(list(files.values()), metrics=metrics, **known, **options), strict=True))
