import gzip

import pytest

from hf_visual_logits.formats.stories import read_stories
from hf_visual_logits.formats.story_log import StoryLog

JOB = {"model": "m", "opening": None, "settings": {"strength": 1}}


def row(id, story="Once.", **more):
    return {"id": id, "story": story, "made_with": JOB, **more}


def write(path, *rows):
    (log := StoryLog(path)).resume(JOB)
    for one in rows:
        log.append(one)
    return path.read_bytes()


@pytest.mark.parametrize("zeros", [0, 40])
def test_a_gzip_file_goes_on_wherever_it_was_torn(tmp_path, zeros):
    first = write(path := tmp_path / "out.jsonl.gz", row("a"))
    both = write(path, row("b"))
    for length in range(len(first), len(both) - 4):  # Its last bytes are zeros anyway.
        path.write_bytes(both[:length] + bytes(zeros))
        assert write(path, row("b")) == both
    assert list(read_stories(path)) == ["a", "b"]


def test_a_cut_off_archive_of_many_stories_is_left_alone(tmp_path):
    archive = gzip.compress(write(tmp_path / "out.jsonl", row("a"), row("b"), row("c")))
    for content in (archive[:-6], b"my notes"):
        (path := tmp_path / "out.jsonl.gz").write_bytes(content)
        with pytest.raises(ValueError, match="not a whole gzip file"):
            StoryLog(path).resume(JOB)
        assert path.read_bytes() == content


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
def test_a_story_told_again_takes_the_old_ones_place(tmp_path, name):
    write(tmp_path / name, row("a"), row("b"))
    write(tmp_path / name, row("a", "Again."), row("c"))
    told = [(id, story.text) for id, story in read_stories(tmp_path / name).items()]
    assert told == [("a", "Again."), ("b", "Once."), ("c", "Once.")]


def test_what_is_newer_than_the_file_is_no_difference_unless_it_was_asked_for(tmp_path):
    write(path := tmp_path / "out.jsonl", row("a"))
    assert list(StoryLog(path).resume({**JOB, "word_lists": "3f2a", "captioner": None})) == ["a"]
    for asked in ("captioner", "reward", "task"):
        with pytest.raises(ValueError, match=f"other {asked}"):
            StoryLog(path).resume({**JOB, asked: "x"})


def test_an_albums_own_opening_is_not_held_against_the_job(tmp_path):
    write(path := tmp_path / "out.jsonl", row("a", made_with={**JOB, "opening": "So"}, told_from={"opening": "So"}))
    assert list(StoryLog(path).resume(JOB)) == ["a"]
