"""Beams share one reading of their prompt, and find what `generate()` alone would."""

import pytest

from hf_visual_logits.decoding.writing import left_padded
from hf_visual_logits.telling.generation import generate
from tests import tiny

PROMPTS = ["We had fun at the party, and then we went", "Here is a story"]


def search(model, tokenizer, prompts=PROMPTS, **options):
    return generate(model, tokenizer, prompts, [], end_ids=[0], budget=6, options={"num_beams": 3, **options})[0]


def plain_search(model, tokenizer, prompts=PROMPTS):
    return model.generate(**left_padded(tokenizer, prompts, 0), num_beams=3, max_new_tokens=6, pad_token_id=0).tolist()


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_beams_are_those_of_plain_generate(family, tokenizer):
    model = tiny.language_model(tokenizer, family)
    assert search(model, tokenizer) == plain_search(model, tokenizer)


@pytest.mark.parametrize(
    ("prompts", "options"),
    [(["a", PROMPTS[0]], {}), (PROMPTS, {"use_cache": False}), (PROMPTS, {"cache_implementation": "static"})],
)
def test_a_prompt_of_one_token_and_a_cache_of_the_users_choice(prompts, options, model, tokenizer):
    assert search(model, tokenizer, prompts, **options) == plain_search(model, tokenizer, prompts)


def test_each_prompt_is_read_once(model, tokenizer):
    shapes = []
    with model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape)):
        search(model, tokenizer)
    assert shapes[0][0] == 2 and set(shapes[1:]) == {(6, 1)}
