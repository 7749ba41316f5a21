import json
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from hf_visual_logits.formats.story import Sentence, Story

HERE = Path(__file__).parent
STORY = Story("Bea and Leo swam.", (Sentence("Bea and Leo swam.", 0, None),), True, (None,) * 4, {})


def test_chapters_are_split_renamed_and_joined():
    story = STORY.split_chapter(2)
    assert story.chapters == ("Chapter 1", "Chapter 1", "Chapter 2", "Chapter 2")
    story = story.split_chapter(1, " The  pier ").rename_chapter(3, "Home")
    assert story.chapters == ("Chapter 1", "The pier", "Home", "Home")
    assert story.join_chapter(3).chapters == ("Chapter 1", "The pier", "The pier", "The pier")
    assert story.join_chapter(3).join_chapter(1).chapters == ()


@pytest.mark.parametrize(
    ("edit", "arguments", "cause"),
    [
        ("split_chapter", [2], "already begins"),
        ("join_chapter", [1], "none before it"),
        ("rename_chapter", [0, "B"], "also called"),
        ("with_cover", [-1], "no photo -1"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused(edit, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(replace(STORY, chapters=tuple("AABB")), edit)(*arguments)


def test_the_shape_of_format_2_opens_and_is_saved_again(tmp_path):
    Story.load(HERE / "story_2.json", missing_ok=True).save(tmp_path / "a.json")
    story = Story.load(tmp_path / "a.json", missing_ok=True)
    assert (story.dates, story.places) == (("2024-06-01", "2024-06-02"), ("Lisbon, Portugal", None))
    assert (story.cover, story.show_dates, story.show_places) == (1, True, False)


def test_an_owners_key_in_format_1_is_kept_though_format_2_took_its_name(tmp_path):
    row = json.loads((HERE / "story_1.json").read_text("utf-8")) | {"cover": "pier.jpg", "Places": "Oslo"}
    (path := tmp_path / "a.json").write_text(json.dumps(row))
    Story.load(path, missing_ok=True).save(path)
    assert Story.load(path, missing_ok=True).origin.extra == {"my_cover": "pier.jpg", "my_Places": "Oslo"}


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [({"cover": 1}, '"cover" is 1'), ({"dates": ["1/6/24"]}, "2024-06-01"), ({"places": ["A", "B"]}, "2 entries")],
)
def test_a_wrong_shape_in_a_file_is_named(tmp_path, wrong, cause):
    (path := tmp_path / "a.json").write_text(json.dumps({"story": "We sat.", **wrong}))
    with pytest.raises(ValueError, match=cause):
        Story.load(path)


def test_many_photos_are_kept_as_jpegs_that_saving_again_leaves_alone(tmp_path):
    replace(STORY, photos=(Image.effect_noise((16, 16), 60),) * 41).save(path := tmp_path / "a.json")
    first = json.loads(path.read_text())["photos"]
    Story.load(path).with_title("Again").save(path)
    assert list(first[0]) == ["jpeg"] and json.loads(path.read_text())["photos"] == first


def test_the_owners_names_that_the_text_lacks_are_listed():
    given = {"instruction": "Keep it short. Nadia and I met Aunt Bea in New York.", "names": {"male": ["leo", "Le"]}}
    story = replace(STORY, made_with=given, notes=("Sunset at last", "Ζωή's race", None, None))
    assert story.unused_names == ("Le", "Nadia", "New York", "Ζωή")
