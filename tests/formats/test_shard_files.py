from collections import Counter
from pathlib import Path

import pytest

from hf_visual_logits.formats.shards import Shard, own_file, systems_in


def test_an_albums_shard_is_its_ids_sha256_modulo_the_count():
    known = {"a": 4, "b": 2, "c": 3, "d": 1, "7": 2, "Łódź": 1}  # from the last digit that sha256sum prints
    assert {id: Shard.of_album(id, 4).number for id in known} == known


def test_ids_that_follow_a_pattern_are_spread_evenly():
    sizes = Counter(Shard.of_album(str(id), 4) for id in range(0, 16000, 4))
    assert len(sizes) == 4 and all(900 < size < 1100 for size in sizes.values())


@pytest.mark.parametrize("text", ["0/4", "5/4", "1/0", "-1/4", "2", "1/2/3", "1.5/4", "/4", ""])
def test_anything_but_one_of_n_is_refused(text):
    with pytest.raises(ValueError, match="such as 1/4"):
        Shard.parse(text)


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        ("a.jsonl", "a.shard-2-of-10.jsonl"),
        ("a.jsonl.GZ", "a.shard-2-of-10.jsonl.GZ"),
        ("run [v1.5].jsonl", "run [v1.5].shard-2-of-10.jsonl"),
        ("a", "a.shard-2-of-10"),
    ],
)
def test_a_shards_file_is_named_after_the_output_and_found_from_it(tmp_path, whole, part):
    shard, whole, part = Shard.parse(" 02 / 10"), tmp_path / whole, tmp_path / part
    assert own_file(whole, shard) == own_file(part, shard) == part
    for name in (part.name, f".{part.name}.lock", f"{part.name}.bak", f"b{part.name}"):
        (tmp_path / name).touch()
    assert systems_in([whole]) == systems_in([part]) == [(whole, (part,))]


def test_other_files_and_other_folders_shards_stay_apart():
    names = ["x/a.shard-1-of-2.jsonl", "y/a.shard-2-of-2.jsonl", "a.jsonl", "a.jsonl"]
    assert [source.files for source in systems_in(map(Path, names))] == [(Path(name),) for name in names]
