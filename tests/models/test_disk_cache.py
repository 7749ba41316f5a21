"""Rounded layers are kept between starts, and nothing that happens to their files changes what is loaded."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from hf_visual_logits.models.disk_cache import MODELS_KEPT, LayerCache

SIZE = 50_000


def start(model="model", made_from=b"1", layers=3):
    """The layers that had to be made. All must come out right."""
    kept, made = LayerCache(model, layers * SIZE), []
    for layer in range(layers):
        right = np.random.default_rng([layer, *made_from]).integers(-127, 127, SIZE, np.int8)
        found = kept.get(layer, made_from, lambda layer=layer, right=right: made.append(layer) or right)
        assert np.array_equal(found, right)
    return made


def test_a_second_start_makes_nothing_and_another_version_takes_the_firsts_place(cache):
    assert [start(), start(), start(made_from=b"2"), start(made_from=b"2")] == [[0, 1, 2], [], [0, 1, 2], []]
    assert len(list(cache.glob("*/*"))) == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:5],
        lambda content: content[: SIZE // 2],
        lambda content: content + b"\0",
        lambda content: content[:99] + bytes([content[99] ^ 1]) + content[100:],
    ],
    ids=["empty", "begun", "half written", "longer", "one bit"],
)
def test_a_damaged_layer_alone_is_made_again(cache, damage):
    start()
    (file,) = cache.glob("*/1.bin")
    file.write_bytes(damage(file.read_bytes()))
    assert [start(), start()] == [[1], []]


def test_starts_at_once_each_get_their_own_version(cache):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda turn: start(made_from=bytes([turn % 2]), layers=8), range(16)))
    start(layers=8)
    assert start(layers=8) == []


def test_the_model_that_was_used_longest_ago_makes_room(cache):
    for model in range(MODELS_KEPT):
        before = {*cache.glob("*")}
        start(str(model))
        os.utime(*{*cache.glob("*")} - before, (model, model))
    start("0")
    start("new")
    assert len(list(cache.iterdir())) == MODELS_KEPT
    assert [start(model) for model in ("0", "2", "new", "1")] == [[], [], [], [0, 1, 2]]


def test_a_cache_that_cannot_be_written_costs_one_warning(cache, caplog):
    cache.parent.write_text("Permissions would not stop root.")
    assert start() == [0, 1, 2] and caplog.text.count("could not be cached") == 1


def test_a_disk_that_fills_up_gets_its_room_back(cache, monkeypatch, caplog):
    def full_at_the_second(path, *mode, usual=Path.open):
        if path.name == "1.bin":
            raise OSError(errno.ENOSPC, "No space left on device")
        return usual(path, *mode)

    monkeypatch.setattr(Path, "open", full_at_the_second)
    assert start() == [0, 1, 2] and not any(cache.iterdir()) and "No space left" in caplog.text


def test_weights_that_would_take_most_of_the_free_space_are_not_written(cache, monkeypatch, caplog):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5 * SIZE))
    assert start() == [0, 1, 2] and not any(cache.iterdir()) and "most of the free space" in caplog.text
