"""Teach a language model to tell stories, from text alone."""

import argparse
import sys
from contextlib import redirect_stdout
from dataclasses import fields
from pathlib import Path

from ..evaluation.metric_names import OVERLAP
from ..models.defaults import DEFAULT_SCORER
from .messages import quieten_libraries
from .options import amount, count, seed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpora", nargs="+", metavar="CORPUS", help="a file or folder of stories, a hub data set, or an albums file")
    add("--output", type=Path, required=True, metavar="DIR")
    add("--overwrite", action="store_true", help="replace a model or a run that DIR already holds")
    add("--model", default="openai-community/gpt2", help="the model or adapter to start from (default: %(default)s)")
    add("--objective", default="contrastive", choices=["contrastive", "mle", "arel", "gan", "metric"])

    add = parser.add_argument_group("rewards, for the objectives arel, gan and metric").add_argument
    add("--metric", default="cider", choices=OVERLAP, help="(default: %(default)s)")
    add("--negatives", action=argparse.BooleanOptionalAction, default=True, help="corrupted and mismatched stories")
    add("--reward-warmup-steps", type=count, default=600, metavar="N", help="on those (default: %(default)s)")

    add = parser.add_argument_group("stories").add_argument
    add("--column", help="the column or key that holds the stories")
    add("--story-per", choices=["line", "block"], help="of plain text; blank lines separate blocks")
    add("--words", nargs=2, type=count, metavar=("MIN", "MAX"), help="keep stories of this length, marks counted")
    add("--cues", action=argparse.BooleanOptionalAction, default=True, help="--no-cues is the paper's recipe")
    add("--scorer", help=f"whose text space the cues' noise comes from (default: {DEFAULT_SCORER})")
    add("--lexicon", metavar="FILE", help="a word list in place of the packaged one")
    add("--validation-size", type=count, default=100, metavar="N", help="stories held out (default: %(default)s)")

    add = parser.add_argument_group("length of the run").add_argument
    add("--epochs", type=amount, default=1.0, help="(default: 1)")
    add("--steps", type=count, help="optimiser steps, in place of --epochs")
    add("--minutes", type=amount, help="stop by then, with the learning rate brought down in time")
    add("--save-steps", type=count, default=100, metavar="N", help="between checkpoints (default: %(default)s)")
    add("--keep-checkpoints", type=count, default=1, metavar="N", help="(default: %(default)s)")

    add = parser.add_argument_group("optimisation").add_argument
    add("--batch-size", type=count, default=8, metavar="N", help="per process (default: %(default)s)")
    add("--accumulate", type=count, default=1, metavar="N", help="batches per step (default: %(default)s)")
    add("--learning-rate", type=amount, metavar="RATE", help="(default: 2e-4, or 2e-5 with a reward)")
    add("--lora", type=count, nargs="?", const=16, metavar="RANK", help="train a LoRA (default rank: 16)")
    add("--lora-layers", type=count, metavar="N", help="adapt only the upper N layers, which is quicker")
    add("--adapter", action="store_true", help="save the LoRA alone, in place of a merged model")
    add("--contrastive-weight", type=float, metavar="WEIGHT", help="(default: 1, or 0 with another objective)")
    add("--preference-weight", type=float, metavar="WEIGHT", help="against rejected sentences (default: 0.003)")
    add("--eight-bit", action="store_true", help="round a LoRA's frozen weights, for a CPU without bfloat16")
    add("--freeze-embeddings", action="store_true", help="saves time and memory in a short run")
    add("--dropout", action=argparse.BooleanOptionalAction, default=True, help="a single epoch needs none")
    add("--gradient-checkpointing", action="store_true")
    add("--seed", type=seed, default=0)


def run(args: argparse.Namespace) -> None:
    from ..training.recipe import Recipe
    from ..training.run import train

    quieten_libraries()
    args.learning_rate = args.learning_rate or (2e-4 if args.objective in ("contrastive", "mle") else 2e-5)
    recipe = Recipe(**{field.name: getattr(args, field.name) for field in fields(Recipe)})
    with redirect_stdout(sys.stderr):  # Trainer prints its progress.
        result = train(
            args.corpora,
            args.output,
            recipe,
            story_per=args.story_per,
            save_steps=args.save_steps,
            keep_checkpoints=args.keep_checkpoints,
            overwrite=args.overwrite,
        )
    if result:
        print(f"Trained for {result['steps']} steps on {result['stories_seen']} stories. Saved in {args.output}.")
        for name, before in result["before"].items():
            print(f"validation {name.replace('_', '-')}: {before:.2f} before, {result['after'][name]:.2f} after")
