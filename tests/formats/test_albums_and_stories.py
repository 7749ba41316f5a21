import json
from pathlib import Path

import pytest

from hf_visual_logits.formats.albums import read_albums, read_references, with_whole_photos
from hf_visual_logits.formats.stories import human_stories, match_stories, read_stories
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


def test_cocos_captions_are_albums_and_its_results_are_stories(tmp_path):
    images = [{"id": 42, "file_name": "0042.jpg"}, {"id": 7, "file_name": "0007.jpg"}]
    notes = [{"id": 1, "image_id": 42, "caption": "A lawn. \n"}, {"id": 2, "image_id": 42, "caption": "Grass."}]
    (path := tmp_path / "captions.json").write_text(json.dumps({"info": {}, "images": images, "annotations": notes}))
    (tmp_path / "val2017").mkdir()
    (tmp_path / "val2017" / "0042.jpg").touch()
    for folder in (tmp_path, tmp_path / "val2017"):
        assert read_albums(path, folder)[0].images == (tmp_path / "val2017" / "0042.jpg",)
    albums = read_references(path)
    assert [(album.id, album.references) for album in albums] == [("42", ("A lawn.", "Grass.")), ("7", ())]

    (results := tmp_path / "results.json").write_text('[{"image_id": 42, "caption": "a lawn", "id": 1}]')
    matched = match_stories(results, albums)
    assert (matched.stories["42"].text, matched.missing) == ("a lawn", ["7"])

    path.write_text(json.dumps({"images": images}))
    assert [album.id for album in read_albums(path, tmp_path)] == ["42", "7"]
    path.write_text(json.dumps({"images": images, "annotations": [{"image_id": 42, "bbox": []}]}))
    with pytest.raises(ValueError, match='annotation 1: no "caption"'):
        read_albums(path)


@pytest.mark.parametrize("notes", [[None, " Leo\nswims"], {"2": "Leo swims"}, {"b.jpg": "Leo swims"}])
def test_an_album_has_its_own_words(tmp_path, notes):
    own = {"instruction": "Briefly.", "opening": "Once", "title": "Summer"}
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": 1, "images": ["ab.jpg", "x/b.jpg"], "notes": notes, **own}))
    (album,) = read_albums(tmp_path / "a.jsonl")
    assert (album.options, album.ignored) == ({**own, "notes": [None, "Leo swims"]}, ())


@pytest.mark.parametrize("notes", ["from the old laptop", ["one of two"], {"3": "Leo"}])
def test_an_albums_file_that_uses_these_keys_for_something_else_still_opens(tmp_path, notes):
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": 1, "images": ["a.jpg", "b.jpg"], "notes": notes, "title": 7}))
    (album,) = read_albums(tmp_path / "a.jsonl")
    assert (album.options, album.ignored) == ({}, ("title", "notes"))


def test_the_files_of_version_0_1_open():
    formats = Path(__file__).parents[1] / "formats"
    albums = read_albums(formats / "albums_0.1.jsonl")
    assert [(album.id, len(album.images), len(album.references)) for album in albums] == [("a", 2, 1), ("b", 3, 1)]
    story = match_stories(formats / "stories_0.1.jsonl", albums).stories["a"]
    assert story.finished and [image for _, image in story.placed] == [0, 1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.jsonl", '{"file_name": "1.jpg", "text": "A, b."}\n{"file_name": "x/2.jpg", "text": ["C.", "D."]}'),
        ("metadata.csv", 'File_name;caption\r\n1.jpg;"A, b."\r\n\r\nx/2.jpg;C.\r\nx/2.jpg;D.\r\n'),
    ],
)
def test_an_imagefolders_metadata_gives_albums_of_one_photo(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert [(album.id, album.images, album.references) for album in read_albums(tmp_path / name)] == [
        ("1.jpg", (tmp_path / "1.jpg",), ("A, b.",)),
        ("x/2.jpg", (tmp_path / "x/2.jpg",), ("C.", "D.")),
    ]
    assert read_references(tmp_path / name)[1].references == ("C.", "D.")
    assert human_stories(tmp_path / name, read_albums(tmp_path / name))["1.jpg"] == ("A, b.",)


def test_sentences_keep_their_photos_whatever_the_spaces_and_an_impossible_photo_is_ignored(tmp_path):
    sentences = {"a": 1, "b": float("inf")}
    rows = [
        {"id": id, "story": "We ate.", "sentences": [{"text": "We\u00a0ate.", "image": at}]}
        for id, at in sentences.items()
    ]
    (tmp_path / "s.jsonl").write_text(json.dumps(rows))
    assert [story.sentences(2)[0][1] for story in read_stories(tmp_path / "s.jsonl").values()] == [1, 0]
