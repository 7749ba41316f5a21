from dataclasses import replace

import pytest

from hf_visual_logits import Storyteller
from hf_visual_logits.formats.profile import CueTemplate, ModelProfile
from tests import tiny
from tests.telling.scripted import WRITER, colour_names, scripted, texts

TOLD = ["We set out.", "It rained.", "We went home."]


@pytest.fixture(scope="module")
def story(tokenizer):
    """Its photos are gone, as retelling opens none."""
    written = " We set out.\n2. It rained.\n3. We went home."
    teller = scripted(tokenizer, written, " Rain", profile=WRITER, captioner=colour_names)
    story = teller.tell(tiny.album(3), instruction="Keep it short.", notes=[None, None, "At the gate"])
    return replace(story, photos=("gone.jpg",) * 3)


def test_one_sentence_is_told_anew_between_its_neighbours(story, tokenizer):
    teller = scripted(tokenizer, "\n2. Leo swam.\n3. Not this.", profile=WRITER)
    retold = teller.retell(story, 1, note=" Leo's first\nswim")
    assert retold.text == "We set out. Leo swam. We went home." and retold.title == "Rain"
    assert retold.notes == (None, "Leo's first swim", "At the gate") and retold.scenes == story.scenes
    assert retold.sentences[0].steps == story.sentences[0].steps and texts(story) == TOLD
    assert teller.prompts == [
        "<|end|>Owner: Keep it short.\nPhotos:\n1. Some cherry.\n2. Note: Leo's first swim\n3. Note: At the gate\n"
        "Sentence 3: We went home.\nStory:\n1. We set out."
    ]


@pytest.mark.parametrize("index", [0, 1, 2])
@pytest.mark.parametrize("profile", [WRITER, None, ModelProfile(CueTemplate(), vist_form=True)])
def test_any_model_changes_only_that_sentence(story, tokenizer, profile, index):
    written = f"\n{index + 1}." * bool(profile == WRITER and index) + " Leo swam. Not this."
    retold = scripted(tokenizer, written, profile=profile).retell(story, index, seed=1)
    assert texts(retold) == [*TOLD[:index], "Leo swam.", *TOLD[index + 1 :]]


def test_the_old_sentence_is_not_given_again_while_there_are_tries_left(story, tokenizer):
    teller = scripted(tokenizer, " We set out.", " Off we went.", profile=WRITER)
    assert texts(teller.retell(story, 0))[0] == "Off we went."


def test_an_empty_note_takes_the_note_away(story, tokenizer):
    teller = scripted(tokenizer, "\n3. Leo swam.", profile=WRITER)
    assert teller.retell(story, 2, note="").notes == ()
    assert "gate" not in teller.prompts[0]


@pytest.mark.parametrize("own", ["We set out. It was early.", "Off we go", "We left at 9 p.m."])
def test_the_owners_own_sentence_does_not_upset_the_count(story, tokenizer, own):
    retold = scripted(tokenizer, " Leo swam. Not this.").retell(story.with_sentence(0, own), 1)
    assert texts(retold) == [own, "Leo swam.", "We went home."]


def test_the_words_of_an_opening_stay(tokenizer):
    teller = scripted(tokenizer, " it rained.", " Leo swam.")
    story = teller.tell(tiny.album(2), opening="We set out. Then")
    assert teller.retell(story, 1).text == "We set out. Then Leo swam."


def test_a_photos_second_sentence_is_retold_from_that_photo(tokenizer):
    written = " We set out.\n2. It rained.\n3. We ate.\n4. We left."
    teller = scripted(tokenizer, written, "", "\n2. Leo swam.", profile=WRITER, captioner=colour_names)
    retold = teller.retell(teller.tell(tiny.album(2), sentences_per_image=2), 1, note="A swim")
    assert retold.text == "We set out. Leo swam. We ate. We left." and retold.notes == ("A swim", None)
    assert "1. Note: A swim\n2. Note: A swim\n3. Some grass.\n" in teller.prompts[-1]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_seed_gives_the_same_retelling_with_a_preset_that_weighs(story, model, tokenizer, scorer, preset):
    short = {"max_sentence_words": 2, "min_sentence_words": 1, "num_candidates": 3}
    teller = Storyteller(model, tokenizer, scorer=scorer, preset=preset, **short)
    retold = teller.retell(story, 1, seed=3)
    assert retold == teller.retell(story, 1, seed=3) and texts(retold)[1] != TOLD[1] and texts(retold)[::2] == TOLD[::2]


def test_a_story_without_scenes_is_retold_from_its_photos_or_from_a_note(story, tokenizer):
    bare = replace(story, scenes=(), notes=())
    teller = scripted(tokenizer, " Leo swam.", " Ada swam.", profile=WRITER, captioner=colour_names)
    assert texts(teller.retell(replace(bare, photos=tuple(tiny.album(3))), 0))[0] == "Leo swam."
    assert "1. Some cherry." in teller.prompts[0]
    assert texts(teller.retell(bare, 0, note="A swim"))[0] == "Ada swam."
    with pytest.raises(ValueError, match="retelling needs a note"):
        teller.retell(replace(bare, photos=(None,) * 3), 0)


@pytest.mark.parametrize("index", [-1, 3])
def test_a_sentence_that_is_not_there_is_refused(story, tokenizer, index):
    with pytest.raises(ValueError, match=f"no sentence {index}: this story has 3"):
        scripted(tokenizer).retell(story, index)
