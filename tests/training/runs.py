"""Small training runs."""

from unittest.mock import patch

import torch
from datasets import Dataset

from hf_visual_logits import ARELTrainer, ContrastiveTrainer, CorrectionTrainer
from tests import tiny

UNEVEN = ["We saw it.", tiny.STORIES[0], f"{tiny.STORIES[20]} {tiny.STORIES[41]}", "It was near the house."]
SCENE_ROWS = [
    *(
        {"scenes": [word] * count, "sentences": [f"We saw the {word}."] * count, "title": f"The {word}"}
        for word in tiny.WORDS
        for count in (1, 3, 4)
    ),
    *({"scene": word, "caption": f"A {word}."} for word in tiny.WORDS),
]
CORRECTED_ROWS = [
    {
        "scenes": ["nails", "a cat", "a sign"],
        "sentences": ["We did our nails.", "The cat slept.", "We saw a sign."],
        "rejected": ["We went to a salon.", "The cat slept.", "We saw home again."],
    },
    {"scenes": ["a dog"], "sentences": ["A dog came."], "rejected": ["My aunt came."]},
    {"scenes": ["a bus", "a pier"], "sentences": ["We took a bus.", "It stopped."], "rejected": None},
    {"scenes": ["a pier"], "sentences": ["It was long"], "rejected": ["It was long ago"]},
]


def contrastive(folder, model=None, rows=None, **options):
    options = {"max_steps": 1, "optim": "sgd", "learning_rate": 0.5, **options}
    return _trainer(ContrastiveTrainer, folder, model, rows or [{"text": text} for text in UNEVEN], options)


def correction(folder, model=None, rows=None, **options):
    options = {"max_steps": 1, "optim": "sgd", "learning_rate": 0.5, **options}
    return _trainer(CorrectionTrainer, folder, model, rows or CORRECTED_ROWS, options)


def arel(folder, model=None, rows=None, **options):
    small = {"max_steps": 2, "per_device_train_batch_size": 2, "max_new_tokens": 12, "reward_warmup_steps": 1}
    options = {"cues": True, "learning_rate": 0.01, **small, **options}
    return _trainer(ARELTrainer, folder, model, rows or [{"text": text} for text in tiny.STORIES], options)


def interrupted_at(step):
    training_step = ContrastiveTrainer.training_step

    def interrupt(self, *args):
        if self.state.global_step == step:
            raise KeyboardInterrupt
        return training_step(self, *args)

    return patch.object(ContrastiveTrainer, "training_step", interrupt)


def assert_same_weights(first, second):
    torch.testing.assert_close(dict(first), {name: second[name] for name in first}, atol=2e-5, rtol=0)


def _trainer(kind, folder, model, rows, options):
    tokenizer = tiny.byte_tokenizer()
    quiet = {"use_cpu": True, "logging_steps": 1, "report_to": "none", "disable_tqdm": True}
    return kind(
        model or tiny.language_model(tokenizer),
        kind.arguments_class(str(folder), **quiet | options),
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
        scorer=tiny.ColourScorer(),
        lexicon=tiny.WORDS,
    )
