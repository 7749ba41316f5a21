"""What each kind of model tells. A random model's words change with any change in its prompt or its steering."""

import copy
import json
from pathlib import Path

import pytest

from hf_visual_logits import Storyteller
from hf_visual_logits.formats.profile import CueTemplate, ModelProfile
from tests import tiny

PINNED = Path(__file__).with_name("pinned_stories.json")
PROFILES = {
    "scenes": ModelProfile(scenes=True),
    "cues": ModelProfile(CueTemplate(), vist_form=True),
    "chat": None,
    "base": None,
}


def told(kind, tokenizer, folder):
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.chat_template = tiny.CHAT_TEMPLATE if kind == "chat" else None
    model = tiny.language_model(tokenizer, "llama")
    model.storyteller_profile = PROFILES[kind]
    (folder / "phrases.txt").write_text(
        "[things]\na cherry\ngrass\na lemon\n[places]\nby the ocean\n[occasions]\na party"
    )
    words = {"lexicon": tiny.WORDS, "vocabulary": folder / "phrases.txt"}
    options = {"scorer": tiny.ColourScorer(), "max_sentence_words": 2, "min_sentence_words": 1}
    teller = Storyteller(model, tokenizer, names=None if kind == "base" else {"female": "Ada"}, **words, **options)
    asked = {"instruction": "With Leo."} if kind in ("scenes", "chat") else {}

    first = teller.tell(tiny.album(3), opening="That day", notes=[None, "Mia's garden", None], **asked)
    stories = [
        first,
        teller.retell(first, 1, note="a window"),
        teller.tell(tiny.album(9), seed=3, record=False),
        *teller.tell_many([tiny.album(1), tiny.album(2)[::-1]], seed=1, sentences_per_image=2),
        Storyteller(model, tokenizer, preset="magic", num_candidates=4, **options).tell(tiny.album(2)),
    ]
    rows = [{name: value for name, value in story.as_json("").items() if name != "made_with"} for story in stories]
    return [*rows, teller.caption(tiny.album(2))]


@pytest.mark.parametrize("kind", PROFILES)
def test_the_same_request_gives_the_same_story(kind, tokenizer, tmp_path):
    assert told(kind, tokenizer, tmp_path) == json.loads(PINNED.read_text())[kind]
