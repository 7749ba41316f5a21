"""A job in shards. Of two, the first has the albums c, d and e, and the second a, b and f."""

import json
import os
import subprocess
import sys

import pytest

from hf_visual_logits import Job, Storyteller, evaluate
from hf_visual_logits.formats.story_log import locked_log
from tests import tiny
from tests.telling.scripted import WRITER, colour_names, scripted

FIRST, SECOND = "out.shard-1-of-2.jsonl", "out.shard-2-of-2.jsonl"
JOB = ["--albums", "albums.jsonl", "--output", "out.jsonl"]


@pytest.fixture(autouse=True)
def folder(albums_file, tmp_path, monkeypatch):
    more = [{"id": "d", "images": ["ocean.png"], "opening": "Once"}, {"id": "f", "images": ["grass.png"]}]
    albums_file.write_text(albums_file.read_text() + "".join(json.dumps(album) + "\n" for album in more))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def tell(command, tokenizer, monkeypatch):
    def from_pretrained(*_, **__):
        answers = [" We came.\n2. We ate.\n3. We left."] * 20
        return scripted(tokenizer, *answers, profile=WRITER, captioner=colour_names, min_sentence_words=1)

    monkeypatch.setattr(Storyteller, "from_pretrained", from_pretrained)
    return lambda *more, name="tell": command(name, *JOB, *more)


def ids_in(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


def scores(*files):
    return evaluate(files, albums="albums.jsonl", metrics="words,distinct")


def test_the_shards_tell_and_score_what_one_job_does(model, tokenizer, scorer, folder):
    teller = Storyteller(model, tokenizer, scorer=scorer, lexicon=tiny.WORDS, max_sentence_words=2)
    for output, shard in (("whole.jsonl", None), ("out.jsonl", "1/2"), ("out.jsonl", "2/2")):
        with Job("albums.jsonl", output, shard=shard) as job:
            assert all(outcome.story for outcome in job.tell(teller, seed=1))
    assert (ids_in(folder / FIRST), ids_in(folder / SECOND)) == (["c", "d"], ["a", "b", "f"])
    whole, first, second = ((folder / name).read_text().splitlines() for name in ("whole.jsonl", FIRST, SECOND))
    assert sorted(first + second) == whole
    (alone,) = scores("whole.jsonl")
    assert scores("out.jsonl") == scores(SECOND, FIRST) == [alone | {"file": "out.jsonl"}]
    assert [result["file"] for result in scores(FIRST, "whole.jsonl", SECOND)] == ["out.jsonl", "whole.jsonl"]


def test_a_shard_goes_on_alone_after_a_kill_and_a_changed_albums_file(tell, albums_file, folder):
    assert f"Shard 1/2 is in {FIRST}" in tell("--shard", "1/2")[2]
    tell("--shard", "2/2")
    second = (folder / SECOND).read_bytes()
    (folder / FIRST).write_bytes((folder / FIRST).read_bytes()[:-30])
    lines = albums_file.read_text().splitlines()
    albums_file.write_text("\n".join(['{"id": "e", "images": ["lemon.png"]}', *reversed(lines)]))
    with locked_log(folder / SECOND):
        status, _, message = tell("--shard", "1/2")
    assert status == 0 and "Told 2 of 3 albums; 1 told before" in message
    assert ids_in(folder / FIRST) == ["c", "e", "d"]
    assert "Told 0 of 3 albums" in tell("--shard", "2/2")[2] and (folder / SECOND).read_bytes() == second


@pytest.mark.parametrize("name", ["tell", "caption"])
def test_a_shard_replaces_only_its_own_file(tell, folder, name):
    for kept in ("out.jsonl", SECOND):
        (folder / kept).write_text("a week's work")
    assert tell("--shard", "1/2", "--overwrite", name=name)[0] == 0 and ids_in(folder / FIRST) == ["c", "d"]
    for shard in (["--shard", "1/2"], []):
        status, _, message = tell(*shard, "--output", SECOND, "--overwrite", name=name)
        assert status == 1 and "the file of shard 2/2" in message
    assert (folder / "out.jsonl").read_text() == (folder / SECOND).read_text() == "a week's work"


def test_a_shard_has_its_own_storyboard(tell, folder):
    tell("--shard", "1/2", "--html", "all.html")
    assert [page.name for page in folder.glob("*.html")] == ["all.shard-1-of-2.html"]
    assert (folder / "all.shard-1-of-2.html").read_text().count("<article") == 2


@pytest.mark.parametrize("afresh", [False, True])
def test_a_shard_without_albums_leaves_an_empty_file(tell, folder, afresh):
    if afresh:
        (folder / "out.shard-1-of-3.jsonl").write_text("an earlier job's")
    assert [tell("--shard", f"{number}/3", *["--overwrite"] * afresh)[0] for number in (1, 2, 3)] == [0, 0, 0]
    assert ids_in(folder / "out.shard-1-of-3.jsonl") == [] and scores("out.jsonl")[0]["albums"] == 5


def test_evaluate_names_the_missing_albums_and_their_shards(tell, command, folder):
    tell("--shard", "1/2")
    (folder / FIRST).write_text((folder / FIRST).read_text().splitlines()[0])
    status, table, notes = command("evaluate", "out.jsonl", "--albums", "albums.jsonl", "--metrics", "words")
    assert status == 0 and "1 album," in table and "4 missing: a, b, d, f" in notes
    assert "shards that are not there: 2/2" in notes and "shards that are unfinished: 1/2" in notes


def test_evaluate_refuses_shards_that_are_not_of_one_job(tell, folder):
    tell("--shard", "1/2")
    tell("--shard", "2/2", "--seed", 1)
    with pytest.raises(ValueError, match=f"{SECOND}, line 1: .* other seed than that in {FIRST}, line 1"):
        scores("out.jsonl")
    tell("--shard", "3/4")
    with pytest.raises(ValueError, match=f"album c is told twice, in {FIRST}, line 1 and in out.shard-3-of-4.jsonl"):
        scores("out.jsonl")
    (folder / SECOND).rename("other.shard-2-of-2.jsonl")
    with pytest.raises(ValueError, match="taken together only if"):
        scores(FIRST, "other.shard-2-of-2.jsonl")


def test_a_file_that_has_the_outputs_name_is_scored_and_its_shards_are_mentioned(tell, folder):
    tell("--shard", "1/2")
    (folder / "out.jsonl").write_text('{"id": "a", "story": "We came."}')
    (result,) = scores("out.jsonl")
    assert result["albums"] == 1 and "not the shards beside it" in " ".join(result["notes"])


def test_compare_takes_shards_together_and_replaces_none(tell, command, folder):
    for shard in ("1/2", "2/2"):
        tell("--shard", shard)
    (folder / "b.jsonl").write_text("".join(f'{{"id": "{id}", "story": "Ours."}}\n' for id in "abcdf"))
    compare = ["compare", "--albums", "albums.jsonl", "--overwrite", "--html"]
    assert "holds 5 albums" in command(*compare, "page.html", FIRST, SECOND, "b.jsonl")[2]
    assert "two stories files" in command(*compare, "page.html", FIRST, SECOND)[2]
    assert "also an input" in command(*compare, FIRST, "out.jsonl", "b.jsonl")[2]


def test_a_shard_needs_albums_and_counts_from_one(command, capsys):
    assert "--shard go with --albums" in command("tell", "grass.png", "--shard", "1/2")[2]
    with pytest.raises(SystemExit):
        command("tell", *JOB, "--shard", "0/2")
    assert "from 1 to N" in capsys.readouterr().err


UNDER_TORCHRUN = """
import os, sys
from hf_visual_logits.cli.main import main
from tests.clean_exit import fail_if_the_groups_threads_outlive_the_program

fail_if_the_groups_threads_outlive_the_program()
assert main([*sys.argv[1:], "--shard", f"{int(os.environ['RANK']) + 1}/2"]) == 1
sys.exit(main([*sys.argv[1:], "--shard", "2/2"]))
"""


@pytest.mark.slow
def test_processes_share_a_shard_and_cannot_take_one_each(command, tiny_options, folder, request):
    arguments = ["tell", *JOB, *tiny_options, "--set", f"lexicon={json.dumps(tiny.WORDS)}"]
    command(*arguments, "--shard", "2/2", "--output", "one.jsonl")
    (folder / "twice.py").write_text(UNDER_TORCHRUN)
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", "twice.py"]
    environment = {**os.environ, "PYTHONPATH": str(request.config.rootpath)}
    run = subprocess.run([*launch, *arguments], env=environment, capture_output=True, text=True)
    assert run.returncode == 0 and "launch each shard by itself" in run.stderr, run.stderr
    assert (folder / SECOND).read_bytes() == (folder / "one.shard-2-of-2.jsonl").read_bytes()
    assert not (folder / FIRST).exists()
