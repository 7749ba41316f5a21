import json
import re
from html import unescape

import pytest


@pytest.fixture
def turing(command, albums_file, tmp_path):
    """The pairs that a Turing test shows for an albums file's content, and the command's messages."""

    def pairs(albums, story="We saw Ada.", *options):
        albums_file.write_text(json.dumps(albums))
        (stories := tmp_path / "ours.jsonl").write_text(json.dumps({"a": [story], "b": [story]}))
        page = tmp_path / "page.html"
        status, _, notes = command("compare", "--albums", albums_file, stories, "--turing", "--html", page, *options)
        shown = [] if status else re.findall(r'</h2><p dir="auto">([^<]*)', page.read_text("utf-8"))
        return [set(map(unescape, shown[at : at + 2])) for at in range(0, len(shown), 2)], notes

    return pairs


def album(id, **keys):
    return {"id": id, "images": ["cherry.png", "grass.png"], **keys}


def test_the_persons_story_is_of_the_sequence_that_is_shown(turing):
    others = ["other photos ."] * 9
    own = album("a", references=others, sequence_references=[["we came .", "we left ."]])
    pairs, notes = turing([own, album("b", references=others, sequence_references=[])])
    assert pairs == [{"We came. We left.", "We saw ada."}] and "1 of 2 albums are left out" in notes


def test_in_vist_it_is_of_the_same_photos_in_the_same_order(turing, tmp_path):
    sequences = [("gone", "grass"), ("cherry", "grass"), *[("grass", "cherry")] * 9]
    notes = [
        [
            {
                "story_id": id,
                "album_id": "a",
                "worker_arranged_photo_order": at,
                "photo_flickr_id": name,
                "text": f"{name} .",
            }
        ]
        for id, photos in enumerate(sequences)
        for at, name in enumerate(photos)
    ]
    assert turing({"annotations": notes}, "We ran.", "--images", tmp_path)[0] == [{"Cherry. Grass.", "We ran."}]


@pytest.mark.parametrize(("human", "machine"), [("[male] ran .", "We ran."), ("we ran .", "we ran to location .")])
def test_a_pair_with_a_placeholder_is_not_shown(turing, human, machine):
    pairs, message = turing([album("a", references=[human])], machine)
    assert not pairs and "no album has what a fair Turing test needs" in message
