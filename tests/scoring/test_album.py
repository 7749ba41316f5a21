import json
from pathlib import Path

import pytest

from hf_visual_logits import Album, Storyteller, VisualPlanner, read_photos
from tests import tiny

SHORT = {"lexicon": tiny.WORDS, "max_sentence_words": 2, "min_sentence_words": 1}


@pytest.fixture
def phrases(tmp_path):
    (tmp_path / "phrases.txt").write_text("[things]\na cherry\ngrass\nthe ocean\na table\na window\n")
    return tmp_path / "phrases.txt"


def test_photos_are_read_with_no_language_model(scorer, phrases):
    album = read_photos(tiny.album(3), scorer=scorer, vocabulary=phrases, notes=[None, " Leo's  lawn", ""])
    assert list(map(str, album.scenes)) == ["a cherry", "Leo's lawn", "the ocean"]
    assert album.notes == [None, "Leo's lawn", None] and album.occasion is None


@pytest.mark.parametrize("preset", ["default", "magic"])
def test_an_album_stands_for_its_photos_and_is_not_embedded_again(model, tokenizer, scorer, preset, monkeypatch):
    teller = Storyteller(model, tokenizer, scorer=scorer, preset=preset, num_candidates=3, **SHORT)

    def everything(photos):
        planner = VisualPlanner([photos, None], model, tokenizer, scorer=scorer, preset=teller.settings)
        return teller.tell(photos), teller.tell_many([photos]), teller.caption(photos), planner.prompt()

    photos = tiny.album(2)
    expected, album = everything(photos), read_photos(photos, scorer=scorer)
    monkeypatch.setattr(scorer, "embed_images", lambda _: pytest.fail("the photos were embedded again"))
    assert everything(album) == expected and teller.tell(album).photos == tuple(photos)


def test_an_album_keeps_its_scorer_phrases_and_notes_unless_others_are_given(model, tokenizer, scorer, phrases):
    album = read_photos(tiny.album(2), scorer=scorer, vocabulary=phrases, notes=["Ours", None])
    assert list(map(str, VisualPlanner(album, model, tokenizer).scenes)) == ["Ours", "grass"]
    changed = VisualPlanner(album, model, tokenizer, exclude_words="grass", notes=["Theirs", None]).scenes
    assert str(changed[0]) == "Theirs" and "grass" not in str(changed[1])
    with pytest.raises(ValueError, match="read by colours, but the scorer is another"):
        VisualPlanner(album, model, tokenizer, scorer="another")
    with pytest.raises(ValueError, match="unknown setting 'strength'"):
        read_photos(album, strength=1)


def test_a_story_records_the_word_lists_of_its_album(model, tokenizer, scorer, phrases):
    teller, photos = Storyteller(model, tokenizer, scorer=scorer, **SHORT), tiny.album(1)
    of_album = teller.tell(read_photos(photos, scorer=scorer, vocabulary=phrases))
    assert of_album.made_with == teller.tell(photos, vocabulary=phrases).made_with != teller.made_with()


def test_an_album_knows_its_scorer_by_its_folder(clip_folder):
    album = read_photos(tiny.album(1), scorer=Path(clip_folder))
    assert read_photos(album, scorer=Path(clip_folder)) is album


def test_what_is_no_list_of_scenes_or_no_slice_is_refused():
    for scenes in ("a pier", [], ["a pier", None]):
        with pytest.raises(ValueError, match="a text for each photo"):
            Album.of_scenes(scenes)
    with pytest.raises(TypeError, match="takes a slice"):
        list(Album.of_scenes(["a pier"]))


def test_scenes_alone_can_be_told(model, tokenizer, scorer):
    album = Album.of_scenes(["a pier", "a boat"], "a trip")
    story = Storyteller(model, tokenizer, scorer=scorer, **SHORT).tell(album)
    assert (story.scenes, story.occasion, len(story.sentences)) == (("a pier", "a boat"), "a trip", 2)


def test_the_command_prints_what_python_sees(command, clip_folder, phrases, tmp_path):
    for number, photo in enumerate(tiny.album(2)):
        photo.save(tmp_path / f"{number}.png")
    scenes = list(map(str, read_photos(tmp_path, scorer=clip_folder, vocabulary=phrases).scenes))
    arguments = "scenes", tmp_path, "--scorer", clip_folder, "--set", f"vocabulary={phrases}"
    assert any(scenes) and command(*arguments)[:2] == (0, f"0.png\t{scenes[0]}\n1.png\t{scenes[1]}\n")
    assert json.loads(command(*arguments, "--json")[1])["scenes"] == scenes
    (tmp_path / "2.png").write_text("no picture")
    status, _, messages = command(*arguments)
    assert status == 1 and "2.png" in messages
