"""What was saved in format 1 still opens."""

import shutil
from pathlib import Path

import pytest
import torch

from hf_visual_logits import RewardModel
from hf_visual_logits.models.hub import find_profile

FORMATS = Path(__file__).parents[1] / "formats"


def test_a_profile_of_format_1_keeps_its_cues_and_its_form(tmp_path):
    shutil.copy(FORMATS / "storyteller_1.json", tmp_path / "storyteller.json")
    profile = find_profile(str(tmp_path))
    assert profile.cue_template.render([["sea", "sand"], ["boat"]]) == " sea sand; boat. Story:"
    assert profile.vist_form and not profile.scenes


def test_a_reward_of_format_1_keeps_its_scorer_and_its_rewards():
    reward = RewardModel.load(FORMATS / "reward_1")
    assert reward.scorer == "google/siglip-base-patch16-224"
    rewards = reward([["We saw it."], ["It saw.", "We."]], [torch.ones(1, 3), torch.eye(3)[:2]])
    assert rewards.tolist() == pytest.approx([-0.171688, -0.195652], abs=1e-5)
