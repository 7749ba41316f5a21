import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests import tiny
from tests.chat_server import ChatServer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # Workers whose threads share cores slow each other many times over.


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_VISUAL_LOGITS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_VISUAL_LOGITS_STUDIO", str(tmp_path_factory.mktemp("studio")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not (folder := os.environ.get("HF_VISUAL_LOGITS_DATA")):
        pytest.skip("set HF_VISUAL_LOGITS_DATA to the folder of VIST albums and published stories")
    return Path(folder)


@pytest.fixture(scope="session")
def tokenizer():
    return tiny.byte_tokenizer()


@pytest.fixture(scope="session")
def model(tokenizer):
    return tiny.language_model(tokenizer)


@pytest.fixture
def scorer():
    return tiny.ColourScorer()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("HF_VISUAL_LOGITS_API_KEY", raising=False)
    with ChatServer() as server:
        yield server


@pytest.fixture
def plan(model, tokenizer, scorer):
    """Makes a planner for the tiny model, whose sentences are brought to an end after a few words."""
    from hf_visual_logits import VisualPlanner

    def make(images, model=model, tokenizer=tokenizer, preset="default", **settings):
        words = {"lexicon": tiny.WORDS} if preset in ("default", "fast") else {}
        settings = {"max_sentence_words": 4, "min_sentence_words": 1, **words, **settings}
        return VisualPlanner(images, model, tokenizer, scorer=scorer, preset=preset, **settings)

    return make


@pytest.fixture(scope="session")
def clip_folder(tmp_path_factory):
    return tiny.save_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory, model, tokenizer):
    folder = tmp_path_factory.mktemp("model")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def albums_file(tmp_path):
    """Three albums, of two, three and two photos."""
    for colour in tiny.COLOURS:
        tiny.photo(colour).save(tmp_path / f"{colour}.png")
    albums = {"a": ["cherry", "grass"], "b": ["ocean", "lemon", "cherry"], "c": ["lemon", "grass"]}
    rows = [
        {
            "id": id,
            "images": [f"{c}.png" for c in colours],
            "references": [" ".join(f"we saw a {c} ." for c in colours)],
        }
        for id, colours in albums.items()
    ]
    (path := tmp_path / "albums.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and gives its status, output and messages."""
    from hf_visual_logits.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def tiny_options(model_folder, clip_folder):
    settings = ["--set", "max_sentence_words=4", "--set", "min_sentence_words=1"]
    return ["--model", model_folder, "--scorer", clip_folder, "--dtype", "float32", *settings]
