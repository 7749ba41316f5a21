from dataclasses import replace

import pytest

from hf_visual_logits import Album
from hf_visual_logits.telling.news import news_of
from tests import tiny
from tests.telling.scripted import WRITER, scripted

ALBUM = Album.of_scenes(["a tram", "a castle", "a pier"], notes=[None, None, "our boat"])
DATES, PLACES = ["2024-06-01", "2024-06-02", "2024-06-05"], ["Lisbon, Portugal", "Sintra, Portugal", None]
ANSWER = " We rode.\n2. We climbed.\n3. We sailed."


@pytest.fixture(scope="module")
def tokenizer():
    return tiny.byte_tokenizer()


def test_the_writer_is_told_of_a_new_day_or_place_and_the_scenes_stay_as_they_were(tokenizer):
    teller = scripted(tokenizer, ANSWER, profile=WRITER)
    story = teller.tell(ALBUM, dates=DATES, places=PLACES, title="Trip")
    lines = "1. in Lisbon, a tram\n2. the next day in Sintra, a castle\n3. Note: another day, our boat\n"
    assert lines in teller.prompts[0]
    assert (story.scenes, story.dates, story.places) == (("a tram", "a castle", "our boat"), (*DATES,), (*PLACES,))


def test_one_day_with_no_places_changes_no_prompt(tokenizer):
    teller = scripted(tokenizer, ANSWER, ANSWER, profile=WRITER)
    teller.tell(ALBUM, title="Trip")
    teller.tell(ALBUM, title="Trip", dates=["2024-06-01", None, "2024-06-01"], places=[None] * 3)
    assert teller.prompts[0] == teller.prompts[1]


def test_a_retelling_is_not_told_what_is_hidden(tokenizer):
    teller = scripted(tokenizer, ANSWER, " We went up.", profile=WRITER)
    story = teller.tell(ALBUM, dates=DATES, places=PLACES, title="Trip")
    teller.retell(replace(story, show_places=False), 1)
    assert "1. a tram\n2. the next day, a castle\n" in teller.prompts[1]


def test_a_photo_with_no_place_stays_with_the_one_before():
    assert news_of((), ["Oslo", None, "Oslo", "Bergen", "Oslo"]) == ("in Oslo", "", "", "in Bergen", "in Oslo")


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"places": "Oslo"}, "must be a list"), ({"places": ["Oslo"]}, "1 places for 3"), ({"dates": ["May"] * 3}, "May")],
)
def test_wrong_dates_or_places_are_refused(tokenizer, given, cause):
    with pytest.raises(ValueError, match=cause):
        scripted(tokenizer, profile=WRITER).tell(ALBUM, **given)
