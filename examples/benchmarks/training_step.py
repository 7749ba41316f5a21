"""The time of a `ContrastiveTrainer` step against a plain `Trainer` step, on the same batches."""

import argparse
from contextlib import redirect_stdout
from io import StringIO
from tempfile import TemporaryDirectory

from datasets import Dataset
from tables import print_setup
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer

from hf_visual_logits import ContrastiveTrainer, ContrastiveTrainingArguments
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.corpora import read_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", required=True)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--steps", type=int, default=3, help="in each turn (default: %(default)s)")
    parser.add_argument("--turns", type=int, default=3, help="(default: %(default)s)")
    args = parser.parse_args()
    quieten_libraries()
    print_setup()
    model, tokenizer = AutoModelForCausalLM.from_pretrained(args.model), AutoTokenizer.from_pretrained(args.model)
    stories = Dataset.from_dict({"sentences": read_corpus(args.corpus)[: 4 * args.steps]})

    with TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        options = {"per_device_train_batch_size": 4, "num_train_epochs": 1, "save_strategy": "no", "disable_tqdm": True}
        arguments = ContrastiveTrainingArguments(folder, report_to="none", **options)
        ours = ContrastiveTrainer(model, arguments, train_dataset=stories, processing_class=tokenizer)
        plain = Trainer(model, arguments, ours.data_collator, train_dataset=stories)
        # In turns, so that a slow spell of the machine falls on both. The first turn warms up.
        turns = [[t.train().metrics["train_runtime"] for t in (ours, plain)] for _ in range(args.turns + 1)][1:]
    contrastive, baseline = (sum(times) / (args.turns * args.steps) for times in zip(*turns, strict=True))
    print(f"A step of 4 stories: {contrastive:.2f} s against {baseline:.2f} s, {contrastive / baseline:.2f} times.")


if __name__ == "__main__":
    main()
