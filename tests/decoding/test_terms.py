"""Presets as lists of terms, users' own terms, and what a prompt that holds the scenes changes."""

import copy
import re

import pytest
import torch
from peft import LoraConfig, get_peft_model

from hf_visual_logits import Settings
from hf_visual_logits.decoding.settings import Terms, settings_for
from tests import tiny
from tests.generating import generate

LOOSE = {"preset": "fast", "max_sentence_words": 40, "repeat_penalty": 0}


@pytest.fixture
def chat_tokenizer(tokenizer):
    (tokenizer := copy.deepcopy(tokenizer)).chat_template = tiny.CHAT_TEMPLATE
    return tokenizer


def test_settings_default_to_the_default_preset_and_each_is_described():
    assert Settings() == settings_for("default", {})
    assert [
        name for name in Settings.model_fields if not re.search(rf" {name}: (?!None$)", Settings.__doc__, re.M)
    ] == []


def test_a_term_runs_only_if_its_own_settings_switch_it_on():
    def running(preset, **settings):
        terms = Terms.of(settings_for(preset, settings))
        return [type(term).__name__ for term in (*terms.wording, *terms.photo_words, *terms.weighing)]

    assert running("paper") == ["Degeneration", "PhotoScore"]
    assert running("paper", degeneration_penalty=0, bonus=1) == ["WordBonus", "PhotoScore"]
    assert running("paper", degeneration_penalty=0, foresight=1) == ["Foresight", "PhotoScore"]


def test_a_users_term_sees_the_story_and_adds_to_the_scores(plan, after, tokenizer):
    (table,), seen = tokenizer(" table").input_ids, []

    def favour(state):
        seen.append((state.text, state.sentence, state.photo, state.sentences_left))
        yield [table, table], 1.5

    plain, favoured = (after(plan(tiny.album(2), terms=terms, **LOOSE), " saw it. A") for terms in ([], [favour]))
    assert (favoured - plain).nan_to_num().nonzero().tolist() == [[table]]
    assert (favoured - plain)[table] == pytest.approx(3)
    assert seen[-1] == (" saw it. A", "A", 1, 1)


def test_a_photos_words_are_forced_in_unless_the_model_will_write_from_its_scenes(
    plan, after, tokenizer, chat_tokenizer
):
    cherry, table = (ids[0] for ids in tokenizer([" cherry", " table"]).input_ids)
    chat, base = (
        plan(tiny.album(1), tokenizer=each, captioner=lambda images: ["Something red."], **LOOSE)
        for each in (chat_tokenizer, tokenizer)
    )
    told = after(chat, " saw a", chat.prompt())
    assert told[cherry] == told[table]
    for scores in (after(chat, " saw a", "Something red."), after(base, " saw a", base.prompt())):
        assert scores[cherry] > scores[table] + 1


def test_inventions_can_be_given_a_cost_in_a_prompt_of_the_users_own(plan, after, tokenizer):
    table, two = (ids[0] for ids in tokenizer([" table", "2"]).input_ids)
    planner = plan(tiny.album(1), invention_penalty=7, lexicon=False, **LOOSE)
    costs = [after(planner, " saw", prompt)[[table, two]].diff().item() for prompt in ("We", "In 2012 we")]
    assert costs == pytest.approx([-7, 0])


def test_a_relative_a_name_or_a_number_has_a_cost_unless_the_owner_gave_it(plan, after, chat_tokenizer, tokenizer):
    chat_tokenizer.add_tokens([" sister"])
    model = tiny.language_model(chat_tokenizer)

    def costs(instruction, text):
        settings = {"notes": ["a cherry"], "invention_penalty": 7, "name_bonus": 0, **LOOSE}
        planner = plan(tiny.album(1), model, chat_tokenizer, **settings)
        start, story = chat_tokenizer([planner.prompt(instruction=instruction), text]).input_ids
        for length in range(len(story) + 1):
            scores = planner(torch.tensor([start + story[:length]]), torch.zeros(1, len(chat_tokenizer)))[0]
        table, *others = (ids[0] for ids in chat_tokenizer([" table", " sister", " Then", "2"]).input_ids)
        return (scores[table] - scores[others]).round().tolist()

    assert costs(None, "We saw") == [7, 7, 7]
    assert costs(None, "") == [7, 0, 0]
    assert costs("My sister Thenia came in 2012.", "We saw") == [0, 0, 0]


def test_the_owners_names_reach_the_story_once(plan, model, chat_tokenizer):
    settings = {"notes": ["a cherry"] * 2, "preset": "fast", "max_sentence_words": 6}
    stories = []
    for bonus in (0, 60):
        planner = plan(tiny.album(2), tokenizer=chat_tokenizer, name_bonus=bonus, **settings)
        (row,) = generate(model, chat_tokenizer, planner, [planner.prompt(instruction="We met Zoë in Haifa.")])
        stories.append(chat_tokenizer.decode(row))
    assert [[story.count(name) for name in ("Zoë", "Haifa")] for story in stories] == [[0, 0], [1, 1]]


def test_the_lookahead_sees_an_adapter_that_was_set_since_the_last_story(plan, tokenizer):
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False, lora_alpha=64)
    model = get_peft_model(tiny.language_model(tokenizer, "llama"), lora).eval()
    model.add_adapter("other", lora)
    ids, scores = torch.tensor([tokenizer("We saw").input_ids]), torch.randn(1, len(tokenizer))
    reused = plan(tiny.album(1), model=model, preset="paper")
    before = reused(ids, scores)
    model.set_adapter("other")
    fresh = plan(tiny.album(1), model=model, preset="paper")(ids, scores)
    assert torch.equal(reused(ids, scores), fresh) and not torch.equal(before, fresh)


@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
def test_no_full_row_of_logits_leaves_its_device(plan, model, tokenizer, preset):
    moved = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function in (torch.Tensor.cpu, torch.Tensor.tolist, torch.Tensor.numpy):
                moved.append(args[0].numel())
            return function(*args, **(kwargs or {}))

    planner = plan(tiny.album(2), preset=preset, record=True)
    generate(model, tokenizer, planner, max_new_tokens=1)  # The scorer's tables are built, and written to its cache.

    def watched(input_ids, scores):
        with Watch():
            return planner(input_ids, scores)

    generate(model, tokenizer, watched, ["We saw", "It was"], max_new_tokens=25)
    assert 0 < max(moved) < len(tokenizer)


def test_a_setting_given_by_keyword_also_holds_where_the_prompt_holds_the_scenes():
    def with_scenes(settings):
        return Terms.of(settings, "with_scenes").settings

    assert with_scenes(Settings()).absence_penalty == 0
    given = settings_for("default", {"absence_penalty": 3})
    for settings in (given, settings_for(Settings(absence_penalty=3), {}), settings_for("fast", given.as_json())):
        assert (with_scenes(settings).absence_penalty, with_scenes(settings).bonus) == (3, 0)
