import json
import re
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

from hf_visual_logits.report.judging import QUESTIONS
from hf_visual_logits.report.tally import tally, wilson_interval

FORMATS = Path(__file__).parents[1] / "formats"
RELEASED = FORMATS / "answers_1.json"  # ours.jsonl wins on relevance, loses on expressiveness, and ties on the rest


@pytest.fixture
def judge(command, albums_file, tmp_path):
    """Writes a page for two files, given with their story, and the answers of a judge who prefers "Good."."""

    def answers(name, stories, seed=0):
        for file, story in stories.items():
            (tmp_path / file).write_text("\n".join(json.dumps({"id": id, "story": story}) for id in "abc"))
        files = [tmp_path / file for file in stories]
        command("compare", "--albums", albums_file, *files, "--seed", seed, "--html", tmp_path / "page.html")
        page = (tmp_path / "page.html").read_text("utf-8")
        firsts = re.findall(r'Story 1</h2><p dir="auto">([^<]*)', page)
        given = {at: dict.fromkeys(QUESTIONS, "1" if first == "Good." else "2") for at, first in enumerate(firsts)}
        study = json.loads(re.search("const study = (.*);", page)[1])
        (tmp_path / name).write_text(json.dumps({**study, "judge": name, "answers": given}))
        return tmp_path / name

    return answers


def changed(path, copy, sources=None, **changes):
    saved = json.loads(path.read_text()) | {"judge": copy.name} | changes
    if sources:
        saved["key"] = b64encode(
            json.dumps(json.loads(b64decode(saved["key"])) | {"sources": sources}).encode()
        ).decode()
    copy.write_text(json.dumps(saved))
    return copy


def test_one_study_is_pooled_whatever_its_files_names_order_and_seed(judge, command):
    first = judge("a", {"ours.jsonl": "Good.", "theirs.jsonl": "Bad."})
    second = judge("b", {"ours.jsonl": "Bad.", "renamed.jsonl": "Good."}, seed=1)
    table = command("compare", "--tally", first, second)[1]
    assert "judges: 2\n" in table
    assert " ".join(table.split("\n")[3].split()) == "relevance 6 = 100.0 (44, 100) 0 = 0.0 (0, 56) 0 = 0.0 (0, 56) 6 3"


def test_other_stories_under_the_same_names_are_another_study(judge):
    files = [judge(name, {"ours.jsonl": "Good.", "theirs.jsonl": story}) for name, story in ("aX", "bY")]
    with pytest.raises(ValueError, match="judges other stories"):
        tally(files)


def test_answers_saved_in_format_1_still_tally():
    result = tally([RELEASED])
    shares = {name: [row["win"], row["tie"], row["loss"]] for name, row in result["questions"].items()}
    assert shares == {"relevance": [100, 0, 0], "expressiveness": [0, 0, 100], "concreteness": [0, 100, 0]}
    assert (result["first"], result["judges"], result["notes"]) == ("ours.jsonl", 1, [])


def test_answers_saved_in_format_2_tally():
    assert tally([FORMATS / "answers_2.json"])["questions"]["relevance"]["counts"] == {"win": 3, "tie": 0, "loss": 0}


def test_format_1_is_pooled_by_file_names_with_a_note(judge, tmp_path):
    by_another_path = changed(RELEASED, tmp_path / "b", ["../ours.jsonl", "./theirs.jsonl"], study="other")
    result = tally([RELEASED, by_another_path, judge("c", {"theirs.jsonl": "Good.", "ours.jsonl": "Bad."})])
    assert result["questions"]["relevance"]["counts"] == {"win": 6, "tie": 0, "loss": 3}
    assert "only file names were compared" in result["notes"][0]


@pytest.mark.parametrize("sources", [None, ["ours.jsonl", "third.jsonl"]])
def test_another_study_in_format_1_is_refused(tmp_path, sources):
    with pytest.raises(ValueError, match="judges other stories"):
        tally([RELEASED, changed(RELEASED, tmp_path / "b", sources, study="other")])


def test_an_empty_set_is_named_and_is_no_judge(tmp_path):
    result = tally([empty := changed(RELEASED, tmp_path / "empty.json", answers={}), RELEASED])
    assert (result["judges"], result["notes"]) == (1, [f"{empty} holds no answers, and is left out"])


def test_a_repeated_judge_and_a_file_of_another_kind_are_refused(command, albums_file):
    assert "one judge's" in command("compare", "--tally", RELEASED, RELEASED)[2]
    assert "not the answers" in command("compare", "--tally", albums_file)[2]


def test_wilsons_interval_for_5_in_10():
    assert wilson_interval(0.5, 10) == pytest.approx([23.66, 76.34], abs=0.01)
