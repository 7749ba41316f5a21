"""Scenes and captions against people's captions. The first half of the photos is for tuning, the second for figures."""

import argparse
import json
from pathlib import Path

import torch
from embedded import embedded
from scene_words import precision
from systems import HELP, settings_of
from tables import print_setup, print_table

from hf_visual_logits import Storyteller, evaluate, load_scorer
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.models.defaults import DEFAULT_MODEL, DEFAULT_SCORER
from hf_visual_logits.scoring.lexicon import load_lexicon, photo_cues
from hf_visual_logits.scoring.scenes import load_scene_reader
from hf_visual_logits.scoring.vocabulary import read_vocabulary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--albums", type=Path, required=True, help="of one photo each, with its captions")
    parser.add_argument("--half", choices=["first", "second"], default="second")
    parser.add_argument("--scorer", default=DEFAULT_SCORER)
    parser.add_argument("--model", default=DEFAULT_MODEL, help="for the captions; '' for none")
    parser.add_argument("--systems", nargs="+", default=["default"], help=f"for the captions: {HELP}")
    parser.add_argument("--output", type=Path, default=Path("runs"), help="(default: %(default)s)")
    args = parser.parse_args()
    quieten_libraries()
    print_setup()

    albums, scorer = read_albums(args.albums), load_scorer(args.scorer)
    albums = albums[: len(albums) // 2] if args.half == "first" else albums[len(albums) // 2 :]
    photos = [photo for (photo,) in embedded(albums, scorer, args.output)]
    vectors = torch.stack([torch.from_numpy(photo.vector) for photo in photos]).split(1)
    reader, lexicon = load_scene_reader(scorer, read_vocabulary()), load_lexicon(scorer)
    said = {
        "cues": [" ".join(photo_cues(lexicon, vector, scorer.logit_scale)[0]) for vector in vectors],
        "scenes": [str(reader.read(vector)[0][0]) for vector in vectors],
    }
    if args.model:
        loaded = Storyteller.from_pretrained(args.model, scorer=scorer)
        for system in args.systems:
            teller = Storyteller(loaded.model, loaded.tokenizer, scorer=scorer, **settings_of(system))
            said[f"captions, {system}"] = teller.caption(photos)

    rows = []
    for name, texts in said.items():
        lines = (json.dumps({"id": album.id, "story": text}) + "\n" for album, text in zip(albums, texts, strict=True))
        (path := args.output / f"{name}.jsonl").write_text("".join(lines), "utf-8")
        (result,) = evaluate(path, references=args.albums, metrics="cider")
        share, words = precision(texts, [album.references for album in albums])
        rows.append([name, f"{share:.3f}", f"{words:.2f}", f"{result['cider']:.1f}"])
    print_table([f"{len(albums)} photos", "precision", "words a photo", "CIDEr"], rows)


if __name__ == "__main__":
    main()
