import base64
import io
import os
import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageCms, ImageOps
from PIL.PngImagePlugin import PngInfo

from hf_visual_logits.photos.folders import list_photos, photos_of
from hf_visual_logits.photos.images import PhotoEmbedding, load_photo
from hf_visual_logits.scoring.album import albums_in
from hf_visual_logits.scoring.scorer import photo_embeddings

ORANGE = (240, 120, 0)
ORANGE_HEIC = base64.b64decode(  # pi-heif has no encoder.
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAVZtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAACJpbG9jAAAA"
    "AERAAAEAAQAAAAABegABAAAAAAAAAB4AAAAjaWluZgAAAAAAAQAAABVpbmZlAgAAAAABAABodmMxAAAAAA5waXRtAAAAAAABAAAA1mlwcnAAAAC3"
    "aXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAA"
    "AwAeoCCBBZbqSSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAQAAAABBw"
    "aXhpAAAAAAMICAgAAAAXaXBtYQAAAAAAAAABAAEEgQIDBAAAACZtZGF0AAAAGigBrwngIzaiPvHv4g//9iAmh/ZpgQU/8WPg"
)


def colour_of(photo):
    return load_photo(photo).getpixel((2, 2))


@pytest.mark.parametrize(
    "name", ["a.jpg", "a.PNG", "a.webp", "a.gif", "a.tiff", "a.avif", "a.bmp", "写真 é.JPEG", "a.HEIC", "a.HIF"]
)
def test_each_format_opens(tmp_path, name):
    if name.endswith(("HEIC", "HIF")):
        (tmp_path / name).write_bytes(ORANGE_HEIC)
    else:
        Image.new("RGB", (64, 48), ORANGE).save(tmp_path / name)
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
    decoded, thumbnail = [], Image.Image.thumbnail
    monkeypatch.setattr(Image.Image, "thumbnail", lambda self, *a: decoded.append(self.size) or thumbnail(self, *a))
    assert colour_of(tmp_path / "a.jpg") == (90, 90, 90)
    assert decoded[0] == (2040, 1530)


def test_a_photo_above_the_limit_is_refused_from_its_header(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 20000, 20000, 8, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(ValueError, match=r"a\.png.*20000 x 20000.*limit is 250"):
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


def test_one_album_or_one_per_prompt(tmp_path):
    (tmp_path / "1.jpg").touch()
    assert albums_in(["a.jpg", "b.jpg"]) == ([["a.jpg", "b.jpg"]], False)
    assert albums_in([tmp_path, None, ["a.jpg"]]) == ([tmp_path, None, ["a.jpg"]], True)
    assert photos_of(tmp_path) == [tmp_path / "1.jpg"]
    for wrong in ([], ["a.jpg", ["b.jpg"]]):
        with pytest.raises(ValueError, match="album"):
            list(map(photos_of, albums_in(wrong)[0]))


def saved(image, format, **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = saved(Image.effect_noise((12, 8), 60).convert("RGB"), format, exif=exif)
    assert load_photo(content).tobytes() == ImageOps.exif_transpose(Image.open(io.BytesIO(content))).tobytes()


def test_metadata_that_cannot_be_read_is_ignored():
    image, comment = Image.new("RGB", (64, 48), ORANGE), PngInfo()
    comment.add_text("Comment", "x" * 2_000_000, zip=True)
    for options in ({"exif": b"garbage!"}, {"icc_profile": bytes(2_000_000)}, {"icc_profile": b"junk"}):
        assert colour_of(saved(image, "PNG", **options)) == ORANGE
    assert colour_of(saved(image, "PNG", pnginfo=comment)) == ORANGE
    # Turned a quarter, with the text "72" where the resolution's fraction belongs.
    tags = struct.pack("<H HHIHH HHI4s I", 2, 274, 3, 1, 6, 0, 282, 2, 3, b"72", 0)
    assert load_photo(saved(image, "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)).size == (48, 64)


@pytest.mark.parametrize(("format", "mode"), [("JPEG", "RGB"), ("PNG", "RGBA"), ("PNG", "P"), ("AVIF", "RGB")])
def test_a_colour_profile_is_applied(format, mode):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    image = Image.new("RGB", (16, 16), ORANGE).quantize().convert(mode)
    assert colour_of(saved(image, format, icc_profile=red_for_blue)) == pytest.approx(ORANGE[::-1], abs=6)


def test_pillows_lower_limit_does_not_hold_for_a_png(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert colour_of(saved(Image.new("RGB", (64, 48), ORANGE), "PNG")) == ORANGE
    with pytest.raises(ValueError, match="250 as a JPEG, PNG or HEIC"):
        load_photo(saved(Image.new("RGB", (64, 48)), "GIF"))


def test_a_thin_strip_is_widened_but_a_panorama_is_not():
    sizes = [load_photo(Image.new("RGB", size)).size for size in ((20000, 3), (3, 20000), (2048, 256))]
    assert sizes == [(1024, 64), (64, 1024), (1024, 128)]


def test_bytes_and_open_files(tmp_path):
    (tmp_path / "a.png").write_bytes(content := saved(Image.new("RGB", (8, 8), ORANGE), "PNG"))
    (just_written := io.BytesIO()).write(content)
    with (tmp_path / "a.png").open("rb") as file:
        assert [colour_of(photo) for photo in (content, bytearray(content), just_written, file, file)] == [ORANGE] * 5
        album = photos_of(file)
    assert list(map(colour_of, album)) == [ORANGE]
    with pytest.raises(ValueError, match="must be open"):
        load_photo(file)
    with pytest.raises(ValueError, match="6 bytes: not an image"):
        load_photo(b"<html>")


def test_an_embedding_stands_in_for_its_photo(scorer):
    photos = [Image.new("RGB", (8, 8), colour) for colour in ("red", "blue", "green")]
    expected = photo_embeddings(scorer, photos)
    given = [PhotoEmbedding(3 * row, scorer.name) for row in expected]
    for album in (given, [given[0], photos[1], PhotoEmbedding(expected[2].tolist())]):
        torch.testing.assert_close(photo_embeddings(scorer, photos_of(album)), expected)
    for wrong, message in ((PhotoEmbedding([1.0] * 5), "5 numbers"), (PhotoEmbedding(expected[0], "other"), "other")):
        with pytest.raises(ValueError, match=message):
            photo_embeddings(scorer, [wrong])
    with pytest.raises(ValueError, match="no pixels"):
        load_photo(given[0])
    with pytest.raises(ValueError, match="one per row"):
        PhotoEmbedding(expected)


@pytest.mark.parametrize("tensor", [torch.full((3, 16), 0.25), torch.ones(16), torch.full((40, 768), -0.03)])
def test_bare_embeddings_are_not_taken_for_pixels(tensor):
    with pytest.raises(ValueError, match=rf"{str(list(tensor.shape))[1:-1]}.*PhotoEmbedding"):
        load_photo(tensor)
