import copy
import math
import shutil
from random import Random
from statistics import fmean

import pytest
import torch

from hf_visual_logits import ARELTrainer, ARELTrainingArguments, RewardModel
from hf_visual_logits.text.sentences import split_sentences
from hf_visual_logits.training.collator import IGNORED
from hf_visual_logits.training.policy_gradient import RowSampler, advantages, policy_loss
from hf_visual_logits.training.reward_learning import arel_loss, gan_loss, shuffled_words
from tests import tiny
from tests.training.runs import arel, assert_same_weights, contrastive


def logged(trainer, name):
    return [log[name] for log in trainer.state.log_history if name in log]


@pytest.fixture(scope="module")
def on_photos(tmp_path_factory):
    """A reward that has learnt from albums whose stories name their photos."""
    folder = tmp_path_factory.mktemp("arel")
    for colour in tiny.COLOURS:
        tiny.photo(colour).save(folder / f"{colour}.png")
    rows = [{"text": text, "images": [str(folder / f"{text.split()[3]}.png")]} for text in tiny.STORIES]
    trainer = arel(folder, rows=rows, reward_warmup_steps=120, max_steps=1)
    trainer.train()
    trainer.save_model()
    return trainer


def test_the_photo_changes_which_story_ranks_higher(on_photos, scorer):
    stories = [tiny.STORIES[0], tiny.STORIES[0].replace("cherry", "ocean")]
    red, blue = (on_photos.reward_model.score(stories, [[tiny.photo(c)]] * 2, scorer) for c in ("cherry", "ocean"))
    assert on_photos.reward_model.subjects == "photos"
    assert red[0] > red[1] and blue[1] > blue[0]


def test_corrupted_stories_rank_lower_and_rewards_are_bounded(on_photos, scorer):
    sentences = split_sentences(tiny.STORIES[0])
    stories = [tiny.STORIES[0], " ".join(shuffled_words(sentences, Random(0))), f"{sentences[0]} " * 3, ""]
    human, *corrupted = on_photos.reward_model.score(stories, [[tiny.photo("cherry")]] * 4, scorer)
    assert 1 > human > max(corrupted) and min(corrupted) == -1


def test_the_saved_reward_gives_the_same_scores_and_is_no_pickle(on_photos, scorer, tmp_path):
    folder, asked = on_photos.args.output_dir, (tiny.STORIES[:2], [tiny.album(3)] * 2, scorer)
    assert RewardModel.load(folder).score(*asked) == on_photos.reward_model.score(*asked)
    files = shutil.copytree(f"{folder}/reward", tmp_path / "reward").iterdir()
    assert {path.suffix for path in files} <= {".json", ".safetensors", ".md"}


def test_a_storys_reward_does_not_depend_on_its_batch(on_photos):
    stories, subjects = [["We saw it."], split_sentences(tiny.STORIES[5] * 2)], [torch.ones(1, 8)] * 2
    reward = on_photos.reward_model
    assert reward(stories, subjects)[0].item() == pytest.approx(reward(stories[:1], subjects[:1]).item(), abs=1e-5)


def test_every_part_of_the_reward_is_trained_the_convolutions_too(tmp_path):
    trainer = arel(tmp_path, negatives=False)
    before = copy.deepcopy(trainer.reward_model.state_dict())
    trainer.train()
    assert [layer.kernel_size for layer in trainer.reward_model.convolutions] == [(2,), (3,), (4,), (5,)]
    assert [name for name, now in trainer.reward_model.state_dict().items() if torch.equal(now, before[name])] == []


def test_the_entropy_term_raises_the_entropy(tmp_path):
    def entropy_after(weight):
        trainer = arel(tmp_path, entropy_weight=weight, policy_weight=1, max_steps=6)
        trainer.train()
        return logged(trainer, "entropy")[-1]

    assert entropy_after(20) > entropy_after(0) + 0.1


def test_the_objectives_by_arithmetic():
    human, sampled = torch.tensor([0.6, 0.2]), torch.tensor([-0.5])
    assert arel_loss(human, sampled).item() == pytest.approx(-0.9)
    assert gan_loss(human, sampled).item() == pytest.approx(-(math.log(0.8 * 0.6) / 2 + math.log(0.75)))
    assert advantages(torch.tensor([[1.0, 3.0], [7.0, 5.0]])).tolist() == pytest.approx([-1, 1, 1, -1], abs=1e-5)

    logits, labels = torch.tensor([0.25, 0.75]).log().expand(2, 2, 2), torch.tensor([[IGNORED, 0], [IGNORED, 1]])
    entropy = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    loss, _ = policy_loss(logits, labels, torch.tensor([1.0, -1.0]), 0.1)
    assert loss.item() == pytest.approx(-(math.log(0.25) - math.log(0.75)) / 2 - 0.1 * entropy)


def test_tokens_are_drawn_by_their_probabilities():
    chances = torch.tensor([0.0, 0.2, 0.0, 0.8, 0.0])
    scores = RowSampler([Random(row) for row in range(2000)])(None, chances.log().expand(2000, -1))
    shares = scores.exp().mean(0)
    assert shares.tolist() == pytest.approx(chances.tolist(), abs=0.03) and not shares[::2].any()


def test_a_resumed_reward_keeps_its_scorer_when_the_default_has_changed(tmp_path, clip_folder, monkeypatch):
    def trainer(default):
        monkeypatch.setattr("hf_visual_logits.training.arel.DEFAULT_SCORER", default)
        like = arel(tmp_path / "run", save_steps=1)
        parts = {"train_dataset": like.train_dataset, "processing_class": like.processing_class}
        return ARELTrainer(like.model, like.args, **parts, lexicon=tiny.WORDS)

    unbroken, resumed = trainer(clip_folder), trainer(tiny.ColourScorer())
    unbroken.train()
    resumed.train(str(tmp_path / "run" / "checkpoint-1"))
    assert resumed.reward_model.scorer == clip_folder
    assert_same_weights(unbroken.reward_model.state_dict(), resumed.reward_model.state_dict())


def test_on_a_toy_task_the_policys_reward_rises(tmp_path):
    options = {"objective": "metric", "metric": "rouge_l", "policy_weight": 1, "num_samples": 8, "max_new_tokens": 4}
    rows = [{"text": "the garden party near the house."}] * 4
    trainer = arel(tmp_path, rows=rows, cues=False, max_steps=40, per_device_train_batch_size=4, **options)
    trainer.train()
    rewards = logged(trainer, "sampled_reward")
    assert fmean(rewards[-5:]) > fmean(rewards[:5]) + 0.15


@pytest.mark.parametrize("metric", ["bleu", "cider", pytest.param("meteor", marks=pytest.mark.slow)])
def test_each_metric_rewards_the_reference_most(metric):
    from hf_visual_logits.training.metric_reward import MetricReward

    if metric == "meteor" and not shutil.which("java"):
        pytest.skip("METEOR needs Java")
    told = [tiny.STORIES[0], tiny.STORIES[1], "Nothing", ""]
    same, near, far, empty = MetricReward(metric, tiny.STORIES)(told, [tiny.STORIES[:1]] * 4)
    assert same > near > max(far, empty)


def test_mle_is_the_same_loop_with_no_reward(tmp_path):
    likelihood = contrastive(tmp_path, contrastive_weight=0, per_device_train_batch_size=2)
    options = {"cues": False, "max_steps": 1, "optim": "sgd", "learning_rate": 0.5}
    mle = arel(tmp_path, rows=list(likelihood.train_dataset), objective="mle", **options)
    assert mle.train().training_loss == pytest.approx(likelihood.train().training_loss)
    assert mle.reward_model is None


@pytest.mark.parametrize("objective", ["arel", "gan"])
def test_policy_reward_and_both_optimisers_resume(tmp_path, objective):
    unbroken, resumed = (arel(tmp_path / name, objective=objective, max_steps=4, save_steps=2) for name in "ab")
    unbroken.train()
    resumed.train(str(tmp_path / "a" / "checkpoint-2"))
    assert_same_weights(unbroken.model.state_dict(), resumed.model.state_dict())
    assert_same_weights(unbroken.reward_model.state_dict(), resumed.reward_model.state_dict())


@pytest.mark.parametrize("setting", [{"objective": "ppo"}, {"num_samples": 1}, {"policy_weight": 2}, {"margin": -1}])
def test_arguments_out_of_range_are_refused_by_name(tmp_path, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        ARELTrainingArguments(str(tmp_path), **setting)
