"""Peak memory and whole-story time on a CPU, each in a process of its own. It needs Linux."""

import argparse
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import torch
from tables import print_setup, print_table

from hf_visual_logits import Storyteller, VisualPlanner
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.models.defaults import DEFAULT_SCORER
from hf_visual_logits.scoring.lexicon import load_lexicon
from hf_visual_logits.scoring.scorer import photo_embeddings, text_embeddings

Work = Callable[[Storyteller], object]


def story(teller: Storyteller, photos: Sequence[Path]) -> None:
    assert teller.tell(photos, record=False).finished


def long_prompt(teller: Storyteller, photos: Sequence[Path], steered: bool) -> None:
    ids = torch.arange(1000, 1900)[None]
    processors = [VisualPlanner(photos, teller.model, teller.tokenizer, scorer=teller.scorer, preset="paper")] * steered
    if not steered:  # Weights are read from disk only when they are used.
        photo_embeddings(teller.scorer, photos)
        text_embeddings(teller.scorer, ["a photo"])
    teller.model.generate(ids, logits_processor=processors, min_new_tokens=4, max_new_tokens=4, do_sample=False)


def build_lexicon(teller: Storyteller) -> None:
    with TemporaryDirectory() as os.environ["HF_VISUAL_LOGITS_CACHE"]:
        load_lexicon(teller.scorer)


def take_peak() -> float:
    """The process's peak in GB since the last call. getrusage() would count the parent's too."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    Path("/proc/self/clear_refs").write_text("5")
    return int(kibibytes) * 1024 / 1e9


def measure(model: str, scorer: str, work: Work) -> tuple[float, float, float]:
    """The work's seconds and peak, and the peak of loading, which would hide the work's."""
    quieten_libraries()
    teller = Storyteller.from_pretrained(model, scorer=scorer, device="cpu")
    loading, began = take_peak(), perf_counter()
    work(teller)
    return perf_counter() - began, take_peak(), loading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--albums", type=Path, required=True, help="with at least fifty photos in all")
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--scorer", default=DEFAULT_SCORER)
    parser.add_argument("--lexicon", action="store_true", help="also build the lexicon afresh")
    args = parser.parse_args()
    print_setup()
    photos = [photo for album in read_albums(args.albums) for photo in album.images]
    cases: dict[str, Work] = {
        "`default`, 5 photos": partial(story, photos=photos[:5]),
        "`default`, 50 photos": partial(story, photos=photos[:50]),
        "900-token prompt: plain `generate()` and the scorer": partial(long_prompt, photos=photos[:5], steered=False),
        "900-token prompt: `paper`, K = 45": partial(long_prompt, photos=photos[:5], steered=True),
        **({"building the lexicon": build_lexicon} if args.lexicon else {}),
    }
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = list(pool.map(partial(measure, args.model, args.scorer), cases.values()))
    rows = ([name, f"{s:.1f} s", f"{gb:.2f} GB"] for name, (s, gb, _) in zip(cases, results, strict=True))
    print_table(["once the models are loaded", "time", "peak"], rows)
    five, fifty, plain, steered, *_ = results
    print(
        f"\nTen times the photos: {fifty[0] / five[0]:.1f} times the time, {fifty[1] / five[1]:.2f} times the memory."
    )
    print(f"K = 45: {steered[1] / plain[1]:.2f} times the memory.")
    print(f"Loading the models peaks at {max(loading for *_, loading in results):.2f} GB.")


if __name__ == "__main__":
    main()
