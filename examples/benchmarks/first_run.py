"""The default's time and memory on a CPU, against its own second run and against a vision-language model."""

import argparse
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--albums", type=Path, required=True)
    args = parser.parse_args()
    quieten_libraries()
    print_setup()
    photos = list(read_albums(args.albums)[0].images)

    command = [sys.executable, "-m", "hf_visual_logits", "tell", "--device", "cpu", *map(str, photos)]
    subprocess.run(command, check=True, capture_output=True)  # So that neither run waits for a download or the disk.
    with TemporaryDirectory() as os.environ["HF_VISUAL_LOGITS_CACHE"]:
        first, second = (timed(subprocess.run, command, check=True, capture_output=True)[0] for _ in range(2))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9

    teller = Storyteller.from_pretrained(device="cpu")
    telling, story = timed(teller.tell, photos, record=False)
    retelling, _ = timed(teller.retell, story, 2, note="the old bus that we liked best")
    embedding, vectors = timed(photo_embeddings, teller.scorer, photos)
    reading, _ = timed(load_scene_reader(teller.scorer, read_vocabulary()).read, vectors)
    quickest = Storyteller.from_pretrained("bundled-small", scorer=teller.scorer, preset="fast", device="cpu")
    quickly, _ = timed(quickest.tell, photos, record=False)
    peer = peer_seconds(photos)
    pairs = {
        "the command's first run, against its second": (first, second),
        "embedding the photos and reading their scenes, against embedding them": (embedding + reading, embedding),
        "retelling a sentence, against telling the story": (retelling, telling),
        "the story, against SmolVLM2-500M telling 100 tokens": (telling, peer),
        "`bundled-small` with `fast`, against the same": (quickly, peer),
    }
    rows = (
        [name, f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"] for name, (ours, theirs) in pairs.items()
    )
    print_table([f"{len(photos)} photos", "time", "against", "ratio"], rows)
    print(f"\nThe command peaks at {peak:.2f} GB.")


if __name__ == "__main__":
    main()
