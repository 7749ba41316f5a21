import base64
import io
import os
import re

import pytest
from PIL import ExifTags, Image

from hf_visual_logits import Storyteller
from hf_visual_logits.formats.steps import Candidate, Step
from hf_visual_logits.formats.story import Sentence, Story
from hf_visual_logits.photos.images import PhotoEmbedding
from hf_visual_logits.report.explanations import explain
from hf_visual_logits.report.storyboard import storyboard_page
from hf_visual_logits.report.words import Word, words_of
from tests import tiny


def step(text, source=None):
    return Step(1, text, 0, (0.8, 0.2), (Candidate(1, text, 0.25, 1.5, 0.75, 0.4, 0.0, source),))


def test_words_keep_their_steps_through_the_change_to_prose():
    steps = tuple(map(step, [" ,", " i", " did", " n", "'t", " see", " [", "male", "]", " snork", "el", " ."]))
    words = words_of(Sentence("I see, I didn't see Bob snorkel.", 0, None, steps))
    chosen = [(word.text, word.step.text) for word in words if word.step]
    assert chosen == [("I", " i"), ("didn't", " did"), ("see", " see"), ("snorkel", " snork")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Wow," we paid $3.50 !', [('"', "Wow", ',"'), ("", "we", ""), ("", "paid", ""), ("$", "3.50", " !")]),
        ("नमस्ते दोस्तों।", [("", "नमस्ते", ""), ("", "दोस्तों", "।")]),
        ("猫、「犬」。", [("", "猫", "、"), ("「", "犬", "」。")]),
        ("... 🎂", []),
    ],
)
def test_marks_stay_with_their_word_and_nothing_is_dropped(text, expected):
    words = words_of(Sentence(text, 0, None, tuple(map(step, text))))
    assert [(word.before, word.text, word.after) for word in words if word.step] == expected
    assert "".join(word.before + word.text + word.after for word in words) == text


def test_a_word_comes_from_the_photo_that_spoke_for_any_of_its_tokens():
    assert words_of(Sentence("Snorkel", 0, None, (step("Sn"), step("orkel", 1))))[0].source == 1


@pytest.mark.parametrize(
    ("ours", "reason"),
    [
        ((0.6, 0.0, 0.5, 0.5, 1.0), "own first choice."),
        ((0.1, 2.0, 0.9, 0.5, 1.0), "preferred a full stop. This word was nudged ahead and fitted the photos better."),
        ((0.1, 0.0, 0.5, 0.2, 1.0), "This word was less like what came before."),
        ((0.1, 0.0, 0.5, 0.5, -1.0), "picked by chance or by beam search."),
    ],
)
def test_the_reason_names_what_put_a_word_ahead(ours, reason):
    candidates = [Candidate(1, " dog", *ours, None), Candidate(2, ".", 0.3, 0.0, 0.5, 0.5, 0.0, None)]
    chosen = Step(1, " dog", 0, (1.0,), tuple(sorted(candidates, key=lambda candidate: -candidate.score)))
    assert explain(Word("dog"), chosen, "a").reason.endswith(reason)


def test_a_word_of_several_tokens_comes_from_the_nearest_scene_that_has_it():
    sentence = Sentence("A snorkel", 2, None, (step("A"), step(" sn"), step("orkel")))
    words = words_of(sentence, ["a snorkel", "a snorkel", "a snorkeller"])
    assert [word.source for word in words if word.step] == [None, 1]


def test_a_photo_without_pixels_leaves_its_sentence_on_show():
    page = storyboard_page({"Day": Story("Hi.", (Sentence("Hi.", 0, None),), True, (PhotoEmbedding([1.0]), None), {})})
    assert "Hi." in page and "<img" not in page


def test_five_photos_come_to_under_1_mb_and_lose_their_exif(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Secret place"
    Image.frombytes("RGB", (900, 900), os.urandom(3 * 900 * 900)).save(tmp_path / "a.jpg", exif=exif)
    page = storyboard_page({"Day": Story("", (), True, (tmp_path / "a.jpg",) * 5, {})})
    copy = base64.b64decode(re.search(r'base64,([^"]+)', page)[1])
    assert len(page.encode()) < 10**6 and str(tmp_path) not in page
    assert b"Secret" not in copy and not Image.open(io.BytesIO(copy)).getexif()


def test_a_notebook_shows_the_storyboard(model, tokenizer, scorer):
    story = Storyteller(model, tokenizer, scorer=scorer, lexicon=tiny.WORDS, bonus=9, cues=False).tell(tiny.album(2))
    view = story._repr_html_()
    assert view.count("<figure>") == 2 and "<html" not in view
    assert re.search(r'class="own"[^>]*>cherry', view, re.IGNORECASE)
