"""Cases of the `train` command. As a script, it runs them all in one of `torchrun`'s processes."""

import sys
from pathlib import Path
from unittest.mock import patch

import torch
from safetensors.torch import save_model
from torch import nn

from hf_visual_logits import ContrastiveTrainer
from hf_visual_logits.cli.main import main
from hf_visual_logits.training import run, trainable
from tests.clean_exit import fail_if_the_groups_threads_outlive_the_program

CASES = {
    "contrastive": [],
    "mle": ["--objective", "mle", "--gradient-checkpointing"],
    "arel": ["--objective", "arel"],
    "gan": ["--objective", "gan", "--lora", "2"],
    "metric": ["--objective", "metric", "--metric", "rouge_l"],
    "lora": ["--lora", "2"],
}


def train(folder, case, processes):
    """Runs a case on a global batch of 4, and keeps this process's weights from before they are merged or saved."""
    fit = ContrastiveTrainer.train

    def fit_and_keep(trainer, *args, **kwargs):
        models = nn.ModuleDict({"policy": trainer.model, "reward": getattr(trainer, "reward_model", None)})
        if processes == 1:
            save_model(models, folder / f"{case}-start.safetensors")
        fit(trainer, *args, **kwargs)
        save_model(models, folder / f"{case}-{trainer.args.process_index}-of-{processes}.safetensors")

    arguments = [folder / "corpus.txt", "--output", folder / f"{case}-{processes}", "--batch-size", 4 // processes]
    arguments += ["--model", folder / "base", "--scorer", folder / "clip", "--lexicon", folder / "words.txt"]
    arguments += ["--steps", 2, "--reward-warmup-steps", 1, *CASES[case]]
    # In float32 on any processor, since half precision rounds differently in batches of another size.
    with (
        patch.object(ContrastiveTrainer, "train", fit_and_keep),
        patch.object(run, "has_bfloat16", return_value=False),
        patch.object(trainable, "choose_dtype", return_value=torch.float32),
    ):
        return main(["train", *map(str, arguments)])


if __name__ == "__main__":
    fail_if_the_groups_threads_outlive_the_program()
    for name in CASES:
        assert train(Path(sys.argv[1]), name, 2) == 0, name
    assert train(Path(sys.argv[1]), "lora", 2) == 1, "every process must hear that the folder holds a model"
