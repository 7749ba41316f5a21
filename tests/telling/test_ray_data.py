import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from hf_visual_logits import Job, Storyteller
from tests import tiny

ROOT = Path(__file__).parents[2]
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("ray"), reason="needs pip install 'ray[data]'")]


@pytest.fixture
def kept_to_this_machine(tmp_path):
    """An environment in which Ray speaks to no one."""
    # Without a cluster's config in the home folder, Ray asks the clouds' metadata services where it is running,
    # even with its usage statistics off.
    (home := tmp_path / "home").mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        **os.environ,
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this puts Ray on the loopback address.
        "HF_HUB_OFFLINE": "1",
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "examples"])),
    }


def rows_in(path):
    return sorted(map(json.loads, path.read_text().splitlines()), key=lambda row: row["id"])


def test_ray_survives_a_killed_worker_and_tells_a_plain_jobs_stories(
    model_folder, clip_folder, albums_file, tmp_path, kept_to_this_machine
):
    more = [
        {"id": "d", "images": ["grass.png", "ocean.png"], "opening": "Once", "title": "Ours", "notes": [None, "Leo"]},
        {"id": "e", "images": ["gone.png"]},
        {"id": "f", "images": ["ocean.png"]},
    ]
    albums_file.write_text(albums_file.read_text() + "".join(json.dumps(album) + "\n" for album in more))
    (tmp_path / "phrases.txt").write_text("[things]\na cherry\ngrass\n")
    quick = {"lexicon": tiny.WORDS, "vocabulary": str(tmp_path / "phrases.txt"), "max_sentence_words": 4}
    saved = tmp_path / "teller"
    Storyteller.from_pretrained(model_folder, scorer=clip_folder, dtype="float32", **quick).save_pretrained(saved)
    with Job(albums_file, tmp_path / "plain.jsonl") as job:
        outcomes = job.tell(Storyteller.from_pretrained(saved, dtype="float32"))
        plain = [outcome.story.as_json(outcome.album.id) for outcome in outcomes if outcome.story]

    arguments = [albums_file, tmp_path / "ray.jsonl", "--model", saved, "--dtype", "float32", "--batch-size", "2"]
    program = [sys.executable, Path(__file__).with_name("on_ray.py"), tmp_path, *arguments]
    run = subprocess.run(program, env=kept_to_this_machine, capture_output=True, text=True, timeout=600)

    assert run.returncode == 1 and "Skipped album e" in run.stderr, run.stderr
    first, killed, *others = (tmp_path / "calls").read_text().split()
    assert first == killed and len(others) >= 2 and killed not in others
    assert [row["id"] for row in plain] == list("abcdf") and len({row["story"] for row in plain}) > 2
    assert rows_in(tmp_path / "ray.jsonl") == json.loads(json.dumps(plain))
