import json
import shutil

import pytest
from pycocoevalcap.bleu.bleu import Bleu

from hf_visual_logits import evaluate
from hf_visual_logits.evaluation import overlap, wording
from hf_visual_logits.evaluation.overlap import Meteor
from tests import tiny

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
TRUE = {"a": "We saw a cherry. We saw a grass.", "b": "We saw a ocean. We saw a lemon. We saw a cherry."}
TRUE["c"] = "We saw a lemon. We saw a grass."


@pytest.fixture
def stories_file(tmp_path):
    def write(stories, name="stories.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps({"id": id, "story": s}) + "\n" for id, s in stories.items()))
        return tmp_path / name

    return write


def test_bleu_from_summed_counts_equals_pycocoevalcaps():
    stories, references = [s.lower()[:50] for s in tiny.STORIES[:9]], [[s.lower()] for s in tiny.STORIES[3:12]]
    theirs, _ = Bleu().compute_score(dict(enumerate(references)), {i: [s] for i, s in enumerate(stories)}, verbose=0)
    assert [m.value / 100 for m in overlap.bleu(stories, references).values()] == pytest.approx(theirs)


def test_distinct_and_repeat_by_arithmetic():
    assert [m.value for m in wording.distinct(["We ran.", "We sat."]).values()] == pytest.approx([400 / 6, 400 / 6])
    assert wording.repeat(["We ran. We ran.", "Hi."])["repeat"].value == pytest.approx((2 / 5 + 0) / 2)


def test_bleu_clips_repeats_and_takes_the_nearest_of_several_references():
    stories = ["we we we saw the sea", "a dog ran off with the ball ."]
    references = [
        ["we saw the sea .", "we we swam in the sea ."],
        ["a dog ran off .", "it ran off with a red ball ."],
    ]
    theirs, _ = Bleu().compute_score(dict(enumerate(references)), {i: [s] for i, s in enumerate(stories)}, verbose=0)
    assert [m.value / 100 for m in overlap.bleu(stories, references).values()] == pytest.approx(theirs)


@pytest.mark.parametrize(("albums", "p"), [("a", "p=1.000"), ("abc", "p=0.250")])
def test_a_few_albums_get_an_exact_p_value_and_no_interval(albums, p, albums_file, stories_file, command):
    good = stories_file({id: TRUE[id] for id in albums})
    bad = stories_file(dict.fromkeys(albums, "We left."), "bad.jsonl")
    status, table, notes = command("evaluate", good, bad, "--albums", albums_file, "--metrics", "bleu,rouge_l")
    assert status == 0 and table.count(p) == 5
    assert "(" not in table and "brackets" not in table and "need at least 10 albums" in notes


def test_prose_is_put_into_vist_form(albums_file, stories_file):
    (result,) = evaluate(stories_file(TRUE), albums=albums_file, metrics="bleu,rouge_l")
    assert (result["bleu4"], result["rouge_l"]) == pytest.approx((100, 100))
    assert not result["comparable"] and "not comparable" in result["notes"][0]


def test_photo_metrics_show_the_order_and_need_no_references(albums_file, stories_file, scorer):
    albums_file.write_text(albums_file.read_text().replace("references", "ignored"))
    backwards = {id: ". ".join(story[:-1].split(". ")[::-1]) + "." for id, story in TRUE.items()}
    files = [stories_file(TRUE), stories_file(backwards, "backwards.jsonl")]
    right, wrong = evaluate(files, albums=albums_file, metrics=["photos"], scorer=scorer)
    assert right["photo_order"] == 1 and wrong["photo_order"] < 0.3
    assert wrong["versus_first"]["photo_score"]["difference"] < -10
    assert "flatter" in right["notes"][-1]
    with pytest.raises(ValueError, match="cider needs references"):
        evaluate(files, albums=albums_file, metrics="cider")


def test_missing_and_extra_ids_are_reported_and_all_files_get_the_same_albums(albums_file, stories_file):
    other = stories_file({"a": TRUE["a"], "b": "", "z": "Hi."}, "other.jsonl")
    whole, partial = evaluate([stories_file(TRUE), other], albums=albums_file, metrics="rouge_l")
    assert (whole["albums"], partial["missing"], partial["extra"]) == (2, ["c"], ["z"])
    assert partial["rouge_l"] == pytest.approx(50)
    assert all(any(word in note for note in whole["notes"]) for word in ("1 missing: c", "1 extra", "1 empty: b"))


def test_without_java_meteor_alone_is_skipped(albums_file, stories_file, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (result,) = evaluate(stories_file(TRUE), albums=albums_file, metrics="meteor,cider")
    assert "cider" in result and "meteor" not in result
    assert "needs Java" in result["notes"][0]


@needs_java
@pytest.mark.slow
def test_odd_stories_shift_nothing_and_a_dead_meteor_is_an_error():
    odd = ["We ran.\r\nWe ||| sat.\u2028Zoë left.", "", "It rained."]
    references = [["we ran . we sat . zoë left ."], ["hi .", "hi ."], ["it rained ."]]
    with Meteor() as meteor:
        assert meteor.of_each(list(map(overlap.scored_form, odd)), references).tolist() == pytest.approx([100, 0, 100])
        right, wrong = (meteor.measure([s] * 3, [["it rained ."]] * 3)["meteor"] for s in ("it rained .", "it was"))
        assert right.versus(wrong)["p"] == 2 / 2**3
        meteor._java.kill()
        with pytest.raises(OSError, match="METEOR process stopped"):
            meteor.measure(["hi"], [["hi"]])


@needs_java
@pytest.mark.slow
def test_arels_released_scores_are_reproduced(shared):
    folders = sorted((shared / "published" / "arel").iterdir())
    files = [folder / "prediction_test.json" for folder in folders]
    references = shared / "published" / "vist_test_references.json"
    results = evaluate(files, references=references, metrics="bleu,meteor,rouge_l,cider")
    assert len(results) == 3
    for folder, result in zip(folders, results, strict=True):
        assert result["comparable"]
        for name, released in json.loads((folder / "test_scores.json").read_text()).items():
            key = name.lower().replace("bleu_", "bleu")
            assert result[key] == pytest.approx(100 * released, abs=0.6 if key == "rouge_l" else 0.05)


@pytest.mark.slow
def test_match_and_perplexity_with_their_real_models(tmp_path, stories_file):
    references = {"1": ["we swam at the beach ."], "2": ["the bride cut the cake ."], "3": ["it snowed on the peak ."]}
    (tmp_path / "references.json").write_text(json.dumps(references))
    told = {"1": "We spent the day by the sea.", "2": "It was a lovely wedding.", "3": "We went skiing in winter."}
    blind = dict.fromkeys(told, "The of a were to the be it.")
    files = [stories_file(told), stories_file(blind, "blind.jsonl")]
    good, bad = evaluate(files, references=tmp_path / "references.json", metrics="match,perplexity")
    assert (good["match"], bad["match"]) == pytest.approx((1, 1 / 3))
    assert 1 < good["perplexity"] < bad["perplexity"] / 2
