"""The script that decides between writers."""

import json
import re
from pathlib import Path

import pytest

SCENES = {"a": ["a cat", "a dog"], "b": ["a bus", "a pier"]}
OLD = {"a": ["A good cat.", "A false dog."], "b": ["A false bus.", "An odd pier."]}
NEW = {"a": OLD["a"], "b": ["A good bus.", "A good pier."]}


@pytest.fixture
def ratings(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples/benchmarks")
    monkeypatch.chdir(tmp_path)
    for name, key, rows in (("albums", "scenes", SCENES), ("old", "sentences", OLD), ("new", "sentences", NEW)):
        Path(f"{name}.jsonl").write_text("\n".join(json.dumps({"id": id, key: row}) for id, row in rows.items()))

    def run(arguments):
        from ratings import main

        monkeypatch.setattr("sys.argv", ["ratings.py", *arguments.split(), "--key", "key.json"])
        main()
        return capsys.readouterr().out

    return run


def rate(folder):
    """As a rater would, from the sheet alone. Each sentence's second word is its mark."""
    rows = ["album,letter,marks,setting"]
    for album in Path(folder, "stories.txt").read_text().split("== ")[1:]:
        for story in album.split("-- ")[1:]:
            rows.append(f"{album[0]},{story[0]},{' '.join(re.findall('An? ([a-z]+)', story))},0")
    Path(folder, "rater-1.csv").write_text("\n".join(rows))


def test_marks_are_kept_for_an_unchanged_story_and_differences_are_paired(ratings):
    assert "2 stories" in ratings("pack old.jsonl --albums albums.jsonl --folder first")
    rate("first")
    assert "1 stories" in ratings("pack new.jsonl --albums albums.jsonl --folder second")
    rate("second")
    table = ratings("tally --against old")
    assert "| old | 2 | 25.0 ± 25.0 | 50.0 ± 0.0 |" in table
    assert "| new | 2 | 75.0 (+50.0 ± 50.0) | 25.0 (-25.0 ± 25.0) |" in table


def test_a_panel_that_is_packed_in_parts_keeps_a_persons_story_for_each(ratings):
    rows = ({"id": id, "scenes": SCENES[id], "sequence_references": [NEW[id]]} for id in SCENES)
    Path("albums.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for part in (0, 1):
        ratings(f"pack old.jsonl --albums albums.jsonl --only {part} {part + 1} --folder part-{part}")
        rate(f"part-{part}")
    assert "| a person | 2 | 75.0 ± 25.0 |" in ratings("tally")


def test_a_sheet_with_a_mark_missing_is_refused_by_its_line(ratings):
    ratings("pack old.jsonl --albums albums.jsonl --folder first")
    Path("first/rater-1.csv").write_text("album,letter,marks,setting\na,A,good,0")
    with pytest.raises(SystemExit, match="line 2: marks are 2 of"):
        ratings("tally")
