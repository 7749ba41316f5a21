import pytest

from hf_visual_logits import Storyteller
from tests import tiny


@pytest.fixture
def teller(server, scorer):
    return Storyteller.from_pretrained("big", base_url=server.url, scorer=scorer, lexicon=tiny.WORDS)


def test_a_served_model_tells_and_retells_in_the_storys_language(tab, photos, server):
    for name in ("1-cherry.png", "2-grass.png"):
        tab.send(name, (photos / name).read_bytes())
    story = {"story": "Wir aßen. Wir liefen.", "photos": ["1-cherry.png", "2-grass.png"], "scenes": ["cherry", "grass"]}
    tab.open(story | {"made_with": {"language": "German"}})
    server.answers = ["1. Los ging es.\n2. Es war grün.", "Ein Tag", "2. Es war weich."]
    tab.do("tell")
    tab.do("retell", id=tab.desk.board.cards[1].id)
    assert tab.desk.board.story().text == "Los ging es. Es war weich."
    assert all(asked.endswith("in German.") and ".png" not in asked for asked in server.asked)
