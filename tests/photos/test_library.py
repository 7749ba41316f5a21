import json
import os

import pytest
from PIL import ExifTags, Image

from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.photos.library import read_library

NOON = 1688904000  # 9 July 2023, in UTC
LONG = "Screenshot_20230709-120000_A_program_with_a_long"


@pytest.fixture
def add(tmp_path):
    def photo(name, time=None, offset=None):
        exif = Image.Exif()
        tags = {ExifTags.Base.DateTimeOriginal: time and f"2023:07:{time}:00", ExifTags.Base.OffsetTimeOriginal: offset}
        exif.get_ifd(ExifTags.IFD.Exif).update({tag: value for tag, value in tags.items() if value})
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(tmp_path / name, "JPEG", exif=exif)

    return photo


def sidecar(path, seconds=NOON, description=""):
    path.write_text(json.dumps({"description": description, "photoTakenTime": {"timestamp": str(seconds)}}))


def of(library, field):
    return [getattr(photo, field) for photo in library.photos]


def test_subfolders_are_read_in_order_and_are_chapters(tmp_path, add):
    for name in (
        "day10/a.jpg",
        "day2/b.jpg",
        "cover.jpg",
        "day2/@eaDir/b.jpg",
        ".trash/c.jpg",
        "day2/x/100APPLE/d.jpg",
    ):
        add(f"trip/{name}")
    add("elsewhere.jpg")
    (tmp_path / "trip/day2/again").symlink_to(tmp_path / "trip")
    (tmp_path / "trip/day2/up").symlink_to(tmp_path)
    library = read_library(tmp_path / "trip")
    assert of(library, "name") == ["cover.jpg", "day2/b.jpg", "day2/x/100APPLE/d.jpg", "day10/a.jpg"]
    assert library.has_chapters and of(library, "chapter") == ["", "day2", "day2 / x", "day10"]


def test_in_one_folder_each_day_is_a_chapter_and_a_late_night_stays_in_its_day(tmp_path, add):
    for name, time in (("1", "09 22:00"), ("2", "10 01:30"), ("3", None), ("4", "10 09:00")):
        add(f"{name}.jpg", time)
    assert of(read_library(tmp_path), "chapter") == [*["9 July 2023"] * 3, "10 July 2023"]


def test_two_peoples_folders_in_order_of_time_are_told_by_day(tmp_path, add):
    for name, time in (("ada/1", "09 10:00"), ("ada/2", "10 10:00"), ("sam/1", "09 11:00"), ("sam/2", "10 11:00")):
        add(f"{name}.jpg", time)
    assert of(read_library(tmp_path, by_time=True), "chapter") == [*["9 July 2023"] * 2, *["10 July 2023"] * 2]


def test_order_by_time_taken(tmp_path, add):
    for name, time in (("a", "09 10:00"), ("b", "01 10:00"), ("c", "09 11:00")):
        add(f"{name}.jpg", time)
    by_name, by_time = read_library(tmp_path), read_library(tmp_path, by_time=True)
    assert not by_name.has_chapters and "Order them by time" in by_name.remarks[0]
    assert (of(by_time, "name"), by_time.has_chapters, by_time.remarks) == (["b.jpg", "a.jpg", "c.jpg"], True, ())


def test_time_zones_count_and_a_camera_without_one_borrows_the_phones(tmp_path, add):
    add("c.jpg", "09 18:30", "+02:00")  # 16:30 UTC
    add("b.jpg", "09 18:40")
    add("a.jpg", "09 15:10", "-04:00")  # 19:10 UTC
    add("d.jpg", "09 18:20", "   :  ")
    assert of(read_library(tmp_path, by_time=True), "name") == ["d.jpg", "c.jpg", "b.jpg", "a.jpg"]


def test_it_says_when_only_file_times_give_the_order(tmp_path, add):
    for name, seconds in (("a.jpg", NOON + 10**6), ("b.jpg", NOON)):
        add(name)
        os.utime(tmp_path / name, (seconds, seconds))
    library = read_library(tmp_path, by_time=True)
    assert of(library, "name") == ["b.jpg", "a.jpg"] and not library.has_chapters
    assert "Only file times" in library.remarks[0] and not read_library(tmp_path).remarks


def test_a_takeout_export_has_its_times_descriptions_and_edited_copies(tmp_path, add):
    for name in ("Day 1/IMG_9.jpg", "Day 1/IMG_2.jpg", "Day 2/IMG_1.jpg", "Day 2/IMG_1-edited.jpg"):
        add(name)
    sidecar(tmp_path / "Day 1/IMG_9.jpg.json", NOON, "OLYMPUS DIGITAL CAMERA  ")
    sidecar(tmp_path / "Day 1/IMG_2.jpg.supplemental-metadata.json", NOON + 600, "First swim")
    sidecar(tmp_path / "Day 2/IMG_1.jpg.supplemental-metadata.json", NOON + 86400)
    library = read_library(tmp_path, by_time=True)
    assert of(library, "name") == ["Day 1/IMG_9.jpg", "Day 1/IMG_2.jpg", "Day 2/IMG_1-edited.jpg"]
    assert of(library, "note") == [None, "First swim", None]
    assert library.remarks == ("Left out 1 picture (an edited copy is told instead): Day 2/IMG_1.jpg",)
    (tmp_path / "albums.jsonl").write_text('{"id": 1, "images": "Day 1", "notes": {"IMG_9.jpg": "Lunch"}}')
    assert read_albums(tmp_path / "albums.jsonl")[0].options == {"notes": ["First swim", "Lunch"]}


@pytest.mark.parametrize(
    ("photos", "name"),
    [
        (["a.JPG"], "a.JPG.json"),
        (["a.jpg"], "a.json"),
        (["a(1).jpg"], "a.jpg(1).json"),
        (["a(1).jpg"], "a.jpg.supplemental-metadata(1).json"),
        (["a(1).jpg"], "a(1).jpg.supplemental-metadata.json"),
        (["PXL_20230709_120000000.PORTRAIT.jpg"], "PXL_20230709_120000000.PORTRAIT.jpg.supplement.json"),
        ([f"{LONG}.png"], f"{LONG[:46]}.json"),
        ([f"{LONG[:44]}.png", f"{LONG[:44]}-ed.png"], f"{LONG[:44]}.p.json"),
        (["a(1).jpg", "a-bearbeitet(1).jpg"], "a.jpg.supplemental-metadata(1).json"),
        (["a.HEIC", "a-modifie\u0301.jpg"], "a.HEIC.supplemental-metadata.json"),
        (["IMG_0001.HEIC", "IMG_E0001.JPG"], "IMG_0001.HEIC.json"),
    ],
)
def test_each_name_that_takeout_gives_a_sidecar(tmp_path, photos, name):
    for photo in photos:
        (tmp_path / photo).touch()
    sidecar(tmp_path / name, description="Ours")
    library = read_library(tmp_path)
    assert (of(library, "name"), of(library, "note")) == (photos[-1:], ["Ours"])


def test_another_photos_sidecar_or_a_damaged_one_is_not_used(tmp_path):
    for name in ("a.jpg", "a(1).jpg", "a1.jpg", "a-e.jpg", "b.jpg", "c.jpg"):
        (tmp_path / name).touch()
    sidecar(tmp_path / "a.jpg.json", description="Ours")
    (tmp_path / "b.jpg.json").write_text('{"descr')
    (tmp_path / "c.json").write_text('{"description": "some other program"}')
    library = read_library(tmp_path)
    assert len(library.photos) == 6 and [photo.name for photo in library.photos if photo.note] == ["a.jpg"]
