import pytest
import torch
from peft import LoraConfig, PromptTuningConfig, get_peft_model

from hf_visual_logits.decoding.lookahead import Lookahead, takes_a_mask
from tests import plain, tiny

CANDIDATES = list(range(20, 31))


def assert_equals_plain(model, calls):
    lookahead = Lookahead(model)
    for row, tokens in calls:
        found = lookahead.penalty(row, tuple(tokens), torch.tensor(CANDIDATES)).tolist()
        assert found == pytest.approx(plain.penalties(model, tokens, CANDIDATES), abs=2e-4)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_penalty_equals_a_plain_recomputation(tokenizer, family):
    ids = list(range(40, 54))
    growing = [(0, ids[:10]), (0, ids[:11]), (0, ids[:13])]
    swapped_and_shrunk = [(1, ids), (0, [*ids[:11], 7]), (0, ids[:3]), (0, [9])]
    assert_equals_plain(tiny.language_model(tokenizer, family), growing + swapped_and_shrunk)


def test_the_penalty_sees_a_lora_adapter(tokenizer):
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False)
    model = get_peft_model(tiny.language_model(tokenizer, "llama"), lora).eval()
    assert_equals_plain(model, [(0, [5, 6, 7]), (0, [5, 6, 7, 8])])


def test_a_prompt_tuning_adapter_is_refused(tokenizer):
    tuned = get_peft_model(
        tiny.language_model(tokenizer), PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    )
    with pytest.raises(ValueError, match="prompt-tuning"):
        Lookahead(tuned)


def test_all_candidates_take_one_pass_where_the_family_allows(tokenizer):
    model, passes = tiny.language_model(tokenizer), []
    model.get_decoder().register_forward_hook(lambda *_: passes.append(1))
    lookahead = Lookahead(model)
    for length in (3, 4, 5):
        lookahead.penalty(0, tuple(range(length)), torch.arange(45))
    assert len(passes) == 3


def test_flash_attention_is_given_no_4d_mask(tokenizer):
    model = tiny.language_model(tokenizer, "llama")
    assert takes_a_mask(model)
    model.config._attn_implementation = "flash_attention_2"
    assert not takes_a_mask(model)


def test_the_last_position_of_the_context_has_a_penalty(tokenizer):
    model, ids = tiny.language_model(tokenizer, n_positions=12), list(range(40, 52))
    found = Lookahead(model).penalty(0, tuple(ids), torch.tensor(CANDIDATES)).tolist()
    assert found == pytest.approx(plain.penalties(model, ids[1:], CANDIDATES), abs=1e-5)
