"""Time, as ratios within one run. Run it with nothing else running."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import torch
from plain_method import plain_story
from random_models import save_random_clip, save_random_copies
from tables import print_setup, print_table
from transformers import AutoProcessor, BatchEncoding

from hf_visual_logits import Storyteller, VisualPlanner, load_scorer
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.models.defaults import DEFAULT_SCORER
from hf_visual_logits.models.tokens import left_padded
from hf_visual_logits.scoring.scorer import photo_embeddings

Photos = Sequence[Path]
Row = list[str]

PRESETS = ("fast", "default")


def timed(work: Callable[..., Any], *args: Any, **options: Any) -> tuple[float, Any]:
    began = perf_counter()
    result = work(*args, **options)
    return perf_counter() - began, result


class Clock:
    """Times `generate()` alone. The planner is made beforehand, which is when it embeds the photos."""

    def __init__(self, teller: Storyteller) -> None:
        self.model, self.tokenizer, self.scorer = teller.model, teller.tokenizer, teller.scorer
        self._end = self.tokenizer.eos_token_id

    def steered(
        self, albums: list[Photos], preset: str, scorer: Any = None, cues: bool = True, tokens: int = 400
    ) -> tuple[float, Any, Any]:
        """The seconds, the prompts and the new tokens."""
        options = {"scorer": scorer or self.scorer, "preset": preset, "cues": cues}
        planner = VisualPlanner(list(map(list, albums)), self.model, self.tokenizer, **options)
        inputs = BatchEncoding(left_padded(self.tokenizer, planner.prompt(), self._end)).to(self.model.device)
        seconds, rows = self._generate(inputs, logits_processor=[planner], max_new_tokens=tokens)
        return seconds, inputs, rows[:, inputs["input_ids"].shape[1] :]

    def plain(self, inputs: Any, tokens: int) -> float:
        return self._generate(inputs, min_new_tokens=tokens, max_new_tokens=tokens)[0]

    def plain_method(self, scorer: Any, album: Photos, inputs: Any, tokens: int) -> tuple[float, list[int]]:
        parts = scorer.model, AutoProcessor.from_pretrained(scorer.name), photo_embeddings(scorer, album)
        return timed(plain_story, self.model, self.tokenizer, *parts, inputs["input_ids"], tokens)

    def _generate(self, inputs: Any, **options: Any) -> tuple[float, Any]:
        return timed(self.model.generate, **inputs, do_sample=False, pad_token_id=self._end, **options)


def per_token(clock: Clock, albums: list[Photos], preset: str, cues: bool) -> Row:
    steered = plain = tokens = 0.0
    for album in albums:  # In turns, so that a slow spell of the machine falls on both.
        seconds, inputs, new = clock.steered([album], preset, cues=cues)
        steered, plain, tokens = steered + seconds, plain + clock.plain(inputs, new.shape[1]), tokens + new.shape[1]
    what = f"`{preset}` per token, {'scenes in the' if cues else 'a bare'} prompt, against plain `generate()`"
    return [what, *(f"{1000 * seconds / tokens:.1f} ms" for seconds in (steered, plain)), f"{steered / plain:.2f}"]


def faster(what: str, ours: float, theirs: float) -> Row:
    return [what, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f} times faster"]


def batch_against_singles(clock: Clock, albums: list[Photos]) -> Row:
    singly = sum(clock.steered([album], "fast")[0] for album in albums)
    what = f"`fast` on {len(albums)} albums at once, against one at a time"
    return faster(what, clock.steered(albums, "fast")[0], singly)


def default_against_plain_method(clock: Clock, album: Photos) -> Row:
    seconds, inputs, new = clock.steered([album], "default")
    slow, _ = clock.plain_method(clock.scorer, album, inputs, new.shape[1])
    return faster(f"`default`, a story of {new.shape[1]} tokens, against the plain method", seconds, slow)


def paper_against_plain_method(clock: Clock, album: Photos) -> Row:
    with TemporaryDirectory() as folder:
        clip = load_scorer(save_random_clip(folder), device=clock.model.device, dtype=clock.model.dtype)
        seconds, inputs, new = clock.steered([album], "paper", clip, tokens=60)
        story = [token for token in new[0].tolist() if token != clock.tokenizer.eos_token_id]
        slow, plain = clock.plain_method(clip, album, inputs, len(story))
    # Rounding to bfloat16 can change a close choice, so only float32 shows that the tokens are the same.
    tokens = f"{len(story)} tokens ({'the same' if plain == story else 'not the same'})"
    return faster(f"`paper` with CLIP ViT-B/32, {tokens}, against the plain method", seconds, slow)


PARTS: dict[str, Callable[[Clock, list[Photos]], Iterable[Row]]] = {
    "tokens": lambda clock, albums: (per_token(clock, albums, *way) for way in product(PRESETS, (True, False))),
    "batch": lambda clock, albums: [batch_against_singles(clock, albums)],
    "plain": lambda clock, albums: [default_against_plain_method(clock, albums[0])],
    "paper": lambda clock, albums: [paper_against_plain_method(clock, albums[0])],
}


def compare(clock: Clock, albums: list[Photos], parts: list[str]) -> None:
    clock.steered([albums[0][:2]], "default", cues=False)  # The lexicon and the token tables are made once.
    rows = (row for part in parts for row in PARTS[part](clock, albums))
    print_table([f"{clock.model.device}, {clock.model.dtype}", "time", "baseline", "ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--albums", type=Path, required=True, help="at least eight")
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--scorer", default=DEFAULT_SCORER)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", help="(default: bfloat16 where the device has it)")
    parser.add_argument("--random-weights", action="store_true", help="read only the models' configs and tokenizers")
    args = parser.parse_args()
    quieten_libraries()
    print_setup()
    torch.manual_seed(0)
    albums = [album.images for album in read_albums(args.albums)[:8]]
    with TemporaryDirectory() as folder:
        names = args.model, args.scorer
        model, scorer = save_random_copies(*names, Path(folder)) if args.random_weights else names
        teller = Storyteller.from_pretrained(model, scorer=scorer, device=args.device, dtype=args.dtype)
        compare(Clock(teller), albums, args.parts)


if __name__ == "__main__":
    main()
