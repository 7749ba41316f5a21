import copy

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from torch.nn.functional import cosine_similarity
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments

from hf_visual_logits import VisualPlanner, contrastive_loss
from hf_visual_logits.training.collator import IGNORED
from tests import tiny
from tests.training.runs import UNEVEN, assert_same_weights, contrastive


def test_the_loss_equals_eq_6_written_as_loops():
    torch.manual_seed(0)
    hidden, mask = torch.randn(3, 5, 4) + 1, torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0], [0, 0, 0, 1, 1]])
    stories = []
    for story in (states[kept.bool()] for states, kept in zip(hidden, mask, strict=True)):
        pairs = [(a, b) for i, a in enumerate(story) for j, b in enumerate(story) if i != j]
        stories.append(sum(max(0, 0.5 - 1 + cosine_similarity(a, b, dim=0)) for a, b in pairs) / len(pairs))
    assert contrastive_loss(hidden, mask).item() == pytest.approx(sum(stories) / 3)


def test_two_accumulated_batches_of_2_equal_one_of_4(tmp_path):
    whole = contrastive(tmp_path / "a", per_device_train_batch_size=4)
    halves = contrastive(tmp_path / "b", per_device_train_batch_size=2, gradient_accumulation_steps=2)
    assert whole.train().training_loss == pytest.approx(halves.train().training_loss)
    assert_same_weights(whole.model.state_dict(), halves.model.state_dict())
    log = halves.state.log_history[0]
    assert log["loss"] == pytest.approx(log["likelihood_loss"] + log["contrastive_loss"], abs=1e-3)


@pytest.mark.parametrize("family", ["gpt2", "llama", "opt", "bloom"])
def test_without_its_weight_the_loss_is_trainers_own(tmp_path, tokenizer, family):
    model = tiny.language_model(tokenizer, family, **{"dropout": 0.0} if family == "opt" else {})
    ours = contrastive(tmp_path, model, contrastive_weight=0, cues=True, cue_dropout=0, per_device_train_batch_size=4)
    args = TrainingArguments(tmp_path, max_steps=1, optim="sgd", learning_rate=0.5, remove_unused_columns=False)
    plain = Trainer(copy.deepcopy(ours.model), args, ours.data_collator, ours.train_dataset)
    assert ours.train().training_loss == pytest.approx(plain.train().training_loss)
    assert_same_weights(ours.model.state_dict(), plain.model.state_dict())


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    options = {"max_steps": 5, "save_steps": 3, "per_device_train_batch_size": 2, "cues": True, "optim": "adamw_torch"}
    unbroken, resumed = (contrastive(tmp_path / name, learning_rate=0.01, **options) for name in "ab")
    unbroken.train()
    resumed.train(str(tmp_path / "a" / "checkpoint-3"))
    assert_same_weights(unbroken.model.state_dict(), resumed.model.state_dict())


@pytest.mark.parametrize("way", ["plain", "bf16", "gradient_checkpointing", "lora"])
def test_training_lowers_both_losses(tmp_path, tokenizer, way):
    model = tiny.language_model(tokenizer, "llama")
    if way == "lora":
        model = get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear"))
    options = {way: True} if way in ("bf16", "gradient_checkpointing") else {}
    trainer = contrastive(tmp_path, model, max_steps=12, optim="adamw_torch", learning_rate=0.01, margin=1, **options)
    before = trainer.evaluate(trainer.train_dataset)
    trainer.train()
    after = trainer.evaluate(trainer.train_dataset)
    assert after["eval_likelihood_loss"] < before["eval_likelihood_loss"]
    assert after["eval_contrastive_loss"] < before["eval_contrastive_loss"]
    assert trainer.predict(trainer.train_dataset).predictions.shape[::2] == (len(UNEVEN), len(tokenizer))


def test_the_end_token_is_learned_and_neither_padding_nor_cues_are(tmp_path, tokenizer):
    batch = contrastive(tmp_path, cues=True, cue_dropout=0).data_collator([{"text": text} for text in UNEVEN])
    assert [tokenizer.decode(row[row != IGNORED]) for row in batch["labels"]] == [f" {s}<|end|>" for s in UNEVEN]
    assert all("Story:" in tokenizer.decode(row) for row in batch["input_ids"])


def test_cues_are_drawn_afresh_each_epoch(tmp_path):
    collator, drawn = contrastive(tmp_path, cues=True, cue_dropout=0).data_collator, []
    for collator.epoch in (0, 0, *range(1, 30)):
        drawn.append(collator.cues(["We saw the cherry.", "It was near the house."]))
    assert drawn[0] == drawn[1] != drawn[2]
    assert 15 < sum("cherry" in cues[0] for cues in drawn) < len(drawn)


def test_a_tokenized_data_set_and_long_stories(tmp_path, tokenizer):
    trainer = contrastive(tmp_path, max_length=16)
    trainer.train_dataset = Dataset.from_dict(dict(tokenizer([" ".join(tiny.STORIES)] * 2)))
    assert next(iter(trainer.get_train_dataloader()))["input_ids"].shape == (2, 16)


@pytest.mark.parametrize("photos", [2, 12])
def test_the_saved_model_gets_the_prompt_that_it_was_trained_on(tmp_path, tokenizer, scorer, photos):
    trainer = contrastive(tmp_path, cues=True)
    trainer.train()
    trainer.save_model()
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    planner = VisualPlanner(tiny.album(photos), model, tokenizer, scorer=scorer, lexicon=tiny.WORDS)
    assert planner.prompt() == trainer.data_collator.prompt(planner.cues)
    assert planner.prompt().count(";") == photos - 1
    assert model.config.use_cache and not trainer.model.training
