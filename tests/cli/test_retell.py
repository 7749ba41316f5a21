from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from hf_visual_logits.formats.story import Sentence, Story
from hf_visual_logits.telling.storyteller import Storyteller

MADE_WITH = {
    "model": "bundled",
    "scorer": "some/scorer",
    "preset": "fast",
    "settings": {"max_sentence_words": 9},
    "names": {"female": ["Ada"]},
}


@pytest.fixture
def saved(tmp_path):
    """Its photos are gone, which must not matter."""
    photos = (tmp_path / "a.jpg", tmp_path / "b.jpg")
    sentences = (Sentence("We came.", 0, photos[0]), Sentence("We left.", 1, photos[1]))
    Story("We came. We left.", sentences, True, photos, MADE_WITH, "Trip").save(path := tmp_path / "story.json")
    return path


@pytest.fixture
def loads(monkeypatch):
    """The options of each load of a stand-in, which writes its note and its seed."""
    asked = []

    def retell(story, index, *, note, seed, language=None):
        return story.with_sentence(index, f"{note} {seed}.")

    def from_pretrained(**options):
        asked.append(options)
        return SimpleNamespace(retell=retell)

    monkeypatch.setattr(Storyteller, "from_pretrained", from_pretrained)
    return asked


def opened(path):
    return Story.load(path, missing_ok=True)


def test_the_owners_text_is_saved_without_a_model(command, saved, loads):
    before = opened(saved)
    status, printed, message = command("retell", saved, 2, "--text", "Leo swam.")
    assert (status, printed, loads) == (0, "We came. Leo swam.\n", [])
    assert "was: We left." in message
    assert vars(opened(saved)) == vars(before.with_sentence(1, "Leo swam."))


def test_the_models_that_told_the_story_retell_it_unless_others_are_named(command, saved, loads, tmp_path):
    command("retell", saved, 1, "--note", "Leo", "--seed", 0)
    command("retell", saved, 2, "--model", "other", "--preset", "paper", "--output", tmp_path / "new.json")
    common = {"scorer": "some/scorer", "names": {"female": ["Ada"]}}
    assert loads == [
        {**common, "model": "bundled", "preset": "fast", "max_sentence_words": 9},
        {**common, "model": "other", "preset": "paper"},
    ]
    assert (opened(saved).text, opened(tmp_path / "new.json").text) == ("Leo 0. We left.", "Leo 0. None None.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([3], "no sentence 3"), ([1, "--text", " "], "empty"), ([1, "--text", "A.", "--seed", 0], "--seed would have no")],
)
def test_a_bad_request_loads_nothing_and_changes_nothing(command, saved, loads, arguments, cause):
    before = saved.read_bytes()
    status, _, message = command("retell", saved, *arguments)
    assert status == 1 and cause in message and not loads and saved.read_bytes() == before


def test_settings_that_a_file_cannot_hold_ask_for_a_preset(command, saved, loads):
    replace(opened(saved), made_with={**MADE_WITH, "settings": {"rule": "my_function"}}).save(saved)
    assert "choose a --preset" in command("retell", saved, 1)[2] and not loads


def test_a_correction_made_while_the_model_loads_is_not_lost(command, saved, monkeypatch):
    def from_pretrained(**_):
        opened(saved).with_sentence(1, "Mine.").save(saved)
        return SimpleNamespace(retell=lambda story, index, **_: story.with_sentence(index, "Late."))

    monkeypatch.setattr(Storyteller, "from_pretrained", from_pretrained)
    status, _, message = command("retell", saved, 1)
    assert status == 1 and "Late." in message and "has changed" in message
    assert opened(saved).text == "We came. Mine."


def test_a_told_story_is_retold_by_its_own_models(command, tiny_options, albums_file, tmp_path):
    photos, saved = [tmp_path / "cherry.png", tmp_path / "grass.png"], tmp_path / "story.json"
    assert (
        command("tell", *photos, "--preset", "magic", "--set", "num_candidates=3", *tiny_options, "--save", saved)[0]
        == 0
    )
    before = opened(saved)
    status, printed, message = command("retell", saved, 2, "--note", "a lemon", "--seed", 1, "--dtype", "float32")
    after = opened(saved)
    assert (status, printed) == (0, f"{after.text}\n"), message
    assert after.sentences[0] == before.sentences[0] and after.sentences[1] != before.sentences[1]
    assert (after.notes, after.photos, after.title) == ((None, "a lemon"), tuple(photos), before.title)


def test_a_row_of_release_0_1_is_retold_with_its_own_settings(command, loads, tmp_path):
    row = Path(__file__).parents[1] / "formats/story_row_0.1.json"
    assert command("retell", row, 1, "--note", "Leo", "--output", tmp_path / "story.json")[0] == 0
    assert (loads[0]["model"], loads[0]["bonus"]) == ("HuggingFaceTB/SmolLM2-360M-Instruct", 1.5)
