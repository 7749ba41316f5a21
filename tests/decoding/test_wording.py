"""The bonuses and costs that shape a sentence."""

import copy

import pytest
import torch

from tests import plain, tiny
from tests.generating import generate


@pytest.fixture
def lead(after, tokenizer):
    """By how much one token's score is above another's, after `text`."""

    def measure(planner, text, token, other=" today", prompt="We"):
        scores = after(planner, text, prompt)
        (first,), (second,) = tokenizer([token, other]).input_ids
        return (scores[first] - scores[second]).item()

    return measure


@pytest.fixture
def fast(plan):
    """A planner that keeps every token, and puts no cost on length, repetition or absence unless asked."""

    def make(album, **settings):
        loose = {"max_sentence_words": 40, "long_sentence_words": None, "repeat_penalty": 0, "absence_penalty": 0}
        return plan(album, preset="fast", **loose | settings)

    return make


def test_a_word_that_was_said_loses_its_bonus(plan, after, tokenizer):
    (cherry,), (table,) = tokenizer([" cherry", " table"]).input_ids
    planner = plan([tiny.photo("cherry")] * 2, preset="fast", repeat_penalty=0, absence_penalty=0)
    fresh, said = after(planner, " saw it. A"), after(planner, " saw cherry. A")
    assert fresh[cherry] > fresh[table] + 1
    assert said[cherry] == pytest.approx(said[table].item(), abs=0.01)


def test_a_word_of_several_tokens_is_carried_through(plan, model, tokenizer):
    assert len(tokenizer(" cherrywood").input_ids) > 2
    planner = plan([tiny.photo("cherry")], preset="fast", lexicon=["cherrywood", *tiny.WORDS[4:]], bonus=5)
    assert tokenizer.decode(generate(model, tokenizer, planner)[0]).count(" cherrywood") == 1


def test_a_whole_word_does_not_grow_into_another(fast, lead):
    planner = fast(tiny.album(1))
    assert lead(planner, " saw a cherry", "s") < -1
    assert lead(planner, " saw a chair", "s") == 0


def test_a_function_word_gets_no_bonus_as_the_start_of_another(fast, lead, tokenizer):
    assert tokenizer(" acherry").input_ids[0] == tokenizer(" a").input_ids[0]
    assert lead(fast(tiny.album(1), lexicon=["acherry", "window", "garden"]), " saw", " a") == 0


@pytest.mark.parametrize("sentences_per_image", [1, None])
@pytest.mark.parametrize("texts", [(" saw it.", " A", " It was"), ("到了。", "我", "我们")])
def test_a_sentences_first_word_gets_no_bonus_and_its_second_half(fast, lead, texts, sentences_per_image):
    planner = fast([tiny.photo("grass")] * 2, urgency=0, cue_order=0, sentences_per_image=sentences_per_image)
    first, second, third = (lead(planner, texts[0] + start, " grass") for start in ("", *texts[1:]))
    assert first == 0
    assert second == pytest.approx(third / 2) and second > 1


def test_the_bonus_has_a_limit_where_the_prompt_holds_the_cues(fast, lead):
    cued, bare = fast(tiny.album(1), cued_bonus=50, prompt_holds="cues"), fast(tiny.album(1), bonus=50)
    assert lead(cued, " saw a", " cherry") < 5 < lead(bare, " saw a", " cherry")


def test_the_pull_towards_a_cue_grows_until_the_photo_is_named(fast, lead):
    urgent, calm = fast(tiny.album(1), urgency=0.5), fast(tiny.album(1), urgency=0)
    texts = [" saw it", " saw it at a", " saw" + " it" * 20]
    assert [lead(urgent, t, " cherry") - lead(calm, t, " cherry") for t in texts] == pytest.approx([1, 2, 4])
    assert lead(urgent, " saw a cherry and", " lemon") == lead(calm, " saw a cherry and", " lemon")


def test_a_later_photos_cue_is_kept_for_its_sentence_where_the_prompt_holds_it(fast, lead):
    settings = {"sigma": 0.1, "bonus": 0, "cued_bonus": 0, "cue_order": 2}
    assert lead(fast(tiny.album(2), prompt_holds="cues", **settings), " saw", " grass") == pytest.approx(-2)
    assert lead(fast(tiny.album(2), **settings), " saw", " grass") == 0


def test_a_sentence_pays_for_opening_as_an_earlier_one_did(fast, lead):
    planner = fast(tiny.album(3), lexicon=False, repeat_penalty=2)
    assert lead(planner, " It was near.", " It", " Then") == pytest.approx(-2)


def test_filler_words_cost_their_penalty(fast, lead):
    assert lead(fast(tiny.album(1), lexicon=False, filler_penalty=3), " had", " fun") == pytest.approx(-3)


@pytest.mark.parametrize("chat_template", [None, tiny.CHAT_TEMPLATE], ids=["base", "chat"])
def test_a_model_pays_for_copying_its_examples_but_not_the_users_prompt(fast, lead, tokenizer, chat_template):
    (tokenizer := copy.deepcopy(tokenizer)).chat_template = chat_template
    planner = fast(tiny.album(1), tokenizer=tokenizer, repeat_penalty=1, bonus=0, cued_bonus=0)
    assert lead(planner, " spent the day at an orchard on", " a", prompt=planner.prompt()) == pytest.approx(-4)
    assert lead(planner, " spent the day at an orchard on", " a", prompt="At an orchard on a farm.") == 0


def test_a_word_costs_by_how_far_off_a_photo_that_shows_it_is_unless_the_prompt_gives_it(fast, lead):
    def cost(word, album, prompt="We"):
        off, on = (fast(album, absence_penalty=penalty) for penalty in (0, 3))
        return lead(off, " saw the", word, prompt=prompt) - lead(on, " saw the", word, prompt=prompt)

    cherry, ocean = tiny.photo("cherry"), tiny.photo("ocean")
    assert cost(" ocean", [ocean]) < 0.1 < cost(" ocean", [cherry, ocean]) < 2 < cost(" ocean", [cherry, cherry, ocean])
    assert cost(" ocean", [cherry]) > 2
    assert cost(" ocean", tiny.album(1), prompt="At the ocean we") == 0


def test_foresight_pays_a_word_for_what_it_leads_to_until_the_photo_is_named(plan, after, model, tokenizer):
    loose = {"max_sentence_words": 40, "repeat_penalty": 0, "filler_penalty": 0, "urgency": 0, "plain_prose": False}
    settings = {"num_candidates": len(tokenizer), "absence_penalty": 0, "lexicon": ["cherry", "table"], **loose}
    blind, seeing = (plan(tiny.album(1), foresight=weight, **settings) for weight in (0, 2))
    the, cherry, stop = (ids[0] for ids in tokenizer([" the", " cherry", "."]).input_ids)

    worth = after(plan(tiny.album(1), preset="fast", **settings | {"num_candidates": None}), " saw it")
    worth = (worth - worth[the]).nan_to_num(neginf=0)
    (promise,) = plain.promises(model, tokenizer("We saw it").input_ids, [the], worth)
    gain = after(seeing, " saw it") - after(blind, " saw it")
    assert promise > 0 and gain[[the, cherry, stop]].tolist() == pytest.approx([2 * promise, 0, 0], abs=1e-3)
    assert torch.equal(after(seeing, " saw a cherry"), after(blind, " saw a cherry"))


def test_with_foresight_the_models_own_choice_is_a_candidate_however_large_the_bonus(plan, tokenizer):
    def candidates(foresight):
        planner = plan(tiny.album(1), num_candidates=2, cue_order=50, max_sentence_words=40, foresight=foresight)
        scores = torch.zeros(1, len(tokenizer)).index_fill(1, torch.tensor(tokenizer(" near").input_ids), 5)
        prompt, story = tokenizer(["We", " saw it"]).input_ids
        for length in range(len(story) + 1):
            kept = planner(torch.tensor([prompt + story[:length]]), scores)[0].isfinite()
        return {tokenizer.decode(token) for token in kept.nonzero()}

    assert candidates(1) == {" cherry", " near"} and " near" not in candidates(0)
