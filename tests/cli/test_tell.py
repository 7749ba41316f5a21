import errno
import gzip
import io
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from hf_visual_logits.cli.main import main
from hf_visual_logits.cli.messages import StoryPrinter
from hf_visual_logits.formats.story_log import locked_log
from tests import tiny

FEW_WORDS = ["--set", f"lexicon={json.dumps(tiny.WORDS)}"]  # They are quick to embed.


@pytest.fixture
def tell_albums(command, albums_file, tiny_options, tmp_path):
    return lambda *more: command(
        "tell", "--albums", albums_file, "--output", tmp_path / "out.jsonl", *tiny_options, *FEW_WORDS, *more
    )


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def ids_in(path):
    return [row["id"] for row in rows_in(path)]


def test_json_is_a_row_of_a_stories_file(command, albums_file, tiny_options, tmp_path):
    photos = [tmp_path / "grass.png", tmp_path / "ocean.png"]
    status, out, _ = command("tell", *photos, *tiny_options, "--json", "--seed", 4, "--opening", "Once")
    row = json.loads(out)
    assert status == 0 and row["finished"] and row["story"].startswith("Once")
    assert [sentence["image"] for sentence in row["sentences"]] == [0, 1]
    assert (row["made_with"]["seed"], row["made_with"]["settings"]["max_sentence_words"]) == (4, 4)
    assert command("tell", *photos, *tiny_options, "--seed", 4, "--opening", "Once")[1] == row["story"] + "\n"


def test_a_story_cut_short_is_flagged(command, albums_file, tiny_options, tmp_path):
    _, out, err = command("tell", tmp_path, *tiny_options, "--json", "--max-new-tokens", 3)
    assert not json.loads(out)["finished"] and "cut short" in err


def test_the_demo_says_which_sentence_goes_with_which_photo(command, tiny_options):
    status, out, _ = command("demo", *tiny_options)
    assert status == 0 and len(out.splitlines()) == 3
    assert all(line.split()[0].endswith((".png", ".jpg")) for line in out.splitlines())


def test_from_a_large_folder_it_picks_a_few_and_says_which(command, tiny_options, tmp_path):
    for number in range(12):
        Image.new("RGB", (32, 32), "red" if number < 6 else "blue").save(tmp_path / f"{number}.png")
    (tmp_path / "12.png").write_text("broken")
    _, out, err = command("tell", tmp_path, *tiny_options, "--json")
    assert "Picked 2 of 12 photos: 0.png, 6.png" in err and "12.png" in err
    assert len(json.loads(out)["sentences"]) == 2
    (tmp_path / "12.png").unlink()
    assert len(json.loads(command("tell", tmp_path, *tiny_options, "--json", "--all")[1])["sentences"]) == 12


def test_a_terminal_gets_the_story_as_it_is_written(capsys):
    printer = StoryPrinter()
    printer.update("We saw the did")
    assert capsys.readouterr().out == "We saw"
    printer.finish("We saw the didn't.")
    assert capsys.readouterr().out == " the didn't.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jpg"], "missing.jpg: No such file"),
        (["--preset", "best"], "unknown preset 'best'"),
        (["--set", "sigma=0"], "sigma=0"),
        (["--set", "sigma"], "NAME=VALUE"),
        (["--model", "./no/such/model"], "cannot load the model"),
        (["--scorer", "./no/such/scorer"], "cannot load the scorer"),
        (["--device", "toaster"], "'toaster' is not available"),
        (["--instruction", "As a pirate."], "cannot follow an instruction"),
        (["--note", "2=Leo"], "only 1 photo"),
        (["--note", "1=Leo", "--note", "1=Ada"], "given twice"),
        (["--save", "no/such/folder/story.json"], "its folder does not exist"),
        (["--best-of", "3"], "needs --reward"),
        (["--reward", "."], "cannot load the reward model"),
    ],
)
def test_a_mistake_gets_one_line_and_a_status(command, albums_file, tiny_options, tmp_path, arguments, message):
    status, out, err = command("tell", *tiny_options, tmp_path / "grass.png", *arguments)
    assert (status, out, len(err.splitlines())) == (1, "", 1)
    assert message in err


@pytest.mark.slow
def test_no_network_gets_one_line(tmp_path):
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-m", "hf_visual_logits", "demo"], env=offline, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1 and "cannot load the model" in result.stderr


@pytest.mark.parametrize("kept", [0, 1, 30, -1])
def test_after_a_kill_it_goes_on_with_none_lost_or_doubled(tell_albums, tmp_path, kept):
    tell_albums()
    whole = (tmp_path / "out.jsonl").read_bytes()
    first, second, _ = whole.splitlines(keepends=True)
    (tmp_path / "out.jsonl").write_bytes(first + second[:kept])
    assert tell_albums()[0] == 0
    assert (tmp_path / "out.jsonl").read_bytes() == whole


def test_after_a_full_disk_it_goes_on(tell_albums, tmp_path, monkeypatch):
    def fill_up(descriptor):
        if ids_in(tmp_path / "out.jsonl") == ["a", "b"]:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 50)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        status, _, err = tell_albums()
    assert status == 1 and "No space left" in err
    assert tell_albums()[0] == 0 and ids_in(tmp_path / "out.jsonl") == ["a", "b", "c"]


def test_other_settings_are_neither_mixed_in_nor_overwritten_unasked(tell_albums, tmp_path):
    tell_albums()
    before = (tmp_path / "out.jsonl").read_bytes()
    status, _, err = tell_albums("--seed", 1)
    assert status == 1 and "other seed" in err and (tmp_path / "out.jsonl").read_bytes() == before
    assert tell_albums("--seed", 1, "--overwrite")[0] == 0
    assert ids_in(tmp_path / "out.jsonl") == ["a", "b", "c"] and (tmp_path / "out.jsonl").read_bytes() != before


def test_a_file_from_before_a_setting_existed_is_resumed_and_a_changed_one_is_named(tell_albums, tmp_path):
    tell_albums()
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    del first["made_with"]["settings"]["foresight"]
    (tmp_path / "out.jsonl").write_text(json.dumps(first) + "\n")
    assert "other settings (sigma=0.7)" in tell_albums("--set", "sigma=2")[2]
    assert tell_albums()[0] == 0 and ids_in(tmp_path / "out.jsonl") == ["a", "b", "c"]


def test_a_file_that_holds_something_else_is_left_alone(tell_albums, tmp_path):
    (tmp_path / "out.jsonl").write_text("my notes")
    assert tell_albums()[0] == 1 and (tmp_path / "out.jsonl").read_text() == "my notes"


def test_a_second_writer_or_an_output_that_is_an_input_is_refused(tell_albums, albums_file, tmp_path):
    with locked_log(tmp_path / "out.jsonl"):
        assert "another job" in tell_albums()[2]
    (tmp_path / "out.jsonl").symlink_to(albums_file)
    assert "also an input" in tell_albums("--overwrite")[2]
    assert ids_in(albums_file) == ["a", "b", "c"]


def test_one_bad_album_is_reported_and_the_rest_are_told(tell_albums, tmp_path):
    (tmp_path / "ocean.png").write_text("broken")
    status, _, err = tell_albums("--batch-size", 3)
    assert status == 1 and "album b" in err and "ocean.png" in err and "not comparable" in err
    assert ids_in(tmp_path / "out.jsonl") == ["a", "c"]
    tiny.photo("ocean").save(tmp_path / "ocean.png")
    assert tell_albums("--html", tmp_path / "all.html")[0] == 0
    assert (tmp_path / "all.html").read_text().count("<article") == 3


@pytest.mark.slow
def test_two_processes_write_the_file_that_one_does(tell_albums, albums_file, tiny_options, tmp_path):
    tell_albums("--seed", 2)
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", "-m"]
    arguments = ["tell", "--albums", albums_file, "--output", tmp_path / "two.jsonl", "--seed", "2", *tiny_options]
    subprocess.run([*launch, "hf_visual_logits", *arguments, *FEW_WORDS], check=True)
    assert (tmp_path / "two.jsonl").read_bytes() == (tmp_path / "out.jsonl").read_bytes()


def test_an_album_whose_photos_changed_is_told_again_in_its_place(tell_albums, tmp_path):
    tell_albums()
    before = rows_in(tmp_path / "out.jsonl")
    (tmp_path / "ocean.png").unlink()
    status, _, err = tell_albums()
    assert status == 1 and "album b, whose old story stays" in err and rows_in(tmp_path / "out.jsonl") == before
    tiny.photo("grass").save(tmp_path / "ocean.png")
    status, _, err = tell_albums()
    assert status == 0 and "told again: b." in err
    assert [new == old for new, old in zip(rows_in(tmp_path / "out.jsonl"), before, strict=True)] == [True, False, True]


def test_overwrite_keeps_the_old_stories_until_there_is_a_new_one(tell_albums, tmp_path):
    (tmp_path / "out.jsonl").write_text("a week's work")
    status, _, err = tell_albums("--overwrite", "--set", "lexicon=typo.txt")
    assert status == 1 and "typo.txt" in err and (tmp_path / "out.jsonl").read_text() == "a week's work"


def test_an_empty_folder_fails_its_own_album_alone(tell_albums, albums_file, tmp_path):
    (tmp_path / "empty").mkdir()
    albums_file.write_text('{"id": "e", "images": "empty"}\n{"id": "f", "images": ["grass.png"], "notes": 3}')
    status, _, err = tell_albums("--batch-size", 2)
    assert status == 1 and "album e" in err and "no photos" in err and '"notes" is not used' in err
    assert ids_in(tmp_path / "out.jsonl") == ["f"]


def test_a_story_reaches_a_file_whatever_the_systems_code_page(albums_file, tiny_options, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding="cp1252"))
    arguments = [tmp_path / "grass.png", "--opening", "Łódź 海", "--html", tmp_path / "a.html", *tiny_options]
    assert main(["tell", *map(str, arguments), *FEW_WORDS]) == 0
    sys.stdout.flush()
    assert written.getvalue().decode().startswith("Łódź 海") and (tmp_path / "a.html").exists()


def test_a_gzip_output_is_gzip(tell_albums, tmp_path):
    assert tell_albums("--output", tmp_path / "out.jsonl.gz")[0] == 0
    assert len(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()) == 3
