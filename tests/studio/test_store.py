"""What is on disk, and who finds it there."""

import errno
import io
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from hf_visual_logits.studio import limits
from hf_visual_logits.studio.board import Board, Card
from hf_visual_logits.studio.shelf import Shelf, UnknownStoryError, Visitor
from hf_visual_logits.studio.store import NoRoomError, Record, Store
from tests.studio.tabs import OWNER, Tab

SAMPLE = Path(__file__).parents[1] / "formats/studio_story_1.json"
STRANGER = Visitor("stranger", is_trusted=True)


def test_a_story_is_whole_after_a_restart_even_if_the_folder_of_stories_was_moved(told, start, stories, tmp_path):
    first, second = told.each("id")
    told.do("write", field="title", text="Día \ud83c")  # Half of an emoji.
    told.do("remove", id=second)
    told.do("cover", id=first)
    before, saved = told.begin("look")["board"], told.download("html")
    workshop = start().workshop
    tab = Tab(Shelf(Store(stories.rename(tmp_path / "moved")), workshop), id=told.id)
    assert tab.begin("look")["board"] == before | {"canUndo": False}
    assert tab.download("html") == saved and tab.titles() == ["Día ?"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_photo_whose_name_is_not_valid_text_is_found_again(start, photos):
    (photos / "1-cherry.png").rename(photos / os.fsdecode(b"1-caf\xe9.png"))
    (tab := Tab(start(photos, 4))).do("write", field="title", text="Coffee")
    assert Tab(start(), id=tab.id).each("isMissing") == [False] * 4


def test_a_story_of_format_1_opens_whole(start, stories, photos):
    (folder := stories / ("a" * 32)).mkdir(parents=True)
    shutil.copy(SAMPLE, folder / "story.json")
    shutil.copy(photos / "1-cherry.png", folder / ("1" * 32))
    tab = Tab(start(), id=folder.name)
    story = json.loads(tab.download("json"))
    assert (story["title"], story["story"], story["cover"]) == ("Two days", "Ada ate.\n\nWe ran.", 0)
    assert (story["chapters"], story["places"]) == (["Arrival", "2 June 2024"], ["Lisbon, Portugal", None])
    assert tab.each("isMissing") == [False, True] and tab.each("name", "spare") == ["3.jpg"]
    tab.do("write", field="title", text="Three days")
    tab.do("undo")
    assert json.loads((folder / "story.json").read_bytes()) == json.loads(SAMPLE.read_bytes())


@pytest.mark.parametrize("content", ['{"format_version": 2}', '{"format_version": 1, "board": {', "[]", ""])
def test_a_newer_or_damaged_story_is_left_alone_and_the_others_are_listed(told, start, stories, content, caplog):
    (folder := stories / ("b" * 32)).mkdir()
    (folder / "story.json").write_text(content)
    assert len(start().entries(OWNER)) == 1 and str(folder) in caplog.text
    assert (folder / "story.json").read_text() == content


def test_a_story_is_saved_only_once_it_is_changed(start, photos, stories):
    tab = Tab(start(photos))
    assert list(stories.iterdir()) == []
    tab.do("write", field="who", text="Ada")
    assert tab.titles() == ["A photo story"]


def test_uploads_that_a_kill_cut_short_are_added_and_what_it_left_is_deleted(tab, start, photos, stories):
    tab.send("1-cherry.png", (photos / "1-cherry.png").read_bytes())
    tab.desk.expect("half.png", 100)
    Tab(tab.shelf).desk.expect("half.png", 100)
    tab = Tab(start(), id=tab.id)
    tab.do("look")
    assert (tab.each("name"), len(tab.files()), len(list(stories.iterdir()))) == (["1-cherry.png"], 1, 1)


def test_a_change_that_the_disk_refuses_is_not_shown_as_made(told, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(OSError):
        told.do("write", field="title", text="Lost")
    assert told.do("tell")["notices"] == ["The studio cannot use its disk: No space left on device."]
    assert told.each("sentences") == [["We ate."], ["We ran."]] and told.titles() == ["A photo story"]


def test_an_edit_in_a_story_of_300_photos_opens_only_the_new_story_file(start, photos, monkeypatch):
    place = (shelf := start()).store.place()
    files = [shutil.copy(photos / "1-cherry.png", place.new_file("")) for _ in range(300)]
    cards = [Card(f"{at}.png", file, is_upload=bool(at % 2)).fingerprinted() for at, file in enumerate(files)]
    place.save(Record(OWNER.browser, None, Board(tuple(cards))))
    place.close()
    tab, id, opened, real = Tab(shelf, id=place.id), cards[150].id, [], io.open
    for name in ("io.open", "builtins.open"):
        monkeypatch.setattr(name, lambda file, *rest, **more: opened.append(file) or real(file, *rest, **more))
    tab.do("write", field="sentence", id=id, text="We ate.")
    tab.do("move", id=id, by=1)
    for action in ("split", "cover", "remove"):
        tab.do(action, id=id)
    tab.do("undo")
    assert [Path(file).suffix for file in opened] == [".part"] * 6


def test_a_copy_goes_its_own_way_and_outlives_the_original(told, stories):
    copy = Tab(told.shelf, id=told.shelf.copy(OWNER, told.id).place.id)
    copy.do("remove", id=copy.each("id")[0])
    assert len(told.each("id")) == 2
    told.shelf.delete(OWNER, told.id)
    assert [path.name for path in stories.iterdir()] == [copy.id] and b"<img" in copy.download("html")


def test_a_story_that_is_deleted_while_it_is_told_does_not_come_back(told, stories):
    told.begin("tell")
    told.shelf.delete(OWNER, told.id)
    told.shelf.workshop.writer.finish()
    assert list(stories.iterdir()) == []


def test_opening_a_story_file_keeps_the_story_that_it_replaces(told, start):
    told.do("write", field="title", text="The first")
    assert "“The first”" in told.open({"title": "The second", "story": "We swam."})["notices"][0]
    shelf = start()
    old = next(entry for entry in shelf.entries(OWNER) if entry.title == "The first")
    assert Tab(shelf, id=old.id).each("isMissing") == [False, False] and len(shelf.entries(OWNER)) == 2


def test_another_browser_finds_only_the_stories_of_the_folder_that_was_opened(told, start, photos, days):
    (of_folder := Tab(start(photos))).do("write", field="title", text="Of the folder")
    for folder, titles in [(None, []), (days, []), (photos, ["Of the folder"])]:
        shelf = start(folder)
        assert Tab(shelf, STRANGER).titles() == titles
        for act in (shelf.find, shelf.copy, shelf.delete):
            with pytest.raises(UnknownStoryError):
                act(STRANGER, told.id)
    assert len(Tab(shelf, STRANGER, of_folder.id).each("id")) == 3


def test_a_second_studio_cannot_change_a_story_that_the_first_has_open(told, stories):
    second = Shelf(Store(stories), told.shelf.workshop)
    with pytest.raises(ValueError, match="open in another studio"):
        second.find(OWNER, told.id)
    told.shelf.close()
    assert len(Tab(second, id=told.id).each("id")) == 2


@pytest.mark.parametrize(("limit", "value"), [("UPLOADS", 2), ("STORY_BYTES", 2000), ("STUDIO_BYTES", 2000)])
def test_past_a_limit_uploads_are_refused_and_edits_are_still_saved(told, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(NoRoomError):
        told.send("more.png", bytes(1999))
    told.do("write", field="title", text="Still here")
    assert told.titles() == ["Still here"] and len(told.files()) == 2


def test_past_the_most_stories_a_new_one_is_refused_until_one_is_deleted(told, monkeypatch):
    monkeypatch.setattr(limits, "STORIES", 1)
    with pytest.raises(NoRoomError, match="Delete one"):
        (other := Tab(told.shelf)).do("write", field="title", text="Another")
    told.shelf.delete(OWNER, told.id)
    other.do("write", field="title", text="Another")
    assert other.titles() == ["Another"]


def test_a_story_that_leaves_the_memory_comes_back_from_the_disk(told, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_STORIES", 1)
    Tab(told.shelf)
    assert told.each("sentences") == [["We ate."], ["We ran."]]
    told.begin("tell")
    with pytest.raises(ValueError, match="full"):
        Tab(told.shelf)
