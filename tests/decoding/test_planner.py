import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from transformers import T5Config, T5ForConditionalGeneration

from hf_visual_logits import VisualPlanner
from hf_visual_logits.decoding.settings import Settings
from tests import plain, tiny
from tests.generating import generate, sentences_in


@pytest.mark.parametrize(
    ("text", "favourite"),
    [
        (" saw a", " cherry"),
        (" saw it. A", " grass"),
        (" met Mr. Lee at 3.5", " cherry"),
        (' said "stop." Then… more! A', " ocean"),
        ("Here is a story:\n1. We saw it.\n2. A", " grass"),
        ("海。 A", " grass"),
        ("<think>One. Two. Three.</think> We saw it. A", " grass"),
    ],
)
def test_the_bonus_follows_the_sentences_photo(plan, after, tokenizer, text, favourite):
    scores = after(plan(tiny.album(3), preset="fast", max_sentence_words=40, sigma=0.3), text)
    assert tokenizer.decode(scores.argmax()) == favourite


def test_thinking_aloud_is_not_steered_and_cannot_end_the_story(plan, after):
    scores = after(plan(tiny.album(1)), "One. Two.", prompt="<think>")
    assert scores[0] == -torch.inf
    assert len(scores[1:].unique()) == 1


def test_the_story_ends_after_the_last_photo_and_not_before(plan, after):
    planner = plan(tiny.album(2), preset="fast")
    assert after(planner, " saw it.")[0] == -torch.inf
    assert after(planner, " saw it. We left.").isfinite().nonzero().tolist() == [[0]]


def test_a_closing_quote_may_follow_the_last_mark(plan, after, tokenizer):
    assert after(plan(tiny.album(1)), ' said "stop.')[tokenizer('"').input_ids[0]].isfinite()


def test_another_language_with_the_users_own_words_or_none(plan, model, tokenizer, scorer):
    english = scorer.embed_texts
    scorer.name, scorer.embed_texts = "chinese", lambda texts: english([t.replace("海洋", "ocean") for t in texts])
    planner = plan([tiny.photo("ocean")], lexicon=["海洋", "桌子", "朋友"], bonus=5, max_sentence_words=12)
    assert planner.cues[0][0] == "海洋"
    assert "海洋" in tokenizer.decode(generate(model, tokenizer, planner, ["我们"])[0])
    assert sentences_in(tokenizer, generate(model, tokenizer, plan(tiny.album(2), lexicon=False), ["我们"])[0]) == 2


def test_half_a_character_never_reaches_the_scorer(plan, after, scorer):
    after(plan(tiny.album(1), preset="paper", num_candidates=400, degeneration_penalty=0), " é洋")
    assert "é洋" in scorer.texts
    assert not any("\ufffd" in text for text in scorer.texts)


def test_several_sentences_per_photo(plan, model, tokenizer):
    assert sentences_in(tokenizer, generate(model, tokenizer, plan(tiny.album(2), sentences_per_image=2))[0]) == 4


def test_free_length_mode_forces_nothing_and_steers_past_the_last_photo(plan, after, tokenizer):
    scores = after(plan(tiny.album(1), preset="fast", sentences_per_image=None), " saw it. We left. It was a a a a a")
    assert scores.isfinite().all()
    assert tokenizer.decode(scores.argmax()) == " cherry"


def test_a_users_aggregate_and_rule(plan, after, tokenizer):
    last_photo = plan(tiny.album(3), preset="fast", aggregate=lambda cosines, weights: cosines[:, -1])
    assert tokenizer.decode(after(last_photo, " a").argmax()) == " ocean"
    scores = after(plan(tiny.album(1), rule=lambda candidates: candidates.tokens.float()), " a")
    assert scores.max() == scores.argmax()


def test_cues_go_into_the_prompt_and_the_users_messages_stay(plan):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.chat_template = tiny.CHAT_TEMPLATE
    planner = plan(tiny.album(2), tokenizer=tokenizer, exclude_words=["Lemon"])
    assert [words[0] for words in planner.cues] == ["cherry", "grass"]
    chat = [{"role": "system", "content": "You are a pirate."}, {"role": "user", "content": "Our day."}]
    prompt = planner.prompt(chat)
    assert prompt.startswith("<|turn|>system\nYou are a pirate.<|end|><|turn|>user\nOur day.")
    assert "cherry" in prompt and "lemon" not in prompt
    assert chat[1]["content"] == "Our day."


def test_a_second_planner_embeds_only_its_photos(plan, scorer):
    plan(tiny.album(2)).prompt()
    scorer.texts.clear()
    plan(tiny.album(3)).prompt()
    assert scorer.texts == []


def test_fast_runs_neither_scorer_nor_lookahead(plan, tokenizer, scorer):
    model, passes = tiny.language_model(tokenizer), []
    model.get_decoder().register_forward_hook(lambda *_: passes.append(1))
    planner = plan(tiny.album(2), model=model, preset="fast")
    assert planner.cues  # The lexicon is made when it is first needed.
    scorer.texts.clear()
    assert len(generate(model, tokenizer, planner)[0]) == len(passes)
    assert scorer.texts == []


@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
def test_the_record_is_of_the_actual_decoding_and_changes_nothing(plan, model, tokenizer, preset):
    planner, prompt = plan(tiny.album(2), preset=preset, record=True), tokenizer("We saw").input_ids
    (row,) = generate(model, tokenizer, planner)
    assert [row] == generate(model, tokenizer, plan(tiny.album(2), preset=preset))
    steps = planner.steps(prompt + row)
    assert [step.candidates[0].token for step in steps] == row[:-1]
    assert (steps[0].photo, steps[-1].photo) == (0, 1)
    first = steps[0].chosen
    assert first.probability == pytest.approx(
        model(torch.tensor([prompt])).logits[0, -1].softmax(0)[row[0]].item(), 1e-4
    )
    assert first.penalty == (
        pytest.approx(plain.penalties(model, prompt, row[:1])[0], 1e-4) if preset == "paper" else None
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from(["default", "fast", "paper", "magic"]), st.floats(0, 0.999))
def test_no_nan_bans_kept_input_untouched_and_rows_independent(plan, tokenizer, seed, preset, banned):
    random = torch.Generator().manual_seed(seed)
    ids = torch.randint(3, len(tokenizer), (2, 6), generator=random)
    ids[torch.rand(2, 6, generator=random) < 0.3] = tokenizer(".").input_ids[0]
    both = plan([tiny.album(1), tiny.album(3)], preset=preset, num_candidates=5)
    alone = plan(tiny.album(3), preset=preset, num_candidates=5)
    for length in range(1, 7):
        scores = 20 * torch.randn(2, len(tokenizer), generator=random)
        scores[:, :-1][torch.rand(2, len(tokenizer) - 1, generator=random) < banned] = -torch.inf
        given_ids, given_scores = ids[:, :length].clone(), scores.clone()
        steered = both(given_ids, given_scores)
        assert torch.equal(given_scores, scores) and torch.equal(given_ids, ids[:, :length])
        assert not steered.isnan().any() and steered.isfinite().any(1).all()
        assert (steered[scores == -torch.inf] == -torch.inf).all()
        assert torch.allclose(steered[1:], alone(ids[1:, :length], scores[1:]), atol=1e-4)


@pytest.mark.parametrize(
    "setting",
    [
        {"num_candidates": 0},
        {"num_candidates": 2.5},
        {"strength": -1},
        {"strength": float("nan")},
        {"degeneration_penalty": float("inf")},
        {"sigma": 0},
        {"logit_scale": -3},
        {"aggregate": "median"},
        {"rule": 7},
        {"sentences_per_image": 0},
        {"strenght": 1},
        {"preset": "best"},
    ],
)
def test_a_setting_out_of_range_is_refused_by_name_before_any_work(model, tokenizer, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        VisualPlanner(["missing.jpg"], model, tokenizer, scorer="missing", **setting)


def test_every_setting_is_in_the_manual(request):
    manual = (request.config.rootpath / "docs" / "settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []


def test_counts_of_albums_and_prompts_must_agree(plan, model, tokenizer):
    for prompts in (["We", "It", "Then"], ["We", "It", "Then", "A"]):
        with pytest.raises(ValueError, match="2 albums"):
            generate(model, tokenizer, plan([tiny.album(1), tiny.album(2)]), prompts)


def test_padding_on_the_right_is_refused(plan, tokenizer):
    with pytest.raises(ValueError, match="padded on the right"):
        plan(tiny.album(1))(torch.tensor([[5, 6, 7], [5, 0, 0]]), torch.zeros(2, len(tokenizer)))


def test_an_encoder_decoder_model_is_refused(plan):
    with pytest.raises(ValueError, match="encoder-decoder"):
        plan(tiny.album(1), model=T5ForConditionalGeneration(T5Config(d_model=8, d_ff=8, num_layers=1, vocab_size=9)))
