import hashlib
import json
import shutil

import pytest
from PIL import ExifTags, Image

from hf_visual_logits.photos.folders import list_photos
from hf_visual_logits.photos.library import read_library

NOON = 1717243200  # 1 June 2024, in UTC


@pytest.fixture
def add(tmp_path):
    """A photo unlike any other. Keywords make its sidecar."""

    def photo(name, year=None, **fields):
        exif = Image.Exif()
        exif[ExifTags.Base.Software] = name.encode()
        if year:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{year}:06:01 10:00:00"
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(path, "JPEG", exif=exif)
        if fields:
            sidecar(path.with_name(f"{path.name}.supplemental-metadata.json"), **fields)
        return path

    return photo


def sidecar(path, seconds=NOON, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"photoTakenTime": {"timestamp": str(seconds)}, **fields}))


def names(place, **options):
    return [photo.name for photo in read_library(place, **options).photos]


def test_deleted_and_locked_photos_are_left_out_unless_their_folder_is_named(tmp_path, add):
    add("Google Fotos/Strand/a.jpg", trashed=False)
    add("Google Fotos/Strand/b.jpg", trashed=True, photoTakenTime=None)
    add("Google Fotos/Roskakori/c.jpg", trashed=True)
    add("Google Fotos/Roskakori/c-muokattu.jpg")
    add("Google Fotos/Lukittu/d.jpg", inLockedFolder=True)
    add("Google Fotos/Lukittu/lost its sidecar.jpg")
    add("Google Fotos/Papierkorb/e.jpg")
    library = read_library(tmp_path / "Google Fotos")
    assert [photo.name for photo in library.photos] == ["Strand/a.jpg"]
    assert library.remarks == (
        "Left out 2 pictures (in Google Photos' locked folder): Lukittu/d.jpg, Lukittu/lost its sidecar.jpg",
        "Left out 4 pictures (deleted): Papierkorb/e.jpg, Roskakori/c.jpg, Roskakori/c-muokattu.jpg, Strand/b.jpg",
    )
    assert names(tmp_path / "Google Fotos/Strand") == ["a.jpg"]
    assert names(tmp_path / "Google Fotos/Roskakori") == ["c-muokattu.jpg"]
    assert names(tmp_path / "Google Fotos/Strand/b.jpg") == ["b.jpg"]


@pytest.mark.parametrize("parts", [("takeout-001/Takeout", "takeout-002/Takeout"), ("Takeout", "Takeout 2")])
def test_an_export_in_several_parts_is_one(tmp_path, add, parts):
    first, second = (f"{part}/Google Photos/Lake" for part in parts)
    for name in (f"{first}/b.jpg", f"{first}/deleted.jpg", f"{second}/a-edited.jpg"):
        add(name)
    add(f"{first}/a.jpg", seconds=NOON + 60)
    sidecar(tmp_path / second / "b.jpg.json", description="The ferry")
    sidecar(tmp_path / second / "deleted.jpg.json", trashed=True)
    library = read_library(tmp_path, by_time=True)
    assert [(photo.path.name, photo.note) for photo in library.photos] == [
        ("b.jpg", "The ferry"),
        ("a-edited.jpg", None),
    ]
    assert not library.has_chapters and all(photo.is_dated for photo in library.photos)
    assert [photo.note for photo in read_library(tmp_path / first).photos] == [None, "The ferry"]


def test_another_persons_export_lends_no_sidecar(tmp_path, add):
    add("ada/Takeout/Lake/a.jpg", description="Ada's")
    add("sam/Takeout/Lake/a.jpg")
    assert [photo.note for photo in read_library(tmp_path).photos] == ["Ada's", None]


def test_a_photo_in_several_albums_is_told_once_and_from_an_album(tmp_path, add):
    original = add("Fotos von 2024/a(1).jpg", description="The ferry")
    add("Fotos von 2024/a.jpg")
    for album in ("See", "Urlaub"):
        (tmp_path / album).mkdir()
        shutil.copy(original, tmp_path / album / "a.jpg")
    library = read_library(tmp_path)
    told = [(photo.name, photo.note) for photo in library.photos]
    assert told == [("Fotos von 2024/a.jpg", None), ("See/a.jpg", "The ferry")]
    assert list(library.left_out) == [original, tmp_path / "Urlaub/a.jpg"]
    assert names([tmp_path / "See", tmp_path / "Urlaub"]) == ["See/a.jpg"]


@pytest.mark.parametrize(
    "edited",
    ["IMG_E0007", "IMG_0007_edited", "IMG_0007-Edit-2", "IMG_0007 (edited)", "IMG_0007-изменено", "IMG_0007~2"],
)
def test_an_edited_copy_replaces_its_original_but_not_a_namesake_from_another_year(tmp_path, add, edited):
    add("same/IMG_0007.HEIC", 2024)
    add(f"same/{edited}.jpg", 2024)
    add("other/IMG_0007.jpg", 2019, description="Long ago")
    add(f"other/{edited}.jpg", 2024)
    assert names(tmp_path / "same") == [f"{edited}.jpg"]
    assert [photo.note for photo in read_library(tmp_path / "other").photos] == ["Long ago", None]


def test_every_picture_file_is_told_or_named(tmp_path, add, caplog):
    for name in ("a.JPG", "a.ARW", "b.CR3", "c.jxl", "d.HIF", "d.JPG", ".e.jpg", "._a.JPG"):
        add(name, 2024)
    assert read_library(tmp_path).remarks == (
        "Left out 1 picture (hidden): .e.jpg",
        "Left out 2 pictures (the same photo is told in another format): a.ARW, d.JPG",
        "Left out 1 picture (raw, which cannot be read; export as JPEG): b.CR3",
        "Left out 1 picture (in a format that cannot be read; export as JPEG): c.jxl",
    )
    assert [path.name for path in list_photos(tmp_path)] == ["a.JPG", "d.HIF"] and "b.CR3" in caplog.text


def test_a_photo_apps_own_files_are_not_told(tmp_path, add):
    add("beach.jpg")
    add("Photos Library.photoslibrary/resources/derivatives/0/0A1B_1_105_c.jpeg")
    for number in range(30):
        add(f"Lightroom/Catalog Previews.lrdata/{number}/a.jpg")
    library = read_library(tmp_path)
    assert [photo.name for photo in library.photos] == ["beach.jpg"] and len(library.left_out) == 31
    assert library.remarks[0].endswith("previews): 30 in Lightroom/Catalog Previews.lrdata/")
    with pytest.raises(ValueError, match="export them from the app"):
        read_library(tmp_path / "Photos Library.photoslibrary")


def test_an_exports_images_are_not_told_again(tmp_path, add):
    add("book_images/a.jpg").with_name(".hf-visual-logits-export").touch()
    unmarked = add("old_images/a.jpg")
    unmarked.rename(unmarked.with_stem(hashlib.sha256(unmarked.read_bytes()).hexdigest()[:12]))
    add("old_images/0123456789ab.jpg")
    assert names(tmp_path) == ["old_images/0123456789ab.jpg"]
    assert names(tmp_path / "book_images") == ["a.jpg"]


def test_a_cut_name_is_counted_in_utf_16_units(tmp_path, add):
    add("🎂" * 10 + "a" * 27 + ".jpg")
    sidecar(tmp_path / ("🎂" * 10 + "a" * 26 + ".json"), seconds=-86400 * 200, description="Cake")
    add("z.jpg", 2024)
    first, _ = read_library(tmp_path, by_time=True).photos
    assert (first.note, first.chapter[-4:]) == ("Cake", "1969")


def test_long_names_that_begin_alike_each_get_their_own_sidecar(tmp_path, add):
    for end, number in (("1", "(1)"), ("2", "")):
        add(f"{'a' * 46}{end}.jpg")
        sidecar(tmp_path / f"{'a' * 46}{number}.json", title=f"{'a' * 46}{end}xyz.jpg", description=f"Photo {end}")
    assert [photo.note for photo in read_library(tmp_path).photos] == ["Photo 1", "Photo 2"]


def test_a_damaged_sidecar_is_named(tmp_path, add):
    add("a.jpg").with_name("a.jpg.json").write_text('{"descr')
    assert read_library(tmp_path).remarks[0].endswith("are lost: a.jpg")
