"""`language=` with the models that run here."""

import pytest

from hf_visual_logits import Album, Storyteller
from hf_visual_logits.formats.profile import ModelProfile
from hf_visual_logits.telling import storyteller
from tests import tiny
from tests.telling.scripted import WRITER, scripted, texts

DAY = Album.of_scenes(["a pier", "a boat"], "a holiday")


@pytest.fixture(scope="module")
def chat():
    tokenizer = tiny.byte_tokenizer()
    tokenizer.chat_template = tiny.CHAT_TEMPLATE
    return tokenizer


@pytest.mark.parametrize("asked", [{"language": "German"}, {"instruction": "Write in German."}])
def test_a_chat_model_is_asked_for_its_story_title_and_retelling_in_the_language(chat, asked):
    teller = scripted(chat, "Wir waren da. Es war schön.", "Am Meer", " Das Boot kam.")
    story = teller.retell(teller.tell(DAY, **asked), 1)
    assert (story.text, story.title, story.unused_names) == ("Wir waren da. Das Boot kam.", "Am Meer", ())
    assert len(teller.prompts) == 3 and all("in German" in prompt.rpartition("user")[2] for prompt in teller.prompts)


def test_a_chat_model_captions_in_the_language(chat):
    teller = scripted(chat, "Ein Steg.", language="German")
    assert teller.caption(DAY[:1]) == ["Ein Steg."] and "in German" in teller.prompts[0]


def test_a_chinese_story_has_a_sentence_for_each_photo_and_no_spaces(chat):
    story = scripted(chat, "我们到了海边。船很大！我们回家了。").tell(DAY, language="Chinese", title="海")
    assert (texts(story), story.text) == (["我们到了海边。", "船很大！"], "我们到了海边。船很大！")


@pytest.mark.parametrize("profile", [WRITER, ModelProfile(), None])
def test_other_writers_refuse_before_a_photo_is_embedded(tokenizer, profile):
    teller = scripted(tokenizer, profile=profile)
    teller.scorer.embed_images = None
    with pytest.raises(ValueError, match="cannot write in German"):
        teller.tell(tiny.album(1), language="de")
    with pytest.raises(ValueError, match="cannot write in German" if profile is WRITER else "cannot follow"):
        teller.tell(tiny.album(1), instruction="write in German")
    assert teller.made_with(language="English")["language"] == "English"


def test_a_writer_that_cannot_is_refused_before_it_loads(model_folder, monkeypatch, command):
    monkeypatch.setattr(storyteller, "load_teller_model", None)
    for name in ("bundled-large", model_folder):
        with pytest.raises(ValueError, match="cannot write in German"):
            Storyteller.from_pretrained(name, language="German")
    assert (
        "cannot write in German" in command("demo", "--model", "bundled-small", "--instruction", "Write in German")[2]
    )


def test_two_languages_are_refused(chat):
    with pytest.raises(ValueError, match="is French, but the instruction asks for German"):
        scripted(chat).tell(DAY, language="French", instruction="Write in German.")
