import pytest
import torch
from peft import LoraConfig, PromptTuningConfig, get_peft_model

from hf_visual_logits.decoding.lookahead import Lookahead
from hf_visual_logits.decoding.masked_pass import takes_a_mask
from tests import plain, tiny

CANDIDATES = tuple(range(20, 31))


def penalties(lookahead, texts, candidates):
    return [outlook.penalty for outlook in lookahead(list(map(tuple, texts)), candidates, [None] * len(texts))]


def assert_equals_plain(model, calls):
    """Each call is a batch of texts. Later rows have fewer candidates."""
    lookahead = Lookahead(model)
    for texts in calls:
        candidates = [CANDIDATES[3 * row :] for row in range(len(texts))]
        for found, text, tokens in zip(penalties(lookahead, texts, candidates), texts, candidates, strict=True):
            assert found.tolist() == pytest.approx(plain.penalties(model, text, tokens), abs=2e-4)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_penalty_equals_a_plain_recomputation(tokenizer, family):
    ids = list(range(40, 54))
    growing = [[ids[:10], [5, 6]], [ids[:11], [5, 6, 7]], [ids[:13]]]
    swapped_and_shrunk = [[[*ids[:11], 7], ids, [*ids[:13], 8]], [ids[:3], [*ids[:2], *ids]], [[9]]]
    assert_equals_plain(tiny.language_model(tokenizer, family), growing + swapped_and_shrunk)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_promise_equals_a_plain_recomputation(tokenizer, family):
    model = tiny.language_model(tokenizer, family, vocab_size=len(tokenizer) + 5)
    texts, candidates = [(5, 6, 7), (8,), (9, 10)], [CANDIDATES, CANDIDATES[:2], CANDIDATES[4:]]
    worths = [3 * torch.rand(len(tokenizer)), None, -torch.rand(len(tokenizer))]
    found = [outlook.promise.tolist() for outlook in Lookahead(model)(texts, candidates, worths)]
    assert found[1] == [0, 0]
    for row in (0, 2):
        assert found[row] == pytest.approx(plain.promises(model, texts[row], candidates[row], worths[row]), abs=2e-4)


def test_the_penalty_sees_a_lora_adapter(tokenizer):
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False)
    model = get_peft_model(tiny.language_model(tokenizer, "llama"), lora).eval()
    assert_equals_plain(model, [[[5, 6, 7]], [[5, 6, 7, 8]]])


def test_a_prompt_tuning_adapter_is_refused(tokenizer):
    tuned = get_peft_model(
        tiny.language_model(tokenizer), PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    )
    with pytest.raises(ValueError, match="prompt-tuning"):
        Lookahead(tuned)


def test_all_candidates_of_all_rows_take_one_pass_where_the_family_allows(tokenizer):
    model, passes = tiny.language_model(tokenizer), []
    model.get_decoder().register_forward_hook(lambda _, __, output: passes.append(output[0].shape[:2]))
    lookahead = Lookahead(model)
    for length in (3, 4, 5):
        penalties(lookahead, [range(length), range(7, 9 + length)], [tuple(range(45))] * 2)
    assert passes == [(1, 3), (1, 5), (2, 45), (2, 46), (2, 46)]  # The first two read the prompts.


def test_flash_attention_is_given_no_4d_mask(tokenizer):
    model = tiny.language_model(tokenizer, "llama")
    assert takes_a_mask(model)
    model.config._attn_implementation = "flash_attention_2"
    assert not takes_a_mask(model)


def test_the_last_position_of_the_context_has_a_penalty(tokenizer):
    model, ids = tiny.language_model(tokenizer, n_positions=12), list(range(40, 52))
    found = penalties(Lookahead(model), [ids], [CANDIDATES])[0].tolist()
    assert found == pytest.approx(plain.penalties(model, ids[1:], CANDIDATES), abs=1e-5)
