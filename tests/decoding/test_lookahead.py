import pytest
import torch
from peft import LoraConfig, PromptTuningConfig, get_peft_model

from hf_visual_logits.decoding.lookahead.masked_pass import longest_masked
from hf_visual_logits.decoding.lookahead.passes import Lookahead
from hf_visual_logits.decoding.terms.degeneration import largest_cosine
from hf_visual_logits.decoding.terms.foresight import expected_bonus
from tests import plain, tiny

CANDIDATES = tuple(range(20, 31))


def penalties(lookahead, texts, candidates):
    return list(map(largest_cosine, lookahead(list(map(tuple, texts)), candidates)))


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
def test_the_expected_bonus_equals_a_plain_recomputation(tokenizer, family):
    model = tiny.language_model(tokenizer, family, vocab_size=len(tokenizer) + 5)
    texts, candidates = [(5, 6, 7), (8,), (9, 10)], [CANDIDATES, (), CANDIDATES[4:]]
    worths = [3 * torch.rand(len(tokenizer)), None, -torch.rand(len(tokenizer))]
    aheads = Lookahead(model)(texts, candidates)
    assert aheads[1] is None
    for row in (0, 2):
        found = expected_bonus(aheads[row].logits(), torch.arange(len(tokenizer)), worths[row]).tolist()
        assert found == pytest.approx(plain.promises(model, texts[row], candidates[row], worths[row]), abs=2e-4)


def test_the_penalty_sees_a_lora_adapter(tokenizer):
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False)
    model = get_peft_model(tiny.language_model(tokenizer, "llama"), lora).eval()
    assert_equals_plain(model, [[[5, 6, 7]], [[5, 6, 7, 8]]])


def test_a_prompt_tuning_adapter_is_refused(tokenizer):
    tuned = get_peft_model(
        tiny.language_model(tokenizer), PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    )
    with pytest.raises(ValueError, match="prompt-tuning"):
        Lookahead(tuned)([(5,)], [CANDIDATES])


def test_all_candidates_of_all_rows_take_one_pass_where_the_family_allows(tokenizer):
    model, passes = tiny.language_model(tokenizer), []
    model.get_decoder().register_forward_hook(lambda _, __, output: passes.append(output[0].shape[:2]))
    lookahead = Lookahead(model)
    for length in (3, 4, 5):
        penalties(lookahead, [range(length), range(7, 9 + length)], [tuple(range(45))] * 2)
    assert passes == [(1, 3), (1, 5), (2, 45), (2, 46), (2, 46)]  # The first two read the prompts.


@pytest.mark.parametrize("kernel", ["flash_attention_2", "a kernel of one's own"])
def test_flash_attention_is_given_no_4d_mask(tokenizer, kernel):
    model = tiny.language_model(tokenizer, "llama")
    for taking_one in ("eager", "sdpa"):
        model.set_attn_implementation(taking_one)
        assert longest_masked(model)
    model.config._attn_implementation = kernel  # The public setter would refuse one that is not installed.
    assert not longest_masked(model)


def test_the_last_position_of_the_context_has_a_penalty(tokenizer):
    model, ids = tiny.language_model(tokenizer, n_positions=12), list(range(40, 52))
    found = penalties(Lookahead(model), [ids], [CANDIDATES])[0].tolist()
    assert found == pytest.approx(plain.penalties(model, ids[1:], CANDIDATES), abs=1e-5)


@pytest.mark.parametrize("family", ["mistral-window", "gemma2", "gemma3_text"])
def test_the_cache_is_copied_only_once_a_text_exceeds_the_sliding_window(tokenizer, family):
    model, batches = tiny.language_model(tokenizer, family, sliding_window=8), []
    ids = list(range(40, 50))
    assert_equals_plain(model, [[ids[:length]] for length in (6, 7, 8, 9)])
    model.get_decoder().register_forward_hook(lambda _, __, output: batches.append(len(output[0])))
    penalties(Lookahead(model), [ids[:7]], [CANDIDATES])
    assert max(batches) == 1
    penalties(Lookahead(model), [ids[:8]], [CANDIDATES])
    assert max(batches) > 1


def test_a_row_that_skips_some_steps_keeps_its_cache(tokenizer):
    model, widths = tiny.language_model(tokenizer), []
    lookahead, first, second = Lookahead(model), tuple(range(20, 50)), tuple(range(60, 90))
    lookahead([first[:20], second[:20]], [(5,), (5,)])
    lookahead([first[:21], second[:21]], [(5,), ()])
    model.get_decoder().register_forward_hook(lambda _, __, output: widths.append(output[0].shape[1]))
    lookahead([first[:22], second[:22]], [(), (5,)])
    assert widths == [3]
