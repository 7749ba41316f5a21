"""The commands with --base-url: against a mock, and against llama.cpp's server where one is running."""

import json
import os

import pytest
from PIL import ExifTags, Image

from hf_visual_logits import Album, Story, Storyteller
from hf_visual_logits.models.defaults import API_KEY
from tests import tiny


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "private-trip").mkdir()
    for number, photo in enumerate(tiny.album(3)):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (38, 43, 0), 3: "W", 4: (9, 8, 0)})
        photo.save(folder / f"private-{number}.jpg", exif=exif)
    return folder


@pytest.fixture
def seeing(clip_folder):
    return ["--scorer", clip_folder, "--dtype", "float32", "--set", f"lexicon={json.dumps(tiny.WORDS)}"]


def test_only_words_are_sent_and_no_secret_is_kept(command, server, seeing, folder, tmp_path, monkeypatch):
    monkeypatch.setenv(API_KEY, "sk-hush")
    served, saved, page = ["--base-url", f"{server.url}?key=hush"], tmp_path / "story.json", tmp_path / "story.html"
    told = command(
        "tell", folder, "--model", "big", *served, *seeing, "--language", "de", "--save", saved, "--html", page
    )
    assert told[:2] == (0, "We loved part 1. We loved part 2. We loved part 3.\n")

    assert "give its --base-url" in command("retell", saved, 2)[2]
    server.answers = ["2. Es war schön."]
    retold = command("retell", saved, 2, *served)
    assert Story.load(saved).sentences[1].text == "Es war schön." and server.asked[-1].endswith("in German.")

    sent = json.dumps([request.body for request in server.requests])
    assert "(in Lisbon)" in sent and [each for each in ("private", "38.", str(tmp_path), ".jpg") if each in sent] == []
    kept = f"{told}{retold}{saved.read_text('utf-8')}{page.read_text('utf-8')}"
    assert "hush" not in kept and "127.0.0.1" not in kept


def test_a_local_models_path_is_not_sent_for_its_story(command, server, tiny_options, folder, tmp_path):
    saved = tmp_path / "story.json"
    assert command("tell", folder, *tiny_options, "--preset", "fast", "--save", saved)[0] == 0
    assert "needs the name" in command("retell", saved, 1, "--base-url", server.url)[2]
    assert command("retell", saved, 1, "--base-url", server.url, "--model", "big")[0] == 0
    assert [request.body["model"] for request in server.requests] == ["big"]


@pytest.mark.parametrize("task", ["tell", "caption"])
def test_a_job_is_told_once(command, server, seeing, albums_file, tmp_path, task):
    job = [task, "--albums", albums_file, "--output", tmp_path / "out.jsonl", "--batch-size", 3, *seeing]
    job += ["--model", "big", "--base-url", server.url]
    assert "Told 3 of 3" in command(*job)[2]
    assert "3 told before" in command(*job)[2]
    assert "other language" in command(*job, "--language", "German")[2]


@pytest.fixture
def llama_cpp():
    if not (url := os.environ.get("HF_VISUAL_LOGITS_TEST_SERVER")):
        pytest.skip("set HF_VISUAL_LOGITS_TEST_SERVER to the base URL of llama.cpp's server, as .ci/run does")
    return url


@pytest.mark.slow
def test_llama_cpp_tells_a_folder_with_a_weak_model(command, llama_cpp, seeing, folder):
    status, out, _ = command("tell", folder, "--model", "smollm2", "--base-url", llama_cpp, *seeing, "--json")
    row = json.loads(out)
    assert (status, row["finished"], [sentence["image"] for sentence in row["sentences"]]) == (0, True, [0, 1, 2])


@pytest.mark.slow
def test_llama_cpp_tells_albums_at_once_retells_and_captions(llama_cpp, scorer):
    teller = Storyteller.from_pretrained("smollm2", base_url=llama_cpp, scorer=scorer)
    albums = [Album.of_scenes(["a boat, at sea"]), Album.of_scenes(["a cake", "a girl"])]
    stories = teller.tell_many(albums)
    assert [len(story.sentences) for story in stories] == [1, 2]
    retold = teller.retell(stories[1], 1, note="Ada blows out the candles")
    assert [new == old for new, old in zip(retold.sentences, stories[1].sentences, strict=True)] == [True, False]
    assert "cake" in teller.caption(albums[1][:1])[0]
