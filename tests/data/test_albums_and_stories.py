import json

import pytest

from hf_visual_logits.data.albums import read_albums, read_references, with_whole_photos
from hf_visual_logits.data.stories import match_stories, read_stories
from tests import tiny


def test_albums_as_people_save_them(tmp_path):
    text = (
        '\ufeff{"ID": 7, "Images": ["x\\\\a.jpg"], "note": 1}\r\n\r\n{"id": "b", "images": [], "references": ["Hi."]}'
    )
    (tmp_path / "a.jsonl").write_bytes(text.encode())
    first, second = read_albums(tmp_path / "a.jsonl")
    assert (first.id, first.images, second.references) == ("7", (tmp_path / "x" / "a.jpg",), ("Hi.",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"id": 1, "images": []}\n{"id": "1", "images": []}', "line 2: the id '1' is repeated from line 1"),
        ('{"images": []}', 'line 1: "id" must be'),
        ('{"id": 1, "photos": []}', 'line 1: an album needs "images"'),
        ('{"id": 1, "images": [3]}', 'line 1: "images" must be a list of texts'),
    ],
)
def test_a_wrong_albums_file_is_named_with_line_and_cause(tmp_path, text, message):
    (tmp_path / "a.jsonl").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_albums(tmp_path / "a.jsonl")


def test_vist_tells_the_first_storys_sequence_and_falls_back_on_the_other(tmp_path):
    notes = [
        [
            {
                "story_id": story,
                "album_id": "9",
                "worker_arranged_photo_order": at,
                "photo_flickr_id": p,
                "text": f"{p} .",
            }
        ]
        for story, photos in (("11", "cd"), ("10", "ba"))
        for at, p in reversed(list(enumerate(photos)))
    ]
    (tmp_path / "sis.json").write_text(json.dumps({"annotations": notes}))
    for name in ("a.jpg", "b.png", "c.jpg", "d.jpg"):
        tiny.photo("grass").save(tmp_path / name)
    (album,) = read_albums(tmp_path / "sis.json", tmp_path)
    assert album.references == ("b . a .", "c . d .")
    assert [path.name for path in with_whole_photos(album).images] == ["b.png", "a.jpg"]
    (tmp_path / "a.jpg").write_text("gone")
    assert [path.name for path in with_whole_photos(album).images] == ["c.jpg", "d.jpg"]
    (tmp_path / "d.jpg").unlink()
    with pytest.raises(ValueError, match=r"a\.jpg"):
        with_whole_photos(album)


def test_the_official_test_split_has_the_published_references(shared):
    official = read_albums(shared / "formats" / "test.story-in-sequence.reassembled.json.gz")
    published = read_references(shared / "published" / "vist_test_references.json")
    found, wanted = (
        {album.id: {" ".join(text.split()) for text in album.references} for album in albums}
        for albums in (official, published)
    )
    assert len(found) == 1001  # The sample lacks nine of the published albums.
    assert found == {id: wanted[id] for id in found}


def test_arels_files_and_ours_read_alike(tmp_path):
    (tmp_path / "arel.json").write_text('{"7": ["we left ."]}')
    (tmp_path / "ours.jsonl").write_text('{"Id": 7, "Story": "we left ."}\n')
    assert read_stories(tmp_path / "arel.json") == read_stories(tmp_path / "ours.jsonl")
    (tmp_path / "arel.json").write_text('{"7": ["a"], "7": ["b"]}')
    with pytest.raises(ValueError, match="'7' is repeated"):
        read_stories(tmp_path / "arel.json")


def test_published_stories_are_matched_by_the_flickr_album(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "album_id": 70, "images": []}\n{"id": 2, "images": []}')
    (tmp_path / "arel.json").write_text('{"70": ["a"], "80": ["b"]}')
    matched = match_stories(tmp_path / "arel.json", read_albums(tmp_path / "a.jsonl"))
    assert (list(matched.stories), matched.missing, matched.extra) == (["1"], ["2"], ["80"])
