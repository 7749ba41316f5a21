"""What the commands replace, that they refuse before a model loads, and what else they do not load."""

import json

import pytest

from hf_visual_logits import Storyteller
from hf_visual_logits.photos import library
from tests import tiny
from tests.telling.scripted import WRITER, colour_names, scripted


@pytest.fixture
def loads(monkeypatch, tokenizer, albums_file, tmp_path):
    """Counts the loads of a stand-in, in a folder of photos."""
    loads = []

    def from_pretrained(*_, **__):
        answers = [" We came.\n2. We ate.\n3. We left."] * 9
        loads.append(scripted(tokenizer, *answers, profile=WRITER, captioner=colour_names, min_sentence_words=1))
        return loads[-1]

    monkeypatch.setattr(Storyteller, "from_pretrained", from_pretrained)
    monkeypatch.chdir(tmp_path)
    return loads


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


ALBUMS = "--albums albums.jsonl"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tell --html cherry.png grass.png", "is a photo"),
        ("tell --html cherry.png grass.png --overwrite", "is a photo"),
        ("tell grass.png --save grass.png --overwrite", "also an input"),
        ("tell grass.png --save budget.json --set lexicon=budget.json --overwrite", "also an input"),
        ("tell grass.png --save grass.png.json --overwrite", "also an input"),
        ("tell grass.png --save a --html a", "another output"),
        ("tell grass.png --save budget.json", "--overwrite"),
        ("tell grass.png --html budget.json", "--overwrite"),
        ("demo --html budget.json", "--overwrite"),
        (f"tell {ALBUMS} --output budget.json", "--overwrite"),
        (f"tell {ALBUMS} --output out.jsonl --html budget.json", "also starts out.jsonl afresh"),
        (f"caption {ALBUMS} --output budget.json", "--overwrite"),
        ("retell row.json 1 --output budget.json", "--overwrite"),
        (f"compare {ALBUMS} row.json row.json --html budget.json", "--overwrite"),
        (f"compare {ALBUMS} row.json row.json --html row.json --overwrite", "also an input"),
    ],
)
def test_a_refusal_loads_nothing_and_changes_nothing(command, loads, tmp_path, line, cause):
    (tmp_path / "budget.json").write_text('{"id": "rent", "euros": 900}')
    (tmp_path / "row.json").write_text('{"id": "a", "story": "We came."}')
    (tmp_path / "grass.png.json").write_text('{"photoTakenTime": {"timestamp": "86400"}}')
    before = contents(tmp_path)
    status, _, message = command(*line.split())
    assert status == 1 and cause in message and not loads and contents(tmp_path) == before


def test_telling_again_replaces_its_own_files_until_the_story_is_corrected(command, loads, tmp_path):
    tell = ["tell", "grass.png", "--save", "story.json", "--html", "story.html"]
    assert [command(*tell)[0] for _ in range(2)] == [0, 0]
    assert command("tell", "grass.png", "--html", "story.json")[0] == 1
    command("retell", "story.json", 1, "--text", "Mine.")
    assert command(*tell)[0] == 1 and len(loads) == 2 and "Mine." in (tmp_path / "story.json").read_text()
    assert command(*tell, "--overwrite")[0] == 0 and "Mine." not in (tmp_path / "story.json").read_text()


def test_a_resumed_job_keeps_scenes_notes_and_edits(command, loads, albums_file, tmp_path):
    albums = [{"id": "a", "images": ["cherry.png", "grass.png"], "notes": [None, "Leo asleep"]}]
    albums_file.write_text(json.dumps([*albums, {"id": "b", "images": ["ocean.png"]}]))
    job, output = ["tell", *ALBUMS.split(), "--output", "out.jsonl"], tmp_path / "out.jsonl"
    command(*job)
    assert "other seed" in command(*job, "--seed", 1)[2] and len(loads) == 1
    output.write_text(edited := output.read_text().replace("We came.", "Mine."))
    tiny.photo("lemon").save(tmp_path / "ocean.png")
    status, _, message = command(*job, "--html", "all.html")
    assert status == 1 and "were edited and stay: b." in message and output.read_text() == edited
    page = (tmp_path / "all.html").read_text()
    assert "Leo asleep" in page and json.loads(edited.splitlines()[0])["scenes"][0] in page


def test_towns_are_looked_up_only_where_they_are_told_or_kept(command, loads, clip_folder, tmp_path, monkeypatch):
    where = {"creationTime": {}, "geoData": {"latitude": 38.7, "longitude": -9.1}}
    (tmp_path / "grass.png.json").write_text(json.dumps(where))
    (tmp_path / "phrases.txt").write_text("[things]\ngrass\n")
    asked = []

    def place_names(positions):
        asked.extend(filter(None, positions))
        return [position and "Lisbon" for position in positions]

    monkeypatch.setattr(library, "place_names", place_names)
    few_words = ["--set", "vocabulary=phrases.txt", "--set", f"lexicon={json.dumps(tiny.WORDS)}"]
    assert command("scenes", "grass.png", "--scorer", clip_folder, *few_words)[0] == 0
    assert command("tell", "grass.png", "--no-places")[0] == 0 and not asked
    assert command("tell", "grass.png")[0] == 0 and asked == [(38.7, -9.1)]
    command("tell", "grass.png", "--no-places", "--save", "story.json")
    assert "Lisbon" in command("shape", "story.json", "--places")[1]
