import json
import shutil
from pathlib import Path

import pytest
from transformers import AutoModel, AutoModelForCausalLM

from hf_visual_logits import Story, Storyteller
from tests import tiny

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def options(tiny_options, tmp_path):
    """With a short word list, which is quick to embed."""
    (words := tmp_path / "words.txt").write_text("\n".join(tiny.WORDS))
    return [*tiny_options, "--set", f"lexicon={words}"]


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_folder_of_days_is_told_with_notes_and_saved_with_its_chapters(command, options, tmp_path):
    for name, colour in {"day1/a": "cherry", "day1/b": "cherry", "day2/a": "ocean", "day3/a": "grass"}.items():
        (tmp_path / "trip" / name).parent.mkdir(parents=True, exist_ok=True)
        tiny.photo(colour).save(tmp_path / f"trip/{name}.png")
    sidecar = {"description": "The lake", "photoTakenTime": {"timestamp": "1688904000"}}
    (tmp_path / "trip/day2/a.png.json").write_text(json.dumps(sidecar))
    own = ["--note", "3=Leo = a fish", "--title", "Summer", "--save", tmp_path / "story.json"]
    status, out, err = command("tell", tmp_path / "trip", "--photos", 3, *own, *options)
    assert status == 0 and "Picked 3 of 4 photos: day1/a.png, day2/a.png, day3/a.png" in err
    story = Story.load(tmp_path / "story.json")
    assert (story.text, story.title, story.id) == (out.strip(), "Summer", "trip")
    assert (story.chapters, story.notes) == (("day1", "day2", "day3"), (None, "The lake", "Leo = a fish"))


def test_each_album_has_its_own_words_and_is_told_again_when_they_change(command, albums_file, options, tmp_path):
    a, b, c = rows_in(albums_file)
    a |= {"opening": "Once", "title": "Ours", "notes": {"grass.png": "Leo's lawn"}}
    albums_file.write_text(json.dumps([a, b, c | {"instruction": "As a pirate."}]))
    job = ["tell", "--albums", albums_file, "--output", tmp_path / "out.jsonl", "--opening", "We", *options]
    status, _, err = command(*job, "--batch-size", 2)
    assert status == 1 and "Skipped album c" in err and "cannot follow an instruction" in err
    first, second = rows_in(tmp_path / "out.jsonl")
    assert first["story"].startswith("Once") and second["story"].startswith("We")
    assert (first["title"], first["notes"], first["made_with"]["opening"]) == ("Ours", [None, "Leo's lawn"], "Once")

    albums_file.write_text(json.dumps([a | {"opening": "Then"}, b]))
    assert "Told 1 of 2 albums; 1 told before" in command(*job)[2]
    assert rows_in(tmp_path / "out.jsonl")[0]["story"].startswith("Then")

    (tmp_path / "words.txt").write_text("\n".join(tiny.WORDS[1:]))
    assert "made with other word lists" in command(*job)[2]


def test_a_job_that_version_0_1_began_is_finished(
    command, albums_file, options, model_folder, clip_folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("model").symlink_to(model_folder)
    Path("clip").symlink_to(clip_folder)
    (old,) = rows_in(Path(shutil.copy(FORMATS / "stories_0.1.jsonl", "out.jsonl")))
    shutil.copy(FORMATS / "albums_0.1.jsonl", albums_file)
    settings = [f"--set={name}={json.dumps(value)}" for name, value in old["made_with"]["settings"].items()]
    job = ["tell", "--albums", albums_file, "--output", "out.jsonl", "--model", "model", "--scorer", "clip"]
    assert "Told 1 of 2 albums; 1 told before" in command(*job, "--dtype", "float32", *settings)[2]
    assert rows_in(Path("out.jsonl"))[0] == old

    albums_file.write_text('{"id": "a", "images": ["grass.png"]}')
    assert "told again: a." in command(*job, "--dtype", "float32", *settings)[2]


@pytest.mark.parametrize("more", [[], ["--scorer-device", "cpu"]])
def test_names_that_cannot_help_are_refused_before_a_model_loads(command, albums_file, options, monkeypatch, more):
    for loader in (AutoModel, AutoModelForCausalLM):
        monkeypatch.setattr(loader, "from_pretrained", lambda *_, **__: pytest.fail("a model was loaded"))
    status, _, err = command("tell", albums_file.parent, "--names", "male=Leo", *options, *more)
    assert status == 1 and "names need a model" in err


def test_the_captioner_is_passed_on_and_the_model_is_the_bundled_one(command, albums_file, monkeypatch):
    def report(model=None, **options):
        raise ValueError(f"{model} {options['captioner']}")

    monkeypatch.setattr(Storyteller, "from_pretrained", report)
    for name in ("tell", "caption"):
        assert command(name, albums_file.parent, "--captioner", "eyes")[2] == "hf-visual-logits: None eyes\n"


def test_each_photo_of_a_folder_gets_a_caption_and_a_broken_one_is_named(command, albums_file, options, tmp_path):
    (tmp_path / "lemon.png").write_text("broken")
    status, out, err = command("caption", tmp_path, *options)
    captions = dict(line.split("\t") for line in out.rstrip("\n").split("\n"))
    assert status == 1 and "lemon.png" in err
    assert [Path(path).stem for path in captions] == ["cherry", "grass", "ocean"] and all(captions.values())
    assert command("caption", tmp_path / "grass.png", *options)[:2] == (0, captions[str(tmp_path / "grass.png")] + "\n")


def test_cocos_photos_are_captioned_resumed_and_scored(command, albums_file, options, tmp_path):
    images = [{"id": 1, "file_name": "grass.png"}, {"id": 2, "file_name": "ocean.png"}]
    notes = [{"image_id": image["id"], "caption": f"Some {image['file_name'][:5]}."} for image in images]
    (coco := tmp_path / "captions.json").write_text(json.dumps({"images": images, "annotations": notes}))
    job = ["--albums", coco, "--images", tmp_path, "--output", (output := tmp_path / "out.jsonl"), *options]
    assert command("caption", *job, "--batch-size", 2)[0] == 0
    assert [(row["id"], len(row["sentences"])) for row in rows_in(output)] == [("1", 1), ("2", 1)]
    assert "2 told before" in command("caption", *job)[2]
    assert "made with other task" in command("tell", *job)[2]

    (results := tmp_path / "results.json").write_text(json.dumps(notes))
    scores = json.loads(command("evaluate", results, output, "--references", coco, "--metrics", "words", "--json")[1])
    assert [score["albums"] for score in scores] == [2, 2] and scores[0]["words"] == 3  # The full stop counts.
