"""The default's time and memory on a CPU, as ratios within one run. Run it with nothing else running."""

import argparse
import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import Request, urlopen

import torch
from speed import timed
from tables import print_setup, print_table
from transformers import AutoModelForImageTextToText, AutoProcessor

from hf_visual_logits import Storyteller
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.models.placement import choose_dtype
from hf_visual_logits.photos.images import load_photo
from hf_visual_logits.scoring.scenes import load_scene_reader
from hf_visual_logits.scoring.scorer import photo_embeddings
from hf_visual_logits.scoring.vocabulary import read_vocabulary

PEER = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
IMPORTS = "import torch, transformers, peft"
PARTS = ("start", "story", "tokens", "others")
REPEATS = 3
TOKENS = 64

Pair = tuple[str, float, float]  # what is compared, our seconds, and the other's


def peer_seconds(photos: list[Path]) -> float:
    """With each photo whole, which is this model's quickest way."""
    model, processor = (
        AutoModelForImageTextToText.from_pretrained(PEER, dtype=choose_dtype(None, torch.device("cpu"))),
        AutoProcessor.from_pretrained(PEER),
    )
    content = [*({"type": "image"} for _ in photos), {"type": "text", "text": "Tell the story of these photos."}]
    prompt = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)

    def tell() -> None:
        images = [list(map(load_photo, photos))]
        inputs = processor(text=[prompt], images=images, do_image_splitting=False, return_tensors="pt").to(model.dtype)
        model.generate(**inputs, min_new_tokens=100, max_new_tokens=100, do_sample=False)

    return timed(tell)[0]


def python_seconds(*arguments: str, **variables: str) -> float:
    command = [sys.executable, *arguments]
    return timed(subprocess.run, command, env=os.environ | variables, check=True, capture_output=True)[0]


def start() -> Iterator[Pair]:
    ready = "from hf_visual_logits import Storyteller; Storyteller.from_pretrained(device='cpu')"
    programs = [f"import os; {program}; os._exit(0)" for program in (ready, IMPORTS)]  # Tidying up is no part of it.
    python_seconds("-c", programs[0])  # It downloads, and fills the cache.
    turns = [[python_seconds("-c", program) for program in programs] for _ in range(REPEATS)]
    ours, theirs = map(median, zip(*turns, strict=True))
    yield "a second run is ready to tell, against importing torch, transformers and peft", ours, theirs


def whole_command(photos: list[Path]) -> Iterator[Pair]:
    command = ["-m", "hf_visual_logits", "tell", "--device", "cpu", *map(str, photos)]
    python_seconds(*command)  # So that neither run waits for a download or the disk.
    with TemporaryDirectory() as cache:
        first, second = (python_seconds(*command, HF_VISUAL_LOGITS_CACHE=cache) for _ in range(2))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    yield f"the command on an empty cache, against its second run; it peaks at {peak:.2f} GB", first, second


def story(teller: Storyteller, photos: list[Path], with_others: bool) -> Iterator[Pair]:
    telling, told = timed(teller.tell, photos, record=False)
    peer = peer_seconds(photos)
    yield "the story, against SmolVLM2-500M telling 100 tokens", telling, peer
    if with_others:
        quickest = Storyteller.from_pretrained("bundled-small", scorer=teller.scorer, preset="fast", device="cpu")
        yield "`bundled-small` with `fast`, against the same", timed(quickest.tell, photos, record=False)[0], peer
        retelling, _ = timed(teller.retell, told, 2, note="the old bus that we liked best")
        yield "retelling a sentence, against telling the story", retelling, telling
        embedding, vectors = timed(photo_embeddings, teller.scorer, photos)
        reading, _ = timed(load_scene_reader(teller.scorer, read_vocabulary()).read, vectors)
        yield "embedding the photos and reading their scenes, against embedding them", embedding + reading, embedding


def tokens(teller: Storyteller, args: argparse.Namespace) -> Iterator[Pair]:
    """Each writes one row after a prompt of one token, with no planner."""
    ids = teller.tokenizer("We", return_tensors="pt")
    options = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS, "do_sample": False}
    turns = [(timed(teller.model.generate, **ids, **options)[0], TOKENS / llama_rate(args)) for _ in range(REPEATS)]
    ours, theirs = map(median, zip(*turns, strict=True))
    yield f"{TOKENS} tokens, against llama.cpp: {TOKENS / ours:.1f} and {TOKENS / theirs:.1f} a second", ours, theirs


def llama_rate(args: argparse.Namespace) -> float:
    """Tokens a second, by llama.cpp's own clock."""
    if args.llama_server:
        url = args.llama_server.rstrip("/").removesuffix("/v1") + "/completion"
        asked = {"prompt": "We", "n_predict": TOKENS, "ignore_eos": True, "temperature": 0}
        with urlopen(Request(url, json.dumps(asked).encode(), {"Content-Type": "application/json"})) as answer:
            return json.load(answer)["timings"]["predicted_per_second"]
    program, gguf = args.llama_bench
    options = f"-p 0 -n {TOKENS} -t {torch.get_num_threads()} -ngl 0 -r 1 -o json".split()
    return json.loads(subprocess.check_output([program, "-m", gguf, *options]))[0]["avg_ts"]


def compare(args: argparse.Namespace, parts: set[str]) -> Iterator[Pair]:
    photos = list(read_albums(args.albums)[0].images)
    if "start" in parts:
        yield from start()
    if "others" in parts:  # Before a model is loaded here, since a child's peak counts its parent's memory.
        yield from whole_command(photos)
    if parts - {"start"}:
        teller = Storyteller.from_pretrained(device="cpu")
    if parts & {"story", "others"}:
        yield from story(teller, photos, "others" in parts)
    if "tokens" in parts:
        yield from tokens(teller, args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--albums", type=Path, required=True, help="the first is told")
    parser.add_argument("--parts", nargs="+", choices=PARTS, help="(default: all; tokens only with llama.cpp)")
    llama = parser.add_argument_group("llama.cpp, with SmolLM2-1.7B-Instruct in Q8_0").add_mutually_exclusive_group()
    llama.add_argument("--llama-server", metavar="URL", help="one that runs here, on as many threads as torch")
    llama.add_argument("--llama-bench", nargs=2, metavar=("PROGRAM", "GGUF"))
    args = parser.parse_args()
    parts = set(args.parts or PARTS)
    if not (args.llama_server or args.llama_bench):
        if "tokens" in (args.parts or ()):
            parser.error("tokens needs --llama-server or --llama-bench")
        parts.discard("tokens")
    quieten_libraries()
    print_setup()
    rows = (
        [name, f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"]
        for name, ours, theirs in compare(args, parts)
    )
    print_table(["", "time", "against", "ratio"], rows)


if __name__ == "__main__":
    main()
