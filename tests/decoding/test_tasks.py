"""A task of the caller's own: the planner gives sight, and imposes no story."""

import base64
import io
import warnings

import pytest
import torch

from hf_visual_logits import Settings
from tests import tiny
from tests.generating import generate, sentences_in

CHERRY, GRASS, OCEAN = map(tiny.photo, ("cherry", "grass", "ocean"))


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = tiny.byte_tokenizer()
    tokenizer.add_tokens(["Yes", "No", " true", " false", "Sorry"])
    tokenizer.chat_template = tiny.CHAT_TEMPLATE
    return tokenizer


@pytest.fixture(scope="module")
def model(tokenizer):
    return tiny.language_model(tokenizer, n_positions=2048)


@pytest.fixture
def plan(model, tokenizer, scorer):
    from hf_visual_logits import VisualPlanner

    return lambda photos, **more: VisualPlanner(photos, model, tokenizer, scorer=scorer, lexicon=tiny.WORDS, **more)


@pytest.fixture
def chances(tokenizer):
    """The probabilities of some tokens after `text`, where the model itself gives them the logits `liked`."""

    def follow(planner, prompt, liked, text=""):
        start, written = tokenizer([prompt, text]).input_ids
        tokens = [token for (token,) in tokenizer(list(liked)).input_ids]
        logits = torch.full((1, len(tokenizer)), -30.0)
        logits[0, tokens] = torch.tensor(list(liked.values()), dtype=torch.float32)
        for length in range(len(written) + 1):
            scores = planner(torch.tensor([start + written[:length]]), logits)
        return dict(zip(liked, scores[0].softmax(0)[tokens].tolist(), strict=True))

    return follow


@pytest.fixture
def answer(chances):
    """From a model that would rather say yes, and most of all that it cannot see."""

    def ask(planner, prompt):
        said = chances(planner, prompt, {"Yes": 1, "No": 0, "Sorry": 5, " the": 3})
        return max(said, key=said.get)

    return ask


def user(*parts):
    content = [{"type": "text", "text": p} if isinstance(p, str) else {"type": "image", "image": p} for p in parts]
    return {"role": "user", "content": content}


def dictating(tokenizer, prompt, text):
    """A model that is fairly sure of this text, and of ending after it."""
    start, script = len(tokenizer(prompt).input_ids), [*tokenizer(text).input_ids, tokenizer.eos_token_id]

    def dictate(input_ids, scores):
        return torch.zeros_like(scores).index_fill(1, torch.tensor(script[input_ids.shape[1] - start :][:1]), 4)

    return dictate


@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("Describe it as JSON.", '{"a": "It was. So. Near.",\n "b": ["cherry", 12]}'),
        ("Write a poem.", "We saw it.\nWe saw it.\n\nIt was near,\n*so* near."),
        ("Name it in one word.", "cherry"),
    ],
)
def test_the_answer_keeps_its_own_form(plan, model, tokenizer, preset, task, text):
    planner = plan([CHERRY, GRASS], preset=preset)
    prompt = planner.prompt([user(task)])
    (row,) = generate(model, tokenizer, planner, [prompt], before=[dictating(tokenizer, prompt, text)])
    assert tokenizer.decode(row) == f"{text}<|end|>"


def test_a_count_of_sentences_makes_any_task_a_story(plan, model, tokenizer):
    planner = plan([CHERRY, GRASS], sentences_per_image=1, max_sentence_words=4, min_sentence_words=1)
    assert sentences_in(tokenizer, generate(model, tokenizer, planner, [planner.prompt([user("Our day.")])])[0]) == 2


def test_the_photo_chooses_among_picturable_words_but_not_whether_one_comes(plan, chances):
    planner = plan([OCEAN], cues=False)
    said = chances(planner, planner.prompt([user("Write a poem.")]), {" cherry": 0, " ocean": 0, " the": 0}, "It was")
    assert said[" ocean"] > 3 * said[" cherry"] and said[" the"] == pytest.approx(1 / 3, abs=1e-3)


@pytest.mark.parametrize(("thing", "expected"), [("cherry", "Yes"), ("ocean", "No")])
def test_a_question_is_answered_from_the_photo(plan, answer, tokenizer, thing, expected):
    planner, chat = plan([CHERRY]), [{"role": "user", "content": f"Can you see the {thing}?"}]
    own = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    for prompt in (planner.prompt(chat), own, f"Q: Is there any {thing}?\nA:"):
        assert answer(planner, prompt) == expected


def test_an_answer_inside_json_is_steered_and_the_brace_is_not(plan, chances):
    planner = plan([CHERRY])
    prompt = planner.prompt([user('Is there an ocean? Answer as JSON, like {"seen": ...}')])
    assert chances(planner, prompt, {"{": 1, "Yes": 1})["{"] == pytest.approx(0.5, abs=1e-3)
    assert chances(planner, prompt, {" true": 3, " false": 0}, '{"seen":')[" false"] > 0.9


def test_a_question_goes_to_the_photo_that_it_names_or_else_to_the_latest(plan, answer):
    planner = plan([CHERRY, OCEAN])
    chat = [user(CHERRY, "Is there a cherry?"), {"role": "assistant", "content": "Yes."}]
    asked = {"Is there a cherry?": "No", "Is there a cherry in the first photo?": "Yes", "And an ocean?": "Yes"}
    assert {text: answer(planner, planner.prompt([*chat, user(OCEAN, text)])) for text in asked} == asked


def test_an_image_part_becomes_the_scene_of_its_own_photo_or_of_the_planners(plan, answer):
    planner, file = plan([CHERRY]), io.BytesIO()
    OCEAN.save(file, "PNG")
    url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    parts = {"No": {"type": "image"}, "Yes": {"type": "image_url", "image_url": {"url": url}}}
    for expected, part in parts.items():
        prompt = planner.prompt([{"role": "user", "content": [part, {"type": "text", "text": "Is there an ocean?"}]}])
        assert ("Photo: ocean" in prompt) == (expected == "Yes") and answer(planner, prompt) == expected
    with pytest.raises(ValueError, match="2 image parts, but the planner has 1"):
        planner.prompt([{"role": "user", "content": [{"type": "image"}] * 2}])
    with pytest.raises(ValueError, match="text and image parts"):
        planner.prompt([{"role": "user", "content": [{"type": "audio"}]}])


@pytest.mark.parametrize("ban", [-torch.inf, -1e4, torch.finfo(torch.float32).min])
@pytest.mark.parametrize("comes_first", [True, False], ids=["before the planner", "after it"])
def test_a_grammar_decides_alone_wherever_it_stands(plan, model, tokenizer, ban, comes_first):
    planner = plan([CHERRY])
    prompt = planner.prompt([user("Is there a cherry?")])
    inputs, script = tokenizer(prompt, return_tensors="pt"), [*tokenizer('{"ocean": No}').input_ids, 0]

    def grammar(input_ids, scores):
        allowed = script[input_ids.shape[1] - inputs.input_ids.shape[1]]
        return scores.masked_fill(torch.arange(scores.shape[1]) != allowed, ban)

    processors = [grammar, planner] if comes_first else [planner, grammar]
    output = model.generate(**inputs, logits_processor=processors, do_sample=True, max_new_tokens=30, pad_token_id=0)
    assert output[0, inputs.input_ids.shape[1] :].tolist() == script


def test_a_story_does_not_force_its_end_through_a_finite_ban(plan, after, tokenizer):
    planner = plan([CHERRY], max_sentence_words=2, bonus=1e6)
    logits = torch.full((1, len(tokenizer)), -1e4)
    (the,) = tokenizer(" the").input_ids
    logits[0, the] = 0
    start, story = tokenizer(["We", " saw it near"]).input_ids
    for length in range(len(story) + 1):
        scores = planner(torch.tensor([start + story[:length]]), logits)
    assert scores[0].isfinite().nonzero().tolist() == [[the]]


def test_a_bonus_acts_where_the_prompt_holds_the_scenes(plan, chances):
    def cherry(**settings):
        planner = plan([CHERRY], captioner=lambda images: ["A fruit."] * len(images), **settings)
        return chances(planner, planner.prompt(), {" cherry": 0, " table": 5}, "We saw a")[" cherry"]

    assert cherry() < 0.1 and cherry(bonus=40) > 0.9


@pytest.mark.parametrize(("name", "value"), [("min_sentence_words", 9), ("answer_weight", 3), ("bonus", 3)])
def test_a_setting_that_cannot_act_says_so_and_the_defaults_say_nothing(plan, chances, name, value):
    def begin(**settings):
        planner = plan([CHERRY], **settings)
        chances(planner, planner.prompt([user("Write a poem.")]), {" the": 0})

    with pytest.warns(UserWarning, match=f"{name}={value}.* has no effect here"):
        begin(**{name: value})
    with warnings.catch_warnings(action="error"):
        begin()


def test_ending_a_sentence_costs_by_how_little_its_photo_shows_it(plan, chances):
    def ending(thing):
        planner = plan([CHERRY], preset="fast", sentence_check=1, min_sentence_words=1, cued_bonus=0, bonus=0)
        return chances(planner, "We", {".": 0, " today": 0}, f" saw the {thing}")["."]

    assert ending("ocean") < 0.25 and 0.4 < ending("cherry") < 0.5


def test_with_task_takes_only_settings_that_can_differ():
    with pytest.raises(ValueError, match="'sigma' is none"):
        Settings(with_task={"sigma": 1})
