import csv
import json

import pytest
from datasets import Dataset

from hf_visual_logits.formats.corpora import corpus_files, read_corpus

STORIES = [["We left, at last.", "It rained."], ["I woke up.", "Zoë called!"]]
FILES = {
    "a.jsonl": '{"sentences": ["We left, at last.", "It rained."]}\n{"Text": "I woke up. Zoë called!"}\n',
    "a.json": '[{"story": "We left, at last. It rained."},\n {"story": "I woke up. Zoë called!"}]',
    "a.csv": 'id,story\n1,"We left, at last. It rained."\n2,I woke up. Zoë called!\n',
    "semicolons.csv": "ID;Story\n1;We left, at last. It rained.\n;\n2;I woke up. Zoë called!\n",
    "roc.csv": 'storytitle,sentence1,sentence2\nRain,"We left, at last.",It rained.\nCall,I woke up.,Zoë called!\n',
    "roc.tsv": "We left, at last.\tIt rained.\nI woke up.\tZoë called!\n",
    "quoted.tsv": '"We left, at last."\t"It rained."\n"I woke up."\t"Zoë called!"\n',
    "semicolons.tsv": "We left, at last.;It rained.\nI woke up.;Zoë called!\n",
    "no_header.csv": '"We left, at last.",It rained.\nI woke up.,Zoë called!\n',
    "lines.txt": "We left, at last. It rained.\nI woke up. Zoë called!\n",
    "wrapped.txt": "We left, at\nlast. It rained.\n\nI woke up.\nZoë called!\n",
    "a.wp_target": "We left , at last . <newline> <newline> It rained .\nI woke up . Zoë called !\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("windows", [False, True])
def test_each_shape_gives_the_same_stories(tmp_path, name, windows):
    text = "\ufeff" + FILES[name].replace("\n", "\r\n") + "\r\n\r\n" if windows else FILES[name]
    (tmp_path / name).write_bytes(text.encode())
    assert read_corpus(str(tmp_path / name)) == STORIES


def test_plain_text_that_reads_two_ways_needs_the_flag(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("We left. It rained.\nWe swam. It was cold.\n\nTom baked. It burned.\nHe hid it. Nobody knew.\n")
    with pytest.raises(ValueError, match="4 stories, one a line, or 2 between blank lines; pass --story-per"):
        read_corpus(str(path))
    assert list(map(len, read_corpus(str(path), story_per="block"))) == [4, 4]
    assert list(map(len, read_corpus(str(path), story_per="line"))) == [2, 2, 2, 2]


def test_a_very_long_cell_is_read_whole(tmp_path):
    sentence, limit = "It rained " + "on and " * 200 + "on.", csv.field_size_limit()
    (tmp_path / "a.csv").write_text(f'id,story\n1,"{" ".join([sentence] * 100)}"\n')
    assert read_corpus(str(tmp_path / "a.csv")) == [[sentence] * 100]
    assert csv.field_size_limit() == limit < 100 * len(sentence)


def test_each_coco_caption_is_a_story(tmp_path):
    notes = [{"image_id": 9, "id": 1, "caption": "a dog on a beach .\n"}, {"image_id": 9, "caption": "A wet dog "}]
    (tmp_path / "a.json").write_text(json.dumps({"images": [{"id": 9, "file_name": "9.jpg"}], "annotations": notes}))
    assert read_corpus(str(tmp_path / "a.json")) == [["A dog on a beach."], ["A wet dog."]]


def test_a_folder_stands_for_its_json_lines_files(tmp_path):
    with pytest.raises(ValueError, match=r"no \.jsonl files"):
        corpus_files(str(tmp_path))
    for name in ("b.jsonl", "a.JSONL.gz", "._b.jsonl", "README.md"):
        (tmp_path / name).touch()
    assert corpus_files(str(tmp_path)) == [str(tmp_path / "a.JSONL.gz"), str(tmp_path / "b.jsonl")]


def test_a_data_set_with_a_named_column(tmp_path):
    Dataset.from_dict({"prompt": ["a", "b"], "body": [" ".join(s) for s in STORIES]}).to_parquet(tmp_path / "a.parquet")
    assert read_corpus(str(tmp_path / "a.parquet"), "Body") == STORIES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "Hi."}\n{"text": \n', "a.jsonl, line 2: not valid JSON"),
        ("a.jsonl", b'{"text": "Hi."}\n\n{"text": 3}\n', "a.jsonl, line 3: 'text' must be text"),
        ("a.csv", b"id,body\n1,Hi.\n", "a.csv, line 1: no story column"),
        ("a.csv", b"id,story\n1,Hi, you.\n", "a.csv, line 2: 3 fields"),
        ("a.txt", "Hi.\nZoë.".encode("cp1252"), "a.txt, line 2: not UTF-8"),
        ("a.txt", b"\n", "no stories"),
        pytest.param(
            "a.txt", b"A dog.\n" * 300 + b"\n" + b"A cat.\n" * 300, "600 stories, one a line, or 2 between", id="stray"
        ),
        ("instances.json", b'{"annotations": [{"image_id": 1}]}', 'instances.json, annotation 1: no "caption"'),
    ],
)
def test_what_cannot_be_read_is_named_with_line_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_corpus(str(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("stories/rocstories.tsv", 19632),
        ("stories/writingprompts_100.csv", 100),
        ("formats/rocstories_2rows_reassembled.csv", 2),
        ("formats/test.story-in-sequence.reassembled.json.gz", 5005),
    ],
)
def test_real_corpora(shared, name, count):
    assert len(read_corpus(str(shared / name))) == count


def test_titles_above_a_tables_header_are_passed_over(tmp_path):
    (tmp_path / "a.csv").write_text("sep=;\nOur stories;\n\nid;story\n1;We sailed, far. We swam.\n")
    assert read_corpus(str(tmp_path / "a.csv")) == [["We sailed, far.", "We swam."]]
