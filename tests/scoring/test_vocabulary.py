import pytest

from hf_visual_logits.scoring.vocabulary import Phrase, read_vocabulary


@pytest.mark.parametrize(
    "text",
    [
        "[things]\n- a boat\n  - a kayak\nplaces:\n- at the lake\n[occasions]\na funeral !\n",
        "## Things\n# places\n1. a boat,\n   • a kayak;\n---\n**Places**\n+ at the lake\nOccasions\n- ! a funeral",
    ],
)
def test_a_vocabulary_as_people_type_it(tmp_path, text):
    (tmp_path / "mine.txt").write_text(text, "utf-8")
    assert read_vocabulary([tmp_path / "mine.txt"]) == (
        boat := Phrase("things", "a boat"),
        Phrase("things", "a kayak", boat),
        Phrase("places", "at the lake"),
        Phrase("occasions", "a funeral", grave=True),
    )


@pytest.mark.parametrize("line", ["animals:", "places: at the lake", "[places] at the lake", "a funeral!", "* a kayak"])
def test_a_line_that_reads_two_ways_is_named(tmp_path, line):
    (tmp_path / "mine.txt").write_text(f"[things]\na boat\n{line}\n")
    with pytest.raises(ValueError, match="line 3: "):
        read_vocabulary([tmp_path / "mine.txt"])
