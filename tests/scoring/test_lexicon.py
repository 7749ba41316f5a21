from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
import torch

from hf_visual_logits.scoring.lexicon import Lexicon, choose_cues, load_lexicon
from hf_visual_logits.scoring.selection import choose_varied
from hf_visual_logits.scoring.stored_embeddings import stored_embeddings
from hf_visual_logits.scoring.word_list import word_list
from tests import tiny


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_VISUAL_LOGITS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_it_is_built_once_with_a_progress_bar_and_keyed_by_scorer_and_list(scorer, cache, capsys):
    built = load_lexicon(scorer, tiny.WORDS)
    assert "Embedding phrases" in capsys.readouterr().err
    later = tiny.ColourScorer()
    assert torch.equal(load_lexicon(later, tiny.WORDS).embeddings, built.embeddings)
    assert len(later.texts) == 1 and capsys.readouterr().err == ""

    load_lexicon(later, tiny.WORDS[1:])
    (other := tiny.ColourScorer()).name = "other"
    load_lexicon(other, tiny.WORDS)
    assert len(list(cache.iterdir())) == 3


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:-4] + b"\1\2\3\4", lambda data: b""])
def test_a_damaged_cache_is_rebuilt(scorer, cache, damage):
    whole = stored_embeddings(scorer, tiny.WORDS)
    (file,) = cache.iterdir()
    content = file.read_bytes()
    file.write_bytes(damage(content))
    assert torch.equal(stored_embeddings(scorer, tiny.WORDS), whole)
    assert file.read_bytes() == content


def test_a_cache_folder_that_cannot_be_written_is_no_obstacle(scorer, cache, caplog):
    cache.touch()  # A file in the folder's place stops root too.
    assert len(stored_embeddings(scorer, tiny.WORDS)) == len(tiny.WORDS)
    assert "could not be cached" in caplog.text


@pytest.mark.slow
def test_two_processes_build_it_at_once(scorer, cache):
    texts = [word for word, _ in word_list()]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        first, second = pool.map(stored_embeddings, [scorer] * 2, [texts] * 2)
    assert torch.equal(first, second) and torch.equal(first, stored_embeddings(scorer, texts))
    assert len(scorer.texts) == len(list(cache.iterdir())) == 1


def test_a_users_word_list_as_people_save_it(tmp_path):
    (tmp_path / "w.csv").write_bytes(
        "\ufeffMy words\r\nWord;Count\r\nIce cream;12\r\n\r\n# Norway\r\nfjord\r\n".encode()
    )
    assert word_list(tmp_path / "w.csv") == (("ice cream", 12), ("fjord", 1))


def test_the_packaged_list_makes_no_guesses_about_people():
    words = dict(word_list())
    assert {"beach", "tires", "cake"} <= set(words)
    assert not {"homeless", "drunk", "fat", "asian", "poor", "the"} & set(words)


def first_cues(counts, logits):
    lexicon = Lexicon(tuple((f"w{index}", count) for index, count in enumerate(counts)), torch.eye(len(counts)))
    return [words[0] for words in choose_cues(lexicon, logits, lexicon.allowed([]))]


def test_a_common_word_is_preferred_as_a_cue_but_the_commonest_earn_no_more():
    logits = torch.zeros(1, 41)
    logits[0, 40] = 1
    assert first_cues([10**6, 100, 100, *[1] * 38], logits) == ["w0"]
    assert first_cues([10**6, *[100] * 40], logits) == ["w40"]


def test_a_cue_is_left_to_the_photo_that_it_clearly_suits_best():
    logits = torch.zeros(2, 8)
    logits[0, :2] = torch.tensor([3.0, 2.0])
    logits[1, 0] = 4
    assert first_cues([1] * 8, logits)[0] == "w0"
    logits[1, 0] = 9
    assert first_cues([1] * 8, logits) == ["w1", "w0"]


def test_varied_photos_are_picked_in_order_and_near_duplicates_skipped():
    torch.manual_seed(0)
    scenes = torch.tensor([0] * 280 + [1, 2, 2, 3] + [4] * 16)
    embeddings = torch.nn.functional.normalize(torch.eye(8)[scenes] + 0.03 * torch.randn(300, 8), dim=-1)
    assert scenes[choose_varied(embeddings, 8)].tolist() == [0, 1, 2, 3, 4]
    assert len(set(scenes[choose_varied(embeddings, 3)].tolist())) == 3
