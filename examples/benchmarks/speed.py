"""Time, as ratios within one run. Run it with nothing else running."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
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
from hf_visual_logits.data.albums import read_albums
from hf_visual_logits.data.defaults import DEFAULT_SCORER
from hf_visual_logits.decoding.writing import left_padded
from hf_visual_logits.scoring.scorer import photo_embeddings

Photos = Sequence[Path]
Row = list[str]


def timed(work: Callable[..., Any], *args: Any, **options: Any) -> tuple[float, Any]:
    began = perf_counter()
    result = work(*args, **options)
    return perf_counter() - began, result


class Clock:
    """Times `generate()` alone. The planner is made beforehand, which is when it embeds the photos."""

    def __init__(self, teller: Storyteller) -> None:
        self.model, self.tokenizer, self.scorer = teller.model, teller.tokenizer, teller.scorer
        self.embedding: list[float] = []  # seconds per photo
        self._end = self.tokenizer.eos_token_id

    def steered(self, albums: list[Photos], preset: str, scorer: Any = None, **options: Any) -> tuple[float, Any, Any]:
        """The seconds, the prompts and the new tokens."""
        made = partial(VisualPlanner, scorer=scorer or self.scorer, preset=preset)
        seconds, planner = timed(made, list(map(list, albums)), self.model, self.tokenizer)
        if scorer is None:
            self.embedding.append(seconds / sum(map(len, albums)))
        inputs = BatchEncoding(left_padded(self.tokenizer, planner.prompt(), self._end)).to(self.model.device)
        seconds, rows = self._generate(inputs, logits_processor=[planner], **{"max_new_tokens": 400, **options})
        return seconds, inputs, rows[:, inputs["input_ids"].shape[1] :]

    def plain(self, inputs: Any, tokens: int) -> float:
        return self._generate(inputs, min_new_tokens=tokens, max_new_tokens=tokens)[0]

    def plain_method(self, scorer: Any, album: Photos, inputs: Any, tokens: int) -> tuple[float, list[int]]:
        parts = scorer.model, AutoProcessor.from_pretrained(scorer.name), photo_embeddings(scorer, album)
        return timed(plain_story, self.model, self.tokenizer, *parts, inputs["input_ids"], tokens)

    def _generate(self, inputs: Any, **options: Any) -> tuple[float, Any]:
        return timed(self.model.generate, **inputs, do_sample=False, pad_token_id=self._end, **options)


def per_token(clock: Clock, albums: list[Photos], preset: str) -> tuple[Row, float]:
    """The table's row, and the seconds in all."""
    steered = plain = tokens = 0.0
    for album in albums:  # In turns, so that a slow spell of the machine falls on both.
        seconds, inputs, new = clock.steered([album], preset)
        steered, plain, tokens = steered + seconds, plain + clock.plain(inputs, new.shape[1]), tokens + new.shape[1]
    times = [f"{1000 * seconds / tokens:.1f} ms" for seconds in (steered, plain)]
    return [f"`{preset}` per token, against plain `generate()`", *times, f"{steered / plain:.2f} times"], steered


def faster(what: str, ours: float, theirs: float) -> Row:
    return [what, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f} times faster"]


def default_against_plain_method(clock: Clock, album: Photos) -> Row:
    seconds, inputs, new = clock.steered([album], "default")
    slow, _ = clock.plain_method(clock.scorer, album, inputs, new.shape[1])
    return faster(f"`default`, a story of {new.shape[1]} tokens, against the plain method", seconds, slow)


def paper_against_plain_method(clock: Clock, album: Photos) -> Row:
    with TemporaryDirectory() as folder:
        clip = load_scorer(save_random_clip(folder), device=clock.model.device, dtype=clock.model.dtype)
        seconds, inputs, new = clock.steered([album], "paper", clip, max_new_tokens=60)
        story = [token for token in new[0].tolist() if token != clock.tokenizer.eos_token_id]
        slow, plain = clock.plain_method(clip, album, inputs, len(story))
    tokens = f"{len(story)} tokens ({'the same' if plain == story else 'not the same'})"
    return faster(f"`paper` with CLIP ViT-B/32 in {clock.model.dtype}, {tokens}, against it", seconds, slow)


def compare(clock: Clock, albums: list[Photos]) -> None:
    clock.steered([albums[0][:2]], "default")  # The lexicon and the token tables are made once.
    clock.embedding.clear()

    fast, one_at_a_time = per_token(clock, albums, "fast")
    default, _ = per_token(clock, albums, "default")
    batch = faster(
        f"`fast` on {len(albums)} albums at once, against one at a time",
        clock.steered(albums, "fast")[0],
        one_at_a_time,
    )
    header = [f"{clock.model.device}, {clock.model.dtype}", "time", "baseline", "ratio"]
    rows = [fast, default, batch, default_against_plain_method(clock, albums[0])]
    # Rounding to bfloat16 can change a close choice, so only float32 shows that the tokens are the same.
    for dtype in dict.fromkeys([clock.model.dtype, torch.float32]):
        clock.model.to(dtype)
        rows.append(paper_against_plain_method(clock, albums[0]))
    print_table(header, rows)
    print(f"\nReading and embedding a photo takes a further {sum(clock.embedding) / len(clock.embedding):.2f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--albums", type=Path, required=True, help="at least eight")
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
        compare(Clock(Storyteller.from_pretrained(model, scorer=scorer, device=args.device, dtype=args.dtype)), albums)


if __name__ == "__main__":
    main()
