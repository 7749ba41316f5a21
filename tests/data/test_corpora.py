import pytest
from datasets import Dataset

from hf_visual_logits.data.corpora import read_corpus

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
