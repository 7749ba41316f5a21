"""The tokens of each preset, in each way of generating. Those of `paper` and `magic` never change."""

import json
from pathlib import Path

import pytest
import torch

from tests import tiny
from tests.generating import generate

PINNED = Path(__file__).with_name("pinned_tokens.json")

# `default` and `fast` are tuned from release to release, so fixed values are written out, with every term on.
_WORDING = {"repeat_penalty": 1.5, "filler_penalty": 1, "long_sentence_words": 10, "plain_prose": True}
_WORDS = {"bonus": 1.5, "cue_order": 1, "urgency": 0.2, "sigma": 0.7, "absence_penalty": 3}
_WEIGHING = {"num_candidates": 6, "strength": 0.2, "contest_margin": 0.7, "degeneration_penalty": 1, "foresight": 1}
SETTINGS = {"default": _WORDING | _WORDS | _WEIGHING, "fast": _WORDING | _WORDS, "paper": {}, "magic": {}}
WAYS = {
    "greedy": {},
    "sampling": {"do_sample": True, "temperature": 0.7, "top_k": 20},
    "beams": {"num_beams": 2},
    "batch": {"prompts": ["We saw", "Then my friend found a"]},
    "prompt lookup": {"prompts": [tiny.STORIES[0] * 2], "prompt_lookup_num_tokens": 3},
}


def tokens(plan, model, tokenizer, preset, way):
    albums = [tiny.album(2), tiny.album(3)[::-1]] if way == "batch" else tiny.album(2)
    planner = plan(albums, preset=preset, **SETTINGS[preset], max_sentence_words=7, min_sentence_words=3)
    torch.manual_seed(0)
    return generate(model, tokenizer, planner, **WAYS[way], max_new_tokens=30)


@pytest.mark.parametrize("preset", SETTINGS)
@pytest.mark.parametrize("way", WAYS)
def test_the_same_settings_give_the_same_tokens(plan, model, tokenizer, preset, way):
    assert tokens(plan, model, tokenizer, preset, way) == json.loads(PINNED.read_text())[f"{preset}, {way}"]
