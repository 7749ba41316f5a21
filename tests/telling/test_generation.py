"""Rows share one reading of what their prompts have in common, and find what `generate()` alone would."""

import pytest
import torch
from transformers import DynamicCache

from hf_visual_logits.models.tokens import left_padded
from hf_visual_logits.telling import caches
from hf_visual_logits.telling.generation import generate
from tests import tiny

PROMPTS = ["We had fun at the party, and then we went", "Here is a story"]
SHARING = [f"{tiny.STORIES[0]} {end}" for end in ("We", "Then my friend found a", "It was")]


def search(model, tokenizer, prompts=PROMPTS, **options):
    return generate(model, tokenizer, prompts, [], end_ids=[0], budget=6, options={"num_beams": 3, **options})[0]


def plain_search(model, tokenizer, prompts=PROMPTS, num_beams=3):
    inputs = left_padded(tokenizer, prompts, 0)
    return model.generate(**inputs, num_beams=num_beams, max_new_tokens=6, pad_token_id=0).tolist()


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize(("prompts", "beams"), [(PROMPTS, 3), (SHARING, 1), (SHARING, 2)])
def test_the_tokens_are_those_of_plain_generate(family, prompts, beams, tokenizer):
    model = tiny.language_model(tokenizer, family)
    assert search(model, tokenizer, prompts, num_beams=beams) == plain_search(model, tokenizer, prompts, beams)


@pytest.mark.parametrize(
    ("prompts", "options"),
    [(["a", PROMPTS[0]], {}), (PROMPTS, {"use_cache": False}), (PROMPTS, {"cache_implementation": "static"})],
)
def test_a_prompt_of_one_token_and_a_cache_of_the_users_choice(prompts, options, model, tokenizer):
    assert search(model, tokenizer, prompts, **options) == plain_search(model, tokenizer, prompts)


@pytest.mark.parametrize(
    "options", [{"num_beams": 1}, {"num_beams": 3}, {"num_beams": 1, "prompt_lookup_num_tokens": 3}]
)
def test_a_cache_that_runs_out_of_room_or_is_cut_back_loses_nothing(options, model, tokenizer, monkeypatch):
    monkeypatch.setattr(caches, "_ROOM", 1)
    prompts = [tiny.STORIES[0] * 2]
    assert search(model, tokenizer, prompts, **options) == plain_search(model, tokenizer, prompts, options["num_beams"])


def passes(model, *arguments, **options):
    shapes = []
    with model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape)):
        search(model, *arguments, **options)
    return shapes


def test_each_prompt_is_read_once_for_its_beams(model, tokenizer):
    shapes = passes(model, tokenizer)
    assert shapes[0][0] == 2 and set(shapes[1:]) == {(6, 1)}


def test_the_start_that_prompts_share_is_read_once(model, tokenizer):
    longest, shortest = (len(tokenizer(SHARING[at]).input_ids) for at in (1, 0))
    assert passes(model, tokenizer, SHARING, num_beams=1)[:2] == [(1, shortest - 2), (3, longest - shortest + 1)]


@pytest.mark.parametrize("family", ["mamba", "lfm2"])
def test_a_recurrent_model_reads_no_prompt_in_vain(family, tokenizer):
    assert {rows for rows, _ in passes(tiny.language_model(tokenizer, family), tokenizer, SHARING)} == {9}


def test_a_cache_gives_each_beam_its_own_past_however_they_are_swapped():
    random, both = torch.Generator().manual_seed(0), [DynamicCache(), DynamicCache()]
    prompt = torch.randn(1, 2, 3, 4, generator=random).repeat(4, 1, 1, 1)
    for cache in both:
        cache.update(prompt, -prompt, 0)
    caches.make_roomy(both[0])
    for step in range(100):
        new, sources = torch.randn(4, 2, 1, 4, generator=random), torch.randint(4, (4,), generator=random)
        ours, plain = (cache.update(new, -new, 0) for cache in both)
        assert all(map(torch.equal, ours, plain))
        for cache in both if step % 7 else ():
            cache.reorder_cache(sources)
