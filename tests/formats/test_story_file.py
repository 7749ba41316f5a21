import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hf_visual_logits.formats.steps import Step
from hf_visual_logits.formats.stories import read_stories
from hf_visual_logits.formats.story import Sentence, Story
from hf_visual_logits.photos.images import PhotoEmbedding
from tests import tiny

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def story(tmp_path):
    (tmp_path / "trip/day 1").mkdir(parents=True)
    photos = (tmp_path / "trip/day 1/é.png", tmp_path / "trip/grass.png")
    for photo in photos:
        tiny.photo("grass").save(photo)
    placed = [("We sat.", 0), ("We sat.", 0), ("Ζωή ran.", 1)]
    return Story(
        "We sat. We sat.\n\nΖωή ran.",
        tuple(Sentence(text, image, photos[image], (Step(text=text),)) for text, image in placed),
        True,
        photos,
        {"model": "bundled", "seed": 3},
        title="Our trip",
        scenes=("a bench", "a girl running"),
        notes=(None, "Ζωή's race"),
        chapters=("Day 1", "Day 2"),
        occasion="a picnic",
    )


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes))


def test_the_owners_sentence_replaces_one_and_no_other(story):
    corrected = story.with_sentence(1, "  Leo swam.\nAt last! ")
    assert corrected.text == "We sat. Leo swam. At last!\n\nΖωή ran."
    assert [(s.image, len(s.steps)) for s in corrected.sentences] == [(0, 1), (0, 0), (1, 1)]
    assert (corrected.notes, story.sentences[1].text) == (story.notes, "We sat.")


@pytest.mark.parametrize(("index", "text", "cause"), [(3, "A.", "has 3"), (-1, "A.", "has 3"), (0, " ", "empty")])
def test_a_bad_correction_is_refused(story, index, text, cause):
    with pytest.raises(ValueError, match=cause):
        story.with_sentence(index, text)


def test_a_saved_story_opens_whole_after_its_folder_has_moved(story, tmp_path):
    story.save(tmp_path / "trip/story.json")
    moved = (tmp_path / "trip").rename(tmp_path / "moved")
    opened = Story.load(moved / "story.json")
    assert opened.photos == (moved / "day 1/é.png", moved / "grass.png")
    assert vars(opened) == vars(replace(story, photos=opened.photos))
    assert read_stories(moved / "story.json")["Our trip"].placed[2] == ("Ζωή ran.", 1)


def test_a_story_saved_in_a_linked_folder_finds_its_photos(story, tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/away")
    story.save(tmp_path / "link/story.json")
    assert Story.load(tmp_path / "link/story.json").photos == story.photos


def test_a_photo_whose_name_is_not_text_is_found_again(story, tmp_path):
    photos = (story.photos[0], story.photos[1].rename(tmp_path / os.fsdecode(b"caf\xe9.png")))
    replace(story, photos=photos).save(tmp_path / "story.json")
    assert Story.load(tmp_path / "story.json").photos == photos


def test_a_missing_photo_is_named(story, tmp_path):
    story.save(path := tmp_path / "story.json")
    story.photos[1].unlink()
    with pytest.raises(FileNotFoundError, match=r"cannot find \S*grass.png;"):
        Story.load(path)
    assert Story.load(path, missing_ok=True).photos == story.photos


def test_photos_that_are_not_files_are_kept_inside(story, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)
    replace(story, photos=(pixels, story.photos[1])).save(path := tmp_path / "story.json")
    Story.load(path).save(path, embed_photos=True)
    story.photos[1].unlink()
    first, second = Story.load(path).photos
    assert np.array_equal(first, pixels) and np.array_equal(second, tiny.photo("grass"))


def test_an_embedding_and_a_files_bytes_are_kept_inside(story, tmp_path):
    photos = (PhotoEmbedding([0.1, -2.0], "some/scorer"), story.photos[1].read_bytes())
    replace(story, photos=photos).save(tmp_path / "story.json")
    first, second = Story.load(tmp_path / "story.json").photos
    assert np.array_equal(first.vector, photos[0].vector) and first.scorer == "some/scorer"
    assert np.array_equal(second, tiny.photo("grass"))


def test_a_failed_save_leaves_the_old_file_and_nothing_else(story, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    story.save(path := tmp_path / "story.json")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"story\.json"):
        story.with_sentence(0, "Lost.").save(path)
    assert Story.load(path) == story and sorted(tmp_path.iterdir()) == [path, tmp_path / "trip"]


def test_a_story_is_not_saved_over_its_photo(story):
    with pytest.raises(ValueError, match="also an input"):
        story.save(story.photos[0], overwrite=True)


def test_a_row_of_release_0_1_opens_and_keeps_its_id(tmp_path):
    opened = Story.load(FORMATS / "story_row_0.1.json")
    assert (opened.title, opened.photos, opened.sentences[1].image) == ("Café trip", (None, None), 1)
    replace(opened, title="Summer").save(tmp_path / "story.json")
    assert read_stories(tmp_path / "story.json")["Café trip"].text == "We ate cherries. Then we lay on the grass."


@pytest.mark.parametrize("removed", ["story", "sentences"])
def test_either_form_of_the_text_is_enough(story, tmp_path, removed):
    story.save(path := tmp_path / "story.json")
    edit(path, **{removed: None})
    assert Story.load(path).sentences == story.sentences


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 3}, "needs a newer"),
        ({"story": "We stood."}, '"story" and "sentences" differ'),
        ({"story": None, "sentences": None}, 'no "story"'),
        ({"photos": ["a.png"]}, "from 0 to 0"),
        ({"notes": [None]}, '"notes" has 1 entries for 2'),
        ({"scenes": "a bench"}, 'not a saved story ."scenes"'),
        ({"photos": [{"png": "AAAA"}, None]}, "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(story, tmp_path, changes, cause):
    story.save(path := tmp_path / "story.json")
    edit(path, **changes)
    with pytest.raises(ValueError, match=cause):
        Story.load(path)


def test_an_opened_story_goes_back_into_its_file_with_all_that_the_owner_added(story, tmp_path):
    story.save(path := tmp_path / "story.json")
    sentences = json.loads(path.read_text("utf-8"))["sentences"]
    edit(path, **{"Printed By": {"shop": 7}, "sentences": [sentences[0] | {"Mood": "calm"}, *sentences[1:]]})
    opened = Story.load(path)
    for text in ("Once.", "Twice."):
        (opened := opened.with_sentence(0, text)).save(path)
    row = json.loads(path.read_text("utf-8"))
    assert row["Printed By"] == {"shop": 7} and row["sentences"][0] == {"text": "Twice.", "image": 0, "Mood": "calm"}


def test_a_new_story_replaces_an_unedited_save_but_not_corrections(story, tmp_path):
    story.save(path := tmp_path / "story.json")
    story.save(path)
    Story.load(path).with_sentence(0, "Mine.").save(path)
    with pytest.raises(ValueError, match="overwrite=True"):
        story.save(path)
    assert Story.load(path).sentences[0].text == "Mine."
    story.save(path, overwrite=True)
    assert Story.load(path) == story


def test_a_swapped_photo_is_still_noticed_after_a_correction_but_a_tagged_one_is_not(story, tmp_path):
    story.save(path := tmp_path / "story.json")
    tiny.photo("grass").save(story.photos[0], dpi=(300, 300))
    tiny.photo("ocean").save(story.photos[1])
    Story.load(path).with_sentence(0, "Mine.").save(path)
    opened = Story.load(path)
    assert opened.changed_photos() == [story.photos[1]]
    assert "changed since the story was saved: grass.png" in opened._repr_html_()
    with pytest.raises(ValueError, match=r"grass\.png: the picture has changed"):
        opened.save(path, embed_photos=True)


@pytest.mark.parametrize("name", ["story_1.json", "story_2.json"])
def test_a_file_of_each_format_opens_whole(name):
    opened = Story.load(FORMATS / name, missing_ok=True)
    assert (opened.title, opened.text, opened.occasion) == ("Our trip", "We sat.\n\nΖωή ran.", "a picnic")
    assert (opened.scenes[0], opened.notes, opened.chapters) == ("a bench", (None, "Ζωή's race"), ("Day 1", "Day 2"))
    assert (opened.photos[0].name, opened.photos[1].getpixel((0, 0))) == ("story_1.png", (200, 0, 0))
