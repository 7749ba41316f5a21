import json

import pytest

from hf_visual_logits import Job, Storyteller
from tests import tiny


def test_a_job_goes_on_from_python_and_gives_a_bad_albums_error(model, tokenizer, scorer, albums_file, tmp_path):
    teller = Storyteller(model, tokenizer, scorer=scorer, lexicon=tiny.WORDS, max_sentence_words=2)
    output = tmp_path / "stories.jsonl"
    (tmp_path / "ocean.png").rename(tmp_path / "away.png")
    with Job(albums_file, output) as job:
        first = list(job.tell(teller, batch_size=2, seed=1))
    assert [(each.album.id, bool(each.story), bool(each.error)) for each in first] == [
        ("a", True, False),
        ("b", False, True),
        ("c", True, False),
    ]
    assert first[0].story == teller.tell(first[0].album.images, seed=1)

    (tmp_path / "away.png").rename(tmp_path / "ocean.png")
    with Job(albums_file, output) as job:
        assert [each.album.id for each in job.tell(teller, seed=1, title="Ours")] == ["b"]
        assert list(job.kept) == ["a", "c"]
        for wrong, cause in (({"batch_size": 0}, "at least 1"), ({"best_of": 2}, "together")):
            with pytest.raises(ValueError, match=cause):
                job.tell(teller, seed=1, **wrong)
    assert [json.loads(line)["id"] for line in output.read_text().splitlines()] == ["a", "c", "b"]
    with pytest.raises(ValueError, match="`with` block"):
        job.tell(teller, seed=1)
