import pytest

from hf_visual_logits.formats.profile import ModelProfile
from tests import tiny
from tests.telling.scripted import WRITER, scripted, texts


@pytest.mark.parametrize(
    ("profile", "answer"),
    [
        (None, " we sang. We left."),
        (WRITER, " we sang.\n2. We left."),
        (ModelProfile(vist_form=True), " we sang . we left ."),
    ],
)
def test_an_opening_keeps_the_number_that_it_begins_with(tokenizer, profile, answer):
    teller = scripted(tokenizer, answer, profile=profile, min_sentence_words=1)
    story = teller.tell(tiny.album(2), opening="2. Advent came and", title="Advent")
    assert texts(story) == ["2. Advent came and we sang.", "We left."]
    assert teller.prompts[0].lower().replace(" .", ".").endswith("2. advent came and")
