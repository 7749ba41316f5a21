import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import torch
from safetensors import safe_open
from torch.nn.functional import normalize

from hf_visual_logits.scoring import stored_embeddings as stored
from hf_visual_logits.scoring.lexicon import word_prompts
from hf_visual_logits.scoring.once import PerScorer
from hf_visual_logits.scoring.scenes import SceneReader
from hf_visual_logits.scoring.vocabulary import read_vocabulary
from hf_visual_logits.scoring.word_list import word_list
from tests import tiny

PHRASES = """\
[who]
people
  cheerleaders
* a girl
~ an object
[doing]
* blowing out candles
cheerleading
~ standing
[things]
a dog
  ~ a labrador
  a puppy
food
  pizza
  noodles
  soup
  rice
candles
! a wrecked car
a car
~ nail polish
[places]
in a kitchen
~ indoors
[occasions]
a picnic
! a funeral
~ everyday life
"""
NOTHING = {"an object": 0.6, "standing": 0.6, "nail polish": 0.6, "indoors": 0.6, "everyday life": 0.6}


@pytest.fixture
def vocabulary(tmp_path):
    (tmp_path / "phrases.txt").write_text(PHRASES)
    return read_vocabulary([tmp_path / "phrases.txt"])


@pytest.fixture
def read(vocabulary):
    """Reads a photo that matches each phrase as told, for a scorer in which every phrase has an axis of its own."""
    reader = SceneReader(vocabulary, torch.eye(len(vocabulary)))

    def read_photo(matches, exclude=(), scale=1.0, shift=0.0):
        photo = torch.tensor([[(NOTHING | matches).get(phrase.text, 0.0) for phrase in vocabulary]])
        (scene,), occasion = reader.read(scale * photo + shift, exclude)
        return str(scene), occasion

    return read_photo


@pytest.mark.parametrize(
    ("matches", "scene"),
    [
        ({"a girl": 1, "blowing out candles": 1, "in a kitchen": 1}, "a girl blowing out candles, in a kitchen"),
        ({"people": 1, "blowing out candles": 1, "in a kitchen": 1}, "blowing out candles, in a kitchen"),
        ({}, ""),
        ({"a puppy": 1}, "a puppy"),
        ({"a labrador": 1}, "a dog"),
        ({"pizza": 1, "noodles": 1, "soup": 1, "rice": 1}, "food"),
        ({"a car": 0.8, "nail polish": 1}, ""),
        ({"blowing out candles": 1}, ""),
        ({"a girl": 1, "blowing out candles": 1, "candles": 1}, "a girl blowing out candles"),
        ({"cheerleaders": 1, "cheerleading": 1}, "people cheerleading"),
    ],
)
def test_a_scene_says_only_what_is_sure_and_says_it_once(read, matches, scene):
    assert read(matches)[0] == scene


def test_no_threshold_depends_on_the_size_of_a_scorers_cosines(read):
    matches = {"a girl": 1, "pizza": 0.9, "a picnic": 0.8}
    assert read(matches) == read(matches, scale=0.05, shift=0.2) == ("a girl, pizza", "a picnic")


def test_a_grave_occasion_needs_much_stronger_evidence(read):
    assert read({"a picnic": 0.7})[1] == "a picnic"
    assert read({"a funeral": 0.7})[1] is None
    assert read({"a funeral": 1})[1] == "a funeral"


def test_an_excluded_word_gives_way_to_a_broader_one(read):
    assert read({"a puppy": 1}, ["Puppy"])[0] == "a dog"
    assert read({"candles": 1}, ["candle"])[0] == ""


def test_a_vocabulary_as_people_save_it(vocabulary, tmp_path):
    typed = PHRASES.replace("  ", "\t").replace("[things]", "\n# Mine\n[Things] ").replace("a car\n", "a  car # red\n")
    (tmp_path / "typed.txt").write_bytes(b"\xef\xbb\xbf" + typed.replace("\n", "\r\n").encode())
    assert read_vocabulary([tmp_path / "typed.txt"]) == vocabulary


def test_a_vocabulary_without_a_heading_names_its_line(tmp_path):
    (tmp_path / "bare.txt").write_text("# Mine\na kayak\n")
    with pytest.raises(ValueError, match=r"line 2: expected one of the headings \[who\]"):
        read_vocabulary([tmp_path / "bare.txt"])


def test_a_users_phrases_extend_or_replace_the_packaged_ones(plan, tmp_path):
    (mine := tmp_path / "mine.txt").write_text("[things]\na cherry\ngrass\nthe ocean\n")
    assert len(read_vocabulary(["packaged", mine])) > 2900
    planner = plan(tiny.album(3), vocabulary=mine, notes=[None, "Leo's lawn", None])
    assert list(map(str, planner.scenes)) == ["a cherry", "Leo's lawn", "the ocean"]
    assert "\n1. a cherry\n2. Leo's lawn\n3. the ocean\n" in planner.prompt()


def test_the_packaged_phrases_make_no_guesses_about_people():
    guesses = r"\b(family|mother|father|sons?|daughter|couple|friends?|asian|african|homeless|poor|rich|drunk|fat)\b"
    assert [p.text for p in read_vocabulary() if not p.silent and re.search(guesses, p.text, re.IGNORECASE)] == []


def test_the_package_holds_an_embedding_of_each_of_its_phrases_and_words():
    with safe_open(stored.PACKAGED_EMBEDDINGS, "pt") as file:
        texts = file.metadata()["texts"].split("\n")
    assert set(texts) == {*(phrase.prompt for phrase in read_vocabulary()), *word_prompts(word_list())}
    assert stored.PACKAGED_EMBEDDINGS.stat().st_size < 10**7


def test_packaged_embeddings_serve_only_a_scorer_that_agrees_with_them(scorer, monkeypatch):
    texts = [stored.PROBE, "grass", "the ocean"]
    true = normalize(scorer.embed_texts(texts), dim=-1)
    for packaged, embedded in ((true, {stored.PROBE, "the ocean"}), (-true, set(texts))):
        monkeypatch.setattr(stored, "_packaged", lambda rows=packaged: dict(zip(texts[:2], rows.half(), strict=False)))
        scorer.texts.clear()
        torch.testing.assert_close(stored.stored_embeddings(scorer, texts), true, atol=1e-3, rtol=0)
        assert set(scorer.texts) == embedded


def test_building_one_table_holds_up_no_thread_that_wants_another(scorer):
    tables, begun, other_is_built = PerScorer(), Event(), Event()

    def slowly():
        begun.set()
        return other_is_built.wait(20)

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(tables.get, scorer, "slow", slowly)
        begun.wait(20)
        tables.get(scorer, "quick", other_is_built.set)
        assert slow.result()


def test_an_occasion_goes_by_the_photos_that_show_it_best(vocabulary):
    def photo(matches):
        return [(NOTHING | matches).get(phrase.text, 0.0) for phrase in vocabulary]

    album = torch.tensor([photo({"a picnic": 1})] * 2 + [photo({})] * 2)
    assert SceneReader(vocabulary, torch.eye(len(vocabulary))).read(album)[1] == "a picnic"
