"""The planner's own time at a large vocabulary, in log-softmaxes of the same logits. Run it with nothing else."""

import argparse
from itertools import islice, product
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from time import perf_counter
from typing import Any

import torch
from tables import print_setup, print_table
from transformers import AutoModelForCausalLM, AutoTokenizer

from hf_visual_logits import VisualPlanner
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.models.defaults import DEFAULT_SCORER
from hf_visual_logits.models.tokens import TokenTable, left_padded
from hf_visual_logits.text.written_forms import sentences_in_prose

ROWS, VOCABULARY, ROUNDS = 8, 200_000, 3
NAMES = {"male": "Sam", "female": "Ada"}  # for VIST's placeholders


def timed(work: Any, *args: Any) -> float:
    began = perf_counter()
    work(*args)
    return perf_counter() - began


def own_time(planner: VisualPlanner, tokenizer: Any, prompts: list[str], stories: list[str]) -> list[str]:
    """Each row follows a story of its own, so that no row finds its work done by another."""
    ids = left_padded(tokenizer, prompts, tokenizer.eos_token_id)["input_ids"]
    logits, ours, theirs = torch.randn(ROWS, VOCABULARY), [], []
    for tokens in zip(*tokenizer(stories).input_ids, strict=False):
        ours.append(timed(planner, ids, logits))
        theirs.append(timed(logits.log_softmax, -1))
        ids = torch.cat([ids, torch.tensor(tokens)[:, None]], 1)
    return [*(f"{1000 * median(times):.1f} ms" for times in (ours, theirs)), f"{median(ours) / median(theirs):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--albums", type=Path, required=True, help=f"at least {ROWS * ROUNDS}, with references")
    args = parser.parse_args()
    quieten_libraries()
    print_setup()

    model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2")  # `fast` never runs it.
    tokenizer = AutoTokenizer.from_pretrained(model.name_or_path)
    made_up = (f" q{''.join(letters)}" for letters in product(ascii_lowercase, repeat=4))
    tokenizer.add_tokens(list(islice(made_up, VOCABULARY - len(tokenizer))))
    albums, rows = read_albums(args.albums)[: ROWS * ROUNDS], []
    for first in range(0, len(albums), ROWS):
        batch = albums[first : first + ROWS]
        photos = [list(album.images) for album in batch]
        stories = [f" {sentences_in_prose([album.references[0]], NAMES)[0]}" for album in batch]
        for holds in ("scenes", None):
            planner = VisualPlanner(photos, model, tokenizer, preset="fast", prompt_holds=holds)
            prompts = [f"Photos: {'; '.join(map(str, each))}." if holds else "What a day!" for each in planner.scenes]
            rows.append([holds or "nothing", *own_time(planner, tokenizer, prompts, stories)])
    print_table([f"`fast`, {ROWS} rows; the prompt holds", "a step", "a log-softmax", "ratio"], sorted(rows))

    large = AutoTokenizer.from_pretrained(DEFAULT_SCORER)  # Gemma's
    print(f"\nThe token table for {len(large):,} tokens takes {timed(TokenTable, large):.2f} s.")


if __name__ == "__main__":
    main()
