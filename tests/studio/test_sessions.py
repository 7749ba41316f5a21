"""What a person can do in a tab, without a browser. Jobs run when the test says so."""

import json
from dataclasses import replace
from io import BytesIO

import pytest
from PIL import ExifTags, Image

from hf_visual_logits import Story
from hf_visual_logits.photos.library import read_library
from hf_visual_logits.studio import limits
from hf_visual_logits.studio.adding import Batch, pick_from_library
from hf_visual_logits.studio.files import download
from hf_visual_logits.studio.session import Workshop
from hf_visual_logits.studio.tabs import Tabs
from hf_visual_logits.studio.uploads import NoRoomError, Uploads
from tests import tiny


class Worker(list):
    def submit(self, *job):
        self.append(job)

    def finish(self):
        while self:
            run, *arguments = self.pop(0)
            run(*arguments)


class Tab:
    def __init__(self, tabs, key=None, action="open"):
        self.tabs = tabs
        self.key = tabs.call({"key": key, "action": action})["key"]

    def begin(self, action, **arguments):
        return self.tabs.call({"key": self.key, "action": action, "arguments": arguments})

    def do(self, action, **arguments):
        self.begin(action, **arguments)
        self.tabs.workshop.worker.finish()
        return self.begin("look")

    def send(self, name, content):
        uploads = self.tabs.workshop.uploads
        uploads.append(upload := uploads.begin(self.key), content)
        self.tabs.find(self.key).receive(name, upload)

    def add(self, *paths):
        for path in paths:
            self.send(path.name, path.read_bytes())
        return self.do("add")

    def open(self, story):
        self.send("story.json", story if isinstance(story, bytes) else json.dumps(story).encode())
        return self.do("add")

    def download(self, kind):
        return download(self.tabs.find(self.key), kind)

    def each(self, name, among="cards"):
        return [card[name] for card in self.begin("look")["board"][among]]


@pytest.fixture
def workshop(teller, tmp_path):
    (folder := tmp_path / "uploads").mkdir()
    return Workshop(teller, Worker(), Uploads(folder), 3, Batch(), takes_instructions=True)


@pytest.fixture
def tab(workshop):
    return Tab(Tabs(workshop))


@pytest.fixture
def told(tab, photos):
    """A saved story of cherry and grass, opened together with its photos."""
    for name in ("1-cherry.png", "2-grass.png"):
        tab.send(name, (photos / name).read_bytes())
    tab.open({"story": "We ate.\n\nWe ran.", "photos": ["1-cherry.png", "2-grass.png"], "scenes": ["cherry", "grass"]})
    return tab


def test_a_batch_is_picked_from_and_the_rest_can_be_added(tab, photos):
    view = tab.add(*photos.iterdir())
    assert view["notices"] == ["Picked 3 of 4 photos. The rest are under “Other photos”."]
    picked, (spare,) = tab.each("name"), tab.each("name", "spare")
    assert picked == [name for name in ("1-cherry.png", "2-grass.png", "3-ocean.png", "10-lemon.png") if name != spare]
    tab.do("include", ids=tab.each("id", "spare"))
    assert tab.each("name") == [*picked, spare]


def test_a_broken_photo_is_named_and_the_rest_go_on(tab, photos, workshop, teller):
    with pytest.raises(ValueError, match=r"^cut\.jpg: not an image"):
        tab.send("cut.jpg", b"not a photo")
    tab.add(photos / "2-grass.png")
    assert tab.each("name") == ["2-grass.png"]

    (photos / "4-cut.jpg").write_bytes(b"not a photo")
    with_folder = Tab(Tabs(replace(workshop, folder=pick_from_library(read_library(photos), teller.scorer, 8))))
    assert with_folder.begin("look")["notices"] == ["Left out 4-cut.jpg: not an image in a known format"]
    assert len(with_folder.each("id")) == 4


def test_the_story_is_the_storytellers_own_and_is_shown_as_it_is_written(tab, photos, teller):
    paths = [photos / "1-cherry.png", photos / "2-grass.png"]
    tab.add(*paths)
    tab.do("write", field="who", text=" Ada,  Leo")
    tab.do("write", field="where", text="Oslo")
    tab.begin("tell")
    job = tab.tabs.find(tab.key).job
    tab.do("write", field="title", text="Typed meanwhile")

    expected = teller.tell(paths, instruction="Names: Ada, Leo. Place: Oslo.", record=False)
    assert tab.each("sentences") == [[sentence.text] for sentence in expected.sentences]
    assert tab.each("scene") == list(expected.scenes)
    assert job.label == "Writing about photo 2 of 2"
    assert " ".join(job.so_far.values()).split() == expected.text.split()
    assert json.loads(tab.download("json"))["title"] == "Typed meanwhile"


def test_a_sentence_goes_with_its_photo(told):
    first, _ = told.each("id")
    told.do("move", id=first, by=1)
    told.do("move", id=first, by=1)
    assert told.each("sentences") == [["We ran."], ["We ate."]]
    told.do("remove", id=first)
    assert json.loads(told.download("json"))["story"] == "We ran."
    told.do("include", ids=[first])
    assert told.each("sentences") == [["We ran."], ["We ate."]]


def test_a_corrected_scene_is_retold_and_an_edit_made_meanwhile_is_kept(told, teller):
    first, second = told.each("id")
    told.do("write", field="scene", id=second, text="a lemon party")
    expected = teller.retell(told.tabs.find(told.key).board.story(), 1, note="a lemon party").sentences[1].text
    told.begin("retell", id=second)
    told.do("write", field="sentence", id=first, text="We had lunch.")
    assert expected != "We ran."
    assert told.each("sentences") == [["We had lunch."], [expected]]
    told.do("tell")
    assert told.each("scene")[1] == "a lemon party"
    told.do("write", field="scene", id=second, text="")
    assert told.each("scene")[1] == "grass"


def test_a_photo_that_is_added_later_gets_a_scene_and_a_sentence(told, photos):
    told.add(photos / "3-ocean.png")
    told.do("retell", id=told.each("id")[2])
    *before, (new,) = told.each("sentences")
    assert before == [["We ate."], ["We ran."]]
    assert new not in ("", "…")
    assert "ocean" in told.each("scene")[2]


def test_one_stretch_of_typing_is_one_step_to_undo(told):
    first, _ = told.each("id")
    for text, run in [("We s", "a"), ("We sat.", "a"), ("We sat down.", "b")]:
        told.do("write", field="sentence", id=first, text=text, run=run)
    texts = [told.do(action)["board"]["cards"][0]["sentences"] for action in ("undo", "undo", "redo")]
    assert texts == [["We sat."], ["We ate."], ["We sat."]]


def test_a_stopped_job_changes_nothing_and_a_second_is_refused(told):
    assert told.begin("tell")["job"]["label"] == "Waiting for other work to finish"
    assert "press Stop" in told.begin("tell")["notices"][0]
    assert told.do("stop")["job"] is None
    assert told.each("sentences") == [["We ate."], ["We ran."]]


def test_a_job_that_fails_frees_the_tab_and_loses_nothing(told, teller, monkeypatch):
    monkeypatch.setattr(teller, "tell", lambda *_, **__: 1 / 0)
    view = told.do("tell")
    assert view["job"] is None and "nothing was changed" in view["notices"][0]
    assert told.each("sentences") == [["We ate."], ["We ran."]]


def test_a_story_file_opens_whole_in_another_tab_and_in_python(told, tmp_path):
    first, second = told.each("id")
    for field, text in {"title": "Día 🎂", "who": "Dr. Ada", "where": "St. Ives", "wishes": "Be brief."}.items():
        told.do("write", field=field, text=text)
    told.do("write", field="sentence", id=first, text="We had lunch.")
    told.do("write", field="scene", id=second, text="a lawn")
    (path := tmp_path / "saved.json").write_bytes(told.download("json"))

    story = Story.load(path)
    assert (story.text, story.notes) == ("We had lunch.\n\nWe ran.", (None, "a lawn"))
    assert [photo.getpixel((0, 0)) for photo in story.photos] == [(255, 0, 0), (0, 255, 0)]
    other = Tab(told.tabs)
    assert other.open(path.read_bytes())["board"]["fields"] == told.begin("look")["board"]["fields"]
    assert other.download("json") == path.read_bytes()


def test_the_paths_in_a_story_file_are_never_opened_but_their_photos_can_be_added(tab, photos):
    view = tab.open({"story": "We ate.", "photos": [str(photos / "1-cherry.png")]})
    assert tab.each("isMissing") == [True]
    assert view["notices"] == ["The story's file does not hold these photos. Add them: trip/1-cherry.png."]
    assert b"<img" not in tab.download("html")
    assert "missing photos" in tab.do("tell")["notices"][0]
    tab.add(photos / "1-cherry.png", photos / "2-grass.png")
    assert (tab.each("isMissing"), tab.each("name", "spare")) == ([False], ["2-grass.png"])


def test_a_story_from_the_command_line_finds_its_photos_in_the_folder(workshop, teller, tmp_path):
    for day, colour in (("day1", "cherry"), ("day2", "ocean")):
        (tmp_path / "week" / day).mkdir(parents=True)
        tiny.photo(colour).save(tmp_path / "week" / day / "pier.png")
    tab = Tab(Tabs(replace(workshop, folder=pick_from_library(read_library(tmp_path / "week"), teller.scorer, 8))))
    assert tab.begin("look")["board"]["chapters"] == ["day1", "day2"]
    made_with = {"names": {"female": ["Ada", "Mei"], "location": "Oslo"}}
    view = tab.open({"story": "We swam.", "photos": ["../week/day2/pier.png"], "made_with": made_with})
    assert (tab.each("name"), tab.each("name", "spare")) == (["day2/pier.png"], ["day1/pier.png"])
    assert (view["board"]["fields"]["who"], view["board"]["fields"]["where"]) == ("Ada, Mei", "Oslo")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{not json", "line 1"),
        ({"albums": []}, "not a saved story"),
        ({"story": ""}, "empty"),
        ({"story": "We ate.", "photos": [{"png": "AAAA"}] * 41}, "up to 40"),
        ({"sentences": [{"text": "We ate.", "image": 9999}]}, "up to 40"),
    ],
)
def test_a_file_that_cannot_be_opened_is_named_and_the_story_stays(told, content, cause):
    (notice,) = told.open(content)["notices"]
    assert notice.startswith("Left out story.json") and cause in notice
    assert told.each("sentences") == [["We ate."], ["We ran."]]


def test_photos_are_ordered_by_time_only_if_they_say_when_they_were_taken(tab, photos):
    for name, hour in (("a.jpg", 15), ("b.jpg", 11)):
        (exif := Image.Exif())[ExifTags.Base.DateTime] = f"2024:06:01 {hour}:00:00"
        tiny.photo("grass").save(jpeg := BytesIO(), "JPEG", exif=exif)
        tab.send(name, jpeg.getvalue())
    tab.do("add")
    tab.do("order_by_time")
    assert tab.each("name") == ["b.jpg", "a.jpg"]
    tab.add(photos / "1-cherry.png")
    assert "do not say when" in tab.do("order_by_time")["notices"][0]


def test_tabs_share_nothing_and_a_duplicate_goes_its_own_way(told):
    first, _ = told.each("id")
    stranger, duplicate = Tab(told.tabs), Tab(told.tabs, told.key, "copy")
    assert stranger.do("include", ids=[first])["board"]["cards"] == []
    duplicate.do("remove", id=first)
    assert (len(told.each("id")), len(duplicate.each("id"))) == (2, 1)
    assert Tab(told.tabs, told.key).key == told.key
    assert Tab(told.tabs, "made-up").key != "made-up"


def test_photos_are_deleted_on_starting_again_and_after_a_day_away(told, photos, workshop):
    assert len(list(workshop.uploads.folder.iterdir())) == 2
    told.do("start_again")
    assert not list(workshop.uploads.folder.iterdir())
    told.add(photos / "1-cherry.png")
    told.tabs.find(told.key).last_seen -= 25 * 3600
    assert told.begin("look") == {"gone": True}
    assert not list(workshop.uploads.folder.iterdir())


@pytest.mark.parametrize(("limit", "value"), [("TAB_FILES", 2), ("TAB_BYTES", 1000), ("STUDIO_BYTES", 1000)])
def test_uploads_past_a_limit_are_refused(told, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(NoRoomError):
        told.send("more.png", bytes(999))


def test_a_full_story_takes_no_more_photos_and_a_text_has_a_limit(told, photos, monkeypatch):
    monkeypatch.setattr(limits, "STORY_PHOTOS", 2)
    assert "up to 2 photos" in told.add(photos / "3-ocean.png")["notices"][0]
    assert "Remove one" in told.do("include", ids=told.each("id", "spare"))["notices"][0]
    assert "500 characters" in told.do("write", field="title", text="a" * 501)["notices"][0]


def test_a_full_studio_forgets_only_tabs_without_work(told, monkeypatch):
    monkeypatch.setattr(limits, "TABS", 2)
    idle, busy = Tab(told.tabs), Tab(told.tabs)
    assert idle.begin("look") == {"gone": True}
    busy.do("write", field="who", text="Ada")
    assert "full" in told.tabs.call({"action": "open"})["error"]
    assert len(told.each("id")) == 2


def test_a_call_that_the_page_would_not_make_is_refused(told):
    assert "error" in told.tabs.call(["tell"])
    assert "error" in told.begin("write", field="cards", text="")


def test_a_saved_sentence_past_the_limit_can_be_shortened(tab):
    tab.open({"story": "a" * 600})
    tab.do("write", field="sentence", id=tab.each("id")[0], text="a" * 599)
    assert tab.each("sentences") == [["a" * 599]]


def test_an_uploaded_folder_is_sifted_and_its_names_give_the_time(tab, photos):
    names = ("trip/a-20240602.png", "trip/b-20240601.png", "trip/b-20240601-edited.png", "trip/@eaDir/c.png")
    for name, photo in zip(names, photos.iterdir(), strict=True):
        tab.send(name, photo.read_bytes())
    assert tab.do("add")["notices"] == [
        "Left out 1 picture (a program's thumbnails or previews): trip/@eaDir/c.png",
        "Left out 1 picture (an edited copy is told instead): trip/b-20240601.png",
    ]
    tab.do("order_by_time")
    assert tab.each("name") == [names[2], names[0]]


def test_an_uploaded_takeout_keeps_its_notes_and_loses_its_deleted_photos(tab, photos):
    tab.send("Photos/Lake/a.png.json", b'{"photoTakenTime": {}, "description": "The ferry"}')
    tab.send("Photos/Roskakori/b.png.json", b'{"trashed": true}')
    tab.send("Photos/Lake/c.dng", b"")
    tab.send("Photos/Lake/a.png", (photos / "1-cherry.png").read_bytes())
    tab.send("Photos/Roskakori/b.png", (photos / "2-grass.png").read_bytes())
    assert [notice.rpartition("/")[2] for notice in tab.do("add")["notices"]] == ["c.dng", "b.png"]
    board = tab.tabs.find(tab.key).board
    assert [(card.name, card.note) for card in (*board.cards, *board.spare)] == [("Photos/Lake/a.png", "The ferry")]
