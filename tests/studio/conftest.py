import pytest

from hf_visual_logits import Storyteller
from tests import tiny


@pytest.fixture(scope="package")
def teller(model):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.chat_template = tiny.CHAT_TEMPLATE
    settings = {"lexicon": tiny.WORDS, "max_sentence_words": 4, "min_sentence_words": 1}
    return Storyteller(model, tokenizer, scorer=tiny.ColourScorer(), **settings)


@pytest.fixture
def photos(tmp_path):
    """A folder with 1-cherry.png, 2-grass.png, 3-ocean.png and 10-lemon.png."""
    (folder := tmp_path / "trip").mkdir()
    for number, colour in zip((1, 2, 3, 10), tiny.COLOURS, strict=True):
        tiny.photo(colour).save(folder / f"{number}-{colour}.png")
    return folder
