"""What a person can do in a tab, without a browser. Jobs run when the test says so."""

import json
from base64 import b64encode
from dataclasses import replace
from io import BytesIO

import pytest
from PIL import ExifTags, Image
from pypdf import PdfReader

from hf_visual_logits import Story
from hf_visual_logits.studio import limits
from hf_visual_logits.studio.desk import CutShortError
from tests import tiny
from tests.studio.tabs import Tab


def test_a_batch_is_picked_from_and_the_rest_can_be_added(tab, photos):
    view = tab.add(*photos.iterdir())
    assert view["notices"] == ["Picked 3 of 4 photos. The rest are under “Other photos”."]
    picked, (spare,) = tab.each("name"), tab.each("name", "spare")
    assert picked == [name for name in ("1-cherry.png", "2-grass.png", "3-ocean.png", "10-lemon.png") if name != spare]
    tab.do("include_all")
    assert tab.each("name") == [*picked, spare]


def test_a_broken_photo_is_named_and_the_rest_go_on(tab, photos, start):
    with pytest.raises(ValueError, match=r"^cut\.jpg: not an image"):
        tab.send("cut.jpg", b"not a photo")
    tab.add(photos / "2-grass.png")
    assert tab.each("name") == ["2-grass.png"]

    (photos / "4-cut.jpg").write_bytes(b"not a photo")
    with_folder = Tab(start(photos, 8))
    assert with_folder.begin("look")["notices"] == ["Left out 4-cut.jpg: not an image in a known format"]
    assert len(with_folder.each("id")) == 4


def test_the_story_is_the_storytellers_own_and_is_shown_as_it_is_written(tab, photos, teller):
    paths = [photos / "1-cherry.png", photos / "2-grass.png"]
    tab.add(*paths)
    tab.do("write", field="who", text=" Ada,  Leo")
    tab.do("write", field="where", text="Oslo")
    tab.begin("tell")
    job = tab.desk.job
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
    told.do("include", id=first)
    assert told.each("sentences") == [["We ran."], ["We ate."]]


def test_a_corrected_scene_is_retold_and_an_edit_made_meanwhile_is_kept(told, teller):
    first, second = told.each("id")
    told.do("write", field="scene", id=second, text="a lemon party")
    expected = teller.retell(told.desk.board.story(), 1, note="a lemon party").sentences[1].text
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
    assert texts == [("We sat.",), ("We ate.",), ("We sat.",)]


def test_a_stopped_job_changes_nothing_and_a_second_is_refused(told):
    assert told.begin("tell")["job"]["label"] == "Waiting for other work to finish"
    with pytest.raises(ValueError, match="press Stop"):
        told.begin("tell")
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
    other = Tab(told.shelf)
    assert other.open(path.read_bytes())["board"]["fields"] == told.begin("look")["board"]["fields"]
    assert other.download("json") == path.read_bytes()


def test_the_paths_in_a_story_file_are_never_opened_but_their_photos_can_be_added(tab, photos):
    view = tab.open({"story": "We ate.", "photos": [str(photos / "1-cherry.png")]})
    assert tab.each("isMissing") == [True]
    assert view["board"]["cards"][0]["name"] == "trip/1-cherry.png"
    assert b"<img" not in tab.download("html")
    with pytest.raises(ValueError, match="missing photos"):
        tab.do("tell")
    tab.add(photos / "1-cherry.png", photos / "2-grass.png")
    assert (tab.each("isMissing"), tab.each("name", "spare")) == ([False], ["2-grass.png"])


def test_a_story_from_the_command_line_finds_its_photos_in_the_folder(start, tmp_path):
    for day, colour in (("day1", "cherry"), ("day2", "ocean")):
        (tmp_path / "week" / day).mkdir(parents=True)
        tiny.photo(colour).save(tmp_path / "week" / day / "pier.png")
    tab = Tab(start(tmp_path / "week"))
    assert tab.desk.board.chapters == ("day1", "day2")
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
        ({"story": "We ate.", "photos": [{"png": "AAAA"}] * 301}, "up to 300"),
        ({"sentences": [{"text": "We ate.", "image": 9999}]}, "up to 300"),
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
    with pytest.raises(ValueError, match="do not say when"):
        tab.do("order_by_time")


def test_a_full_story_takes_no_more_photos_and_a_text_has_a_limit(told, photos, monkeypatch):
    monkeypatch.setattr(limits, "STORY_PHOTOS", 2)
    assert "up to 2 photos" in told.add(photos / "3-ocean.png")["notices"][0]
    with pytest.raises(ValueError, match="Remove one"):
        told.do("include", id=told.each("id", "spare")[0])
    with pytest.raises(ValueError, match="500 characters"):
        told.do("write", field="title", text="a" * 501)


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
    board = tab.desk.board
    assert [(card.name, card.note) for card in (*board.cards, *board.spare)] == [("Photos/Lake/a.png", "The ferry")]
    assert len(tab.files()) == 1


def test_a_photo_is_refused_once_another_tab_has_taken_in_the_sidecars_before_it(tab, photos):
    tab.send("Photos/Lake/b.png.json", b'{"trashed": true}')
    tab.do("resume")
    with pytest.raises(CutShortError):
        tab.send("Photos/Lake/b.png", (photos / "2-grass.png").read_bytes(), after=1)
    assert tab.files() == []


def test_an_uploaded_folders_subfolders_are_its_chapters(tab, photos):
    for name, photo in zip(["trip/10 Home/a.png", "trip/2 Coast/b.png"], photos.iterdir(), strict=False):
        tab.send(name, photo.read_bytes())
    tab.do("add")
    assert tab.desk.board.chapters == ("2 Coast", "10 Home")


def test_chapters_are_renamed_split_and_joined_and_photos_keep_to_them(start, days):
    tab = Tab(start(days, 6))
    ids = tab.each("id")
    tab.do("remove", id=ids[1])
    tab.do("write", field="chapter", id=ids[0], text="Lisbon")
    tab.do("include", id=ids[1])
    assert tab.each("id") == ids
    with pytest.raises(ValueError, match="also called"):
        tab.do("write", field="chapter", id=ids[2], text="Lisbon")
    tab.do("split", id=ids[3])
    tab.do("join", id=ids[4])
    assert tab.desk.board.chapters == ("Lisbon", "Lisbon", "2 June 2024", *["Chapter 3"] * 3)
    tab.do("move", id=ids[3], by=-1)
    assert tab.desk.board.chapters == ("Lisbon", "Lisbon", *["2 June 2024"] * 2, *["Chapter 3"] * 2)


def test_ordering_by_time_makes_chapters_of_days_that_were_mixed(tab, days):
    for name in ("3.jpg", "1.jpg", "4.jpg"):
        tab.add(days / name)
    tab.do("order_by_time")
    assert tab.desk.board.chapters == ("1 June 2024", "2 June 2024", "2 June 2024")


def test_the_writer_is_told_of_days_and_places_unless_they_are_hidden(start, days, teller, monkeypatch):
    asked = []
    monkeypatch.setattr(teller, "tell", lambda _, **options: asked.append(options) or int("enough"))
    tab = Tab(start(days, 6))
    tab.do("tell")
    tab.do("choose", show_places=False)
    tab.do("tell")
    assert asked[0]["places"][::2] == ["Lisbon, Portugal", "Porto, Portugal", None] and asked[1]["places"] is None
    assert asked[1]["dates"][::2] == ["2024-06-01", "2024-06-02", "2024-06-03"]


def test_a_story_file_keeps_the_books_shape(start, days):
    tab = Tab(start(days))
    first, _, last = tab.each("id")
    tab.do("write", field="sentence", id=first, text="We came.")
    tab.do("cover", id=last)
    tab.do("move", id=last, by=-1)
    tab.do("choose", show_dates=False)
    saved = tab.download("json")
    (other := Tab(start())).open(saved)
    story = other.desk.board.story()
    assert (story.cover, story.show_dates, story.chapters) == (1, False, ("1 June 2024", "3 June 2024", "2 June 2024"))
    assert story.places == ("Lisbon, Portugal", None, "Porto, Portugal") and other.download("json") == saved


def test_the_pdf_has_the_chosen_page_and_bleed_and_its_remarks_are_shown(told):
    told.do("choose", page="a4", bleed=3)
    page = PdfReader(BytesIO(told.download("pdf"))).pages[0]
    assert sorted(round(side * 25.4 / 72) for side in (page.mediabox.width, page.mediabox.height)) == [216, 303]
    assert "small" in " ".join(told.desk.notices) and str(told.desk.place.path) not in " ".join(told.desk.notices)


def test_a_download_can_be_stopped_between_two_photos(told, monkeypatch):
    def stop_and_load(*_):
        loaded.append(told.begin("stop"))
        return tiny.photo("grass")

    loaded = []
    monkeypatch.setattr("hf_visual_logits.report.book.load_photo", stop_and_load)
    assert told.do("download", kind="html")["ready"] is None and len(loaded) == 1 and len(told.files()) == 2


def test_names_that_the_story_lacks_are_shown_until_they_are_in_it(told):
    assert told.do("write", field="who", text="Ada, Leo")["board"]["unusedNames"] == ("Ada", "Leo")
    assert told.do("write", field="sentence", id=told.each("id")[0], text="Leo ate.")["board"]["unusedNames"] == (
        "Ada",
    )


@pytest.mark.parametrize("answer", ["keep_photo", "retell"])
def test_a_photo_that_was_swapped_is_noticed_when_its_story_is_opened(start, photos, answer):
    tab = Tab(start(photos, 4))
    tab.do("write", field="sentence", id=(first := tab.each("id")[0]), text="We ate.")
    tiny.photo("ocean").save(photos / "1-cherry.png")
    tiny.photo("grass").save(photos / "2-grass.png", compress_level=0)  # other bytes, and the same picture
    tab = Tab(start(), id=tab.id)
    assert tab.each("isSwapped") == [True, False, False, False]
    assert tab.do("download", kind="html")["ready"] is None and "1-cherry.png" in tab.desk.notices[0]
    tab.do(answer, id=first)
    assert not any(Tab(start(), id=tab.id).each("isSwapped"))


def test_a_story_files_photo_is_noticed_if_another_picture_has_its_name(told, photos, tmp_path):
    story = told.desk.board.story()
    replace(story, photos=(photos / "1-cherry.png", photos / "2-grass.png")).save(path := tmp_path / "saved.json")
    tiny.photo("ocean").save(photos / "2-grass.png")
    (other := Tab(told.shelf)).add(path, photos / "1-cherry.png", photos / "2-grass.png")
    assert other.each("isSwapped") == [False, True]


def test_a_long_storys_file_opens_with_the_jpegs_that_it_holds(tab):
    tiny.photo("grass").save(jpeg := BytesIO(), "JPEG")
    tab.open({"story": "We ran.", "photos": [{"jpeg": b64encode(jpeg.getvalue()).decode()}]})
    assert [path.read_bytes() for path in tab.files()] == [jpeg.getvalue()] and tab.each("isMissing") == [False]
