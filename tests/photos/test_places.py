import json

import pytest
from PIL import ExifTags, Image

from hf_visual_logits.photos.library import read_library
from hf_visual_logits.photos.places import Position, place_names

LISBON = {1: "N", 2: (38.0, 42.0, 42.5), 3: "W", 4: (9.0, 7.0, 48.0)}


def photo(path, gps, taken="2024:06:01 12:00:00"):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(gps)
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    Image.new("RGB", (8, 8)).save(path, exif=exif)


def test_a_position_becomes_a_town_and_not_one_of_its_districts():
    known = {
        Position(48.8584, 2.2945): "Paris, France",  # the Eiffel Tower
        Position(48.8049, 2.1204): "Versailles, France",
        Position(48.573, 7.815): "Kehl, Germany",  # across the river from Strasbourg
        Position(-33.8568, 151.215): "Sydney, Australia",
        Position(37.5796, 126.977): "Seoul, South Korea",
        Position(35, -40): None,  # the Atlantic
        None: None,
    }
    assert place_names(list(known)) == list(known.values())


@pytest.mark.parametrize(
    ("gps", "sidecar", "place"),
    [
        (LISBON, {}, "Lisbon, Portugal"),
        (LISBON, {"geoData": {"latitude": 38.7976, "longitude": -9.3906}}, "Sintra, Portugal"),
        (LISBON, {"geoData": {"latitude": 0.0, "longitude": 0.0}}, "Lisbon, Portugal"),
        ({}, {"geoData": None, "geoDataExif": {"latitude": "38.7976", "longitude": "-9.3906"}}, "Sintra, Portugal"),
        ({}, {"geoData": {"latitude": "NaN", "longitude": 9}}, None),
        ({2: LISBON[2], 4: LISBON[4]}, {}, None),  # East or west?
    ],
)
def test_a_photos_place_comes_from_its_sidecar_or_its_exif(tmp_path, gps, sidecar, place):
    photo(tmp_path / "a.jpg", gps, taken="2024:06:02 01:30:00")
    (tmp_path / "a.jpg.json").write_text(json.dumps({"creationTime": {}, **sidecar}))
    (found,) = read_library(tmp_path).photos
    assert (found.date, found.place) == ("2024-06-01", place)
