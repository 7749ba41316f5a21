"""What one call may ask for, and what it is told when an album is bad."""

import pytest
from transformers import GenerationConfig

from hf_visual_logits import Storyteller
from tests import tiny
from tests.telling.scripted import WRITER, Streamer, colour_names, scripted, texts


def test_an_opening_that_looks_like_a_preamble_stays(tokenizer):
    opening = "Here is the house where we stayed:"
    story = scripted(tokenizer, " a red one. It rained.").tell(tiny.album(2), opening=opening)
    assert texts(story) == ["Here is the house where we stayed: a red one.", "It rained."]


def test_the_models_own_preamble_goes(tokenizer):
    assert scripted(tokenizer, "Here is a story:\nWe set out.").tell(tiny.album(1)).text == "We set out."


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (" We left at 9 p.m. The end came.", "We left at 9 p.m."),
        (" We left at 9 p.m. on a bus. The end came.", "We left at 9 p.m. on a bus."),
        (" We waited… Then it came.", "We waited…"),
        (" It cost 3.5 pounds. Then it came.", "It cost 3.5 pounds."),
    ],
)
def test_a_story_ends_with_its_last_sentence(tokenizer, written, expected):
    streamer = Streamer(tokenizer)
    story = scripted(tokenizer, written).tell(tiny.album(1), streamer=streamer)
    assert story.finished and story.text == expected == streamer.text.removesuffix("<|end|>")


def test_windows_are_joined_by_a_space_and_streamed_as_one_story(tokenizer):
    streamer = Streamer(tokenizer)
    story = scripted(tokenizer, " We ate." * 5, "It rained." + " We ran." * 3).tell(tiny.album(9), streamer=streamer)
    assert story.text == "We ate. " * 5 + "It rained." + " We ran." * 3
    assert (streamer.text, streamer.ends) == (story.text + "<|end|>", 1)


def test_a_streamer_is_ended_when_generating_fails(tokenizer):
    streamer = Streamer(tokenizer)
    with pytest.raises(ValueError, match="strenght"):
        scripted(tokenizer).tell(tiny.album(1), streamer=streamer, strenght=1)
    assert streamer.ends == 1


def test_each_album_has_its_own_notes_instruction_and_opening(tokenizer):
    teller = scripted(tokenizer, " we ate.", " It rained.", profile=WRITER, captioner=colour_names)
    own = {"instruction": [None, "Be brief."], "opening": ["At noon", None], "notes": [["Lunch"], None]}
    stories = teller.tell_many([tiny.album(1), tiny.album(1)], title="Ours", **own)
    assert [story.text for story in stories] == ["At noon we ate.", "It rained."]
    assert [story.made_with["instruction"] for story in stories] == [None, "Be brief."]
    assert teller.prompts == [
        "<|end|>Photos:\n1. Note: Lunch\nStory:\n1. At noon",
        "<|end|>Owner: Be brief.\nPhotos:\n1. Some cherry.\nStory:\n1.",
    ]


@pytest.mark.parametrize(
    ("album", "own", "kind", "cause"),
    [
        (["gone.jpg"], {}, FileNotFoundError, "gone.jpg"),
        ([], {}, ValueError, "at least one photo"),
        (None, {"notes": [None, ["one", "two"], None]}, ValueError, "2 notes for 1 photos"),
        (None, {"instruction": [None, "Be brief.", None]}, ValueError, "cannot follow an instruction"),
        (None, {"opening": [None, "x" * 3000, None]}, ValueError, "the model's context holds 2048"),
    ],
)
def test_a_bad_album_is_named_or_passed_over(tokenizer, album, own, kind, cause):
    albums, errors = [tiny.album(1), tiny.album(1) if album is None else album, tiny.album(1)], {}
    with pytest.raises(kind, match=rf"album 1 \(counted from 0\): .*{cause}"):
        scripted(tokenizer, " We ate.").tell_many(albums, **own)
    stories = scripted(tokenizer, " We ate.", " We ran.").tell_many(albums, on_error=errors.__setitem__, **own)
    assert [story and story.text for story in stories] == ["We ate.", None, "We ran."]
    assert list(errors) == [1] and isinstance(errors[1], kind)


def test_a_list_of_the_wrong_length_is_refused(tokenizer):
    with pytest.raises(ValueError, match="title has 1 entries for 2 albums"):
        scripted(tokenizer).tell_many([tiny.album(1)] * 2, title=["Ours"])


def test_a_setting_for_one_call_tells_what_a_storyteller_with_it_tells(model, tokenizer, scorer):
    short = {"scorer": scorer, "preset": "fast", "lexicon": tiny.WORDS, "min_sentence_words": 1}
    once = Storyteller(model, tokenizer, **short).tell(tiny.album(2), max_sentence_words=2)
    always = Storyteller(model, tokenizer, max_sentence_words=2, **short).tell(tiny.album(2))
    assert once == always and once.made_with == always.made_with


def test_the_users_options_for_generate_are_used_and_recorded(tokenizer):
    config = GenerationConfig(max_new_tokens=2, suppress_tokens=[7])
    story = scripted(tokenizer, " We saw the garden.").tell(tiny.album(1), generation_config=config)
    assert not story.finished and story.made_with["generate"] == {"max_new_tokens": 2, "suppress_tokens": [7]}
    assert scripted(tokenizer, " We saw the garden.").tell(tiny.album(1), stop_strings="saw").text == "We saw"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"instruction": "Be brief."}, "cannot follow"),
        ({"lexicon": "no-such-words.txt"}, "no-such-words"),
        ({"dates": ["June"]}, "a date is written as"),
        ({"places": ["Oslo", "Bergen"]}, "2 places for 1 photos"),
    ],
)
def test_a_bad_request_is_refused_before_a_photo_is_embedded(tokenizer, wrong, cause):
    teller = scripted(tokenizer)
    teller.scorer.embed_images = None
    with pytest.raises((ValueError, OSError), match=cause):
        teller.tell(tiny.album(1), **wrong)
