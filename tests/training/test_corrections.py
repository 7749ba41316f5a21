import copy
from unittest.mock import PropertyMock, patch

import pytest
import torch
from torch.nn.functional import softplus

from hf_visual_logits.formats.scene_corpus import parse_scene_row
from hf_visual_logits.prompts.scene_writer import main_lesson
from tests import tiny
from tests.training.runs import CORRECTED_ROWS, assert_same_weights, contrastive, correction

NAILS = "<|end|>Photos:\n1. nails\n2. a cat\n3. a sign\nStory:\n1. "
BEFORE_THE_SIGN = f"{NAILS}We did our nails.\n2. The cat slept.\n3. "
PAIRS = [
    (NAILS, "We did our nails.", "We went to a salon."),
    (BEFORE_THE_SIGN, "We saw a sign.", "We saw home again."),
    ("<|end|>Photos:\n1. a dog\nStory:\n1. ", "A dog came.", "My aunt came."),
    ("<|end|>Photos:\n1. a pier\nStory:\n1. ", "It was long", "It was long ago"),
]


def margins(model, tokenizer):
    """Each text in a pass of its own."""

    def log_p(text):
        ids = tokenizer(text, return_tensors="pt").input_ids
        return -model(ids, labels=ids).loss * (ids.shape[1] - 1)

    return torch.stack([log_p(start + kept) - log_p(start + replaced) for start, kept, replaced in PAIRS])


@pytest.mark.parametrize(("family", "rows"), [("llama", 4), ("gpt2", 4), ("bloom", 8)])
@pytest.mark.parametrize("training", [True, False])
def test_the_loss_is_the_contrastive_trainers_plus_that_of_the_pairs(tmp_path, tokenizer, family, rows, training):
    model = tiny.language_model(tokenizer, family)
    trainers = correction(tmp_path, model, preference_weight=0.5), contrastive(tmp_path, model)
    model.eval()
    model.training = training  # The path of a training step, without its dropout.
    losses = []
    for trainer in trainers:
        trainer.current_gradient_accumulation_steps = 1
        (batch,), tokens = trainer.get_batch_samples(iter([trainer.data_collator(CORRECTED_ROWS)]), 1, "cpu")
        losses.append(trainer.compute_loss(model, batch, num_items_in_batch=tokens))
    assert len(trainers[0].data_collator(CORRECTED_ROWS)["input_ids"]) == rows
    expected = 0.5 * softplus(-margins(model, tokenizer)).sum() / len(CORRECTED_ROWS)
    assert (losses[0] - losses[1]).item() == pytest.approx(expected.item(), rel=1e-3)


def test_the_pairs_make_a_replaced_sentence_lose_by_more_than_likelihood_alone_does(tmp_path, tokenizer):
    start, won = tiny.language_model(tokenizer, "llama"), []
    for weight in (0, 0.1):
        trainer = correction(tmp_path, copy.deepcopy(start), preference_weight=weight, max_steps=5, learning_rate=0.1)
        trainer.train()
        won.append(softplus(-margins(trainer.model, tokenizer)).sum())
    assert won[1] < won[0]


def test_accumulated_batches_of_corrections_make_the_update_of_one(tmp_path, tokenizer):
    start, weights = tiny.language_model(tokenizer, "llama"), []
    for size in (4, 1):
        batches = {"per_device_train_batch_size": size, "gradient_accumulation_steps": 4 // size}
        trainer = correction(tmp_path, copy.deepcopy(start), preference_weight=0.1, **batches)
        trainer.train()
        weights.append(trainer.model.state_dict())
    assert_same_weights(*weights)


@pytest.mark.parametrize(
    ("given", "pairs"),
    [({}, 2), ({"continues": True}, 1), ({"opening": "We"}, 2), ({"opening": "We did"}, 1)],
)
def test_what_the_prompt_gives_is_in_no_pair(given, pairs):
    assert len(main_lesson(parse_scene_row(CORRECTED_ROWS[0] | given, "row")).pairs) == pairs


def test_data_parallel_is_given_no_tensor_that_it_would_split_wrongly(tmp_path, tokenizer):
    model, given = tiny.language_model(tokenizer, "llama").train(), {}
    trainer = correction(tmp_path, model)
    trainer.current_gradient_accumulation_steps = 1
    model.register_forward_pre_hook(lambda _, __, inputs: given.update(inputs), with_kwargs=True)
    with patch.object(type(trainer.args), "n_gpu", PropertyMock(return_value=2)):
        trainer.compute_loss(model, trainer.data_collator(CORRECTED_ROWS))
    assert {len(tensor) for tensor in given.values() if torch.is_tensor(tensor)} == {len(CORRECTED_ROWS)}
