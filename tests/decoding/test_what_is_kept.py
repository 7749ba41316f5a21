"""What a planner keeps between calls, and what it shares with other threads."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import torch
from peft import LoraConfig, get_peft_model

from hf_visual_logits import VisualPlanner
from tests import tiny
from tests.generating import generate


@pytest.mark.parametrize("reset", [False, True])
def test_no_hidden_state_of_another_adapter_is_used(plan, tokenizer, reset):
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False, lora_alpha=64)
    model = get_peft_model(tiny.language_model(tokenizer, "llama"), lora)
    model.add_adapter("other", lora)
    used, fresh = (plan(tiny.album(1), model.eval(), preset="paper", num_candidates=4, rule="magic") for _ in range(2))
    ids, scores = torch.tensor([[5, 6, 7, 8]]), torch.linspace(0, 1, len(tokenizer))[None]
    used(ids[:, :-1] if reset else ids, scores)
    model.set_adapter("other")
    if reset:
        used.reset()
    torch.testing.assert_close(used(ids, scores), fresh(ids, scores))


def test_the_record_holds_only_the_last_story(plan, model, tokenizer):
    planner = plan(tiny.album(1), preset="fast", record=True)
    torch.manual_seed(0)
    for _ in range(3):
        (story,) = generate(model, tokenizer, planner, do_sample=True)
        assert 0 < len(planner._record) <= len(story)


@pytest.mark.parametrize("slow_part", ["word list", "token table"])
def test_a_thread_does_not_wait_for_what_another_builds(slow_part, model, tokenizer, monkeypatch):
    begun, released = Event(), Event()
    scorer, other_tokenizer = tiny.ColourScorer(), tiny.byte_tokenizer()
    owner, method = (scorer, "embed_texts") if slow_part == "word list" else (other_tokenizer, "decode")
    work = getattr(owner, method)

    def stalled(*arguments, **options):
        if not begun.is_set() and (owner is not scorer or "slow" in str(arguments)):
            begun.set()
            released.wait()
        return work(*arguments, **options)

    def cues(tokenizer, *words):
        return VisualPlanner(tiny.album(1), model, tokenizer, scorer=scorer, lexicon=[*tiny.WORDS, *words]).cues

    monkeypatch.setattr(owner, method, stalled)
    with ThreadPoolExecutor(2) as pool:
        try:
            slow = pool.submit(cues, other_tokenizer, slow_part, "slow")
            assert begun.wait(60)
            assert "cherry" in pool.submit(cues, tokenizer, slow_part).result(20)[0]
        finally:
            released.set()
    assert "cherry" in slow.result()[0]
