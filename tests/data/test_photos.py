import os
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import torch
from PIL import ExifTags, Image

from hf_visual_logits.data.folders import albums_of, by_time_taken, list_photos
from hf_visual_logits.data.photos import load_photo

ORANGE = (240, 120, 0)


def colour_of(photo):
    return load_photo(photo).getpixel((2, 2))


@pytest.mark.parametrize("name", ["a.jpg", "a.PNG", "a.webp", "a.gif", "a.tiff", "写真 é.JPEG", "a.HEIC"])
def test_each_format_opens(tmp_path, name):
    image = Image.new("RGB", (64, 48), ORANGE)
    (pillow_heif.from_pillow(image) if name.endswith("HEIC") else image).save(tmp_path / name)
    assert colour_of(*list_photos(tmp_path)) == pytest.approx(ORANGE, abs=6)


@pytest.mark.parametrize(
    ("image", "name", "expected"),
    [
        (Image.new("L", (8, 8), 90), "a.jpg", (90, 90, 90)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "a.jpg", (255, 0, 0)),
        (Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)), "a.png", (100, 100, 100)),
        (Image.new("RGB", (8, 8), ORANGE).quantize(), "a.png", ORANGE),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "a.png", (255, 255, 255)),
    ],
    ids=["grey", "cmyk", "16-bit", "palette", "transparent"],
)
def test_each_mode_keeps_its_colour(tmp_path, image, name, expected):
    image.save(tmp_path / name)
    assert colour_of(tmp_path / name) == pytest.approx(expected, abs=3)


def test_rotation_in_exif_is_applied(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (40, 20)).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as opened:
        assert load_photo(tmp_path / "a.jpg").size == load_photo(opened).size == (20, 40)
        assert opened.size == (40, 20)


def test_arrays_and_tensors():
    pixels = np.full((6, 8, 3), ORANGE, np.uint8)
    for photo in (pixels, pixels / 255, torch.tensor(pixels).permute(2, 0, 1), torch.tensor(pixels / 255).float()):
        assert colour_of(photo) == ORANGE
    with pytest.raises(ValueError, match="normalised"):
        load_photo(torch.full((3, 6, 8), -1.0))


def test_a_200_megapixel_jpeg_is_decoded_at_a_fraction_of_its_size(tmp_path, monkeypatch):
    Image.new("L", (16320, 12240), 90).save(tmp_path / "a.jpg")
    decoded, convert = [], Image.Image.convert
    monkeypatch.setattr(Image.Image, "convert", lambda self, *a: decoded.append(self.size) or convert(self, *a))
    assert colour_of(tmp_path / "a.jpg") == (90, 90, 90)
    assert decoded[0] == (2040, 1530)


def test_a_photo_above_the_limit_is_refused_from_its_header(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 20000, 20000, 8, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(ValueError, match=r"a\.png.*limit"):
        load_photo(tmp_path / "a.png")


def test_a_cut_off_or_non_image_file_is_named(tmp_path):
    Image.effect_noise((200, 200), 50).save(tmp_path / "cut.jpg")
    os.truncate(tmp_path / "cut.jpg", 3000)
    (tmp_path / "text.jpg").write_text("<html>")
    (tmp_path / "empty.jpg").touch()
    for name in ("cut.jpg", "text.jpg", "empty.jpg"):
        with pytest.raises(ValueError, match=name):
            load_photo(tmp_path / name)


def test_a_folder_is_in_natural_order_without_what_is_no_photo(tmp_path):
    for name in ("10.jpg", "2.JPG", "._2.JPG", ".DS_Store", "Thumbs.db", "2.mov", "2.xmp", "2.JPG.json"):
        (tmp_path / name).touch()
    assert [path.name for path in list_photos(tmp_path)] == ["2.JPG", "10.jpg"]


def test_order_by_time_taken(tmp_path):
    for name, day in (("a.jpg", 9), ("b.jpg", 1)):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2020:01:0{day} 10:00:00"
        Image.new("RGB", (8, 8)).save(tmp_path / name, exif=exif)
    assert [path.name for path in by_time_taken(list_photos(tmp_path))] == ["b.jpg", "a.jpg"]


def test_one_album_or_one_per_prompt(tmp_path):
    (tmp_path / "1.jpg").touch()
    assert albums_of(["a.jpg", "b.jpg"]) == ([["a.jpg", "b.jpg"]], False)
    assert albums_of([tmp_path, None, ["a.jpg"]]) == ([[tmp_path / "1.jpg"], None, ["a.jpg"]], True)
    for wrong in ([], ["a.jpg", ["b.jpg"]]):
        with pytest.raises(ValueError, match="album"):
            albums_of(wrong)
