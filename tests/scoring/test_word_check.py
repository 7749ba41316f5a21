import pytest
import torch

from hf_visual_logits import Album, PhotoEmbedding, read_photos
from hf_visual_logits.scoring.transformers_scorer import _regions
from hf_visual_logits.scoring.verdicts import verdict_on
from hf_visual_logits.text.questions import questions_in
from tests import tiny


def best_answer(album, message):
    (question,) = questions_in([message])
    evidence = verdict_on(question, album, range(len(album))).evidence
    return max(evidence, key=evidence.get)


def test_a_photo_shows_its_own_thing_whatever_photos_are_beside_it(scorer):
    album = read_photos(tiny.album(3), scorer=scorer)
    cherry, grass, ocean = album.shows("some grass")
    assert max(cherry, ocean) < 0.3 and grass > 0.7
    assert album[1:2].shows(" Some  GRASS") == pytest.approx([grass])


def test_a_thing_in_one_region_counts(scorer):
    cherry, ocean = scorer.embed_images([tiny.photo("cherry"), tiny.photo("ocean")])
    photos = [PhotoEmbedding(cherry, regions=regions) for regions in (cherry[None], torch.stack([cherry, ocean]))]
    without, with_it = read_photos(photos, scorer=scorer).shows("the ocean")
    assert with_it > 3 * without


def test_regions_are_windows_that_cover_the_grid():
    regions = _regions(torch.arange(14 * 14)[:, None], 14, 14)[..., 0]
    assert regions.shape == (49, 4) and regions[8].tolist() == [30, 31, 44, 45]
    assert _regions(torch.arange(3 * 20)[:, None], 3, 20).unique().tolist() == list(range(60))


def test_it_takes_a_phrase_and_photos(scorer):
    with pytest.raises(ValueError, match="takes a phrase"):
        read_photos(tiny.album(1), scorer=scorer).shows(["a cat"])
    with pytest.raises(ValueError, match="only words"):
        Album.of_scenes(["a cat"]).shows("a cat")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Which photo shows the ocean?", {"3", "third"}),
        ("Is the second photo of a cherry or grass?", {"grass"}),
        ("Is there a cherry in any photo?", {"yes", "true"}),
        ("Is there a cherry in every photo?", {"no", "false"}),
        ("Is the last photo free of grass?", {"yes", "true"}),
    ],
)
def test_the_verdict_on_a_question(scorer, message, expected):
    assert best_answer(read_photos(tiny.album(3), scorer=scorer, lexicon=tiny.WORDS), message) in expected
