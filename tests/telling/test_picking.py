from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter
from torch.nn.functional import normalize
from torch.overrides import TorchFunctionMode

from hf_visual_logits.photos.sharpness import sharpness
from hf_visual_logits.scoring.selection import choose_varied
from hf_visual_logits.telling.picking import pick_photos

PEOPLE = 128  # Subjects from this number up are people.


class SubjectScorer:
    """A photo's subject is the number in its corner, and no two subjects are alike."""

    name = "subjects"
    logit_scale = 100.0

    def embed_images(self, images):
        return torch.eye(256)[[image.getpixel((0, 0))[0] for image in images]]

    def embed_texts(self, texts):
        is_people = torch.arange(256) >= PEOPLE
        return torch.stack([is_people == any(w in text for w in ("person", "child", "people")) for text in texts])


def pattern(blur=0):
    squares = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)
    return Image.fromarray(squares).resize((96, 96), Image.Resampling.NEAREST).filter(ImageFilter.GaussianBlur(blur))


@pytest.fixture
def add(tmp_path):
    def photo(name, subject, blur=0):
        (image := pattern(blur)).putpixel((0, 0), subject)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        image.save(tmp_path / f"{name}.png")

    return photo


def test_a_soft_background_is_no_blur():
    (portrait := pattern(4)).paste(pattern().crop((32, 32, 64, 64)), (32, 32))
    assert min(sharpness(pattern()), sharpness(portrait)) > 0.9 and sharpness(pattern(3)) < 0.1


def test_a_portrait_is_kept_and_a_blurred_photo_is_not(tmp_path, add):
    add("a car", 1, blur=3)
    add("a lake", 2)
    add("a tree", 3)
    add("the child, shaken", PEOPLE, blur=2)
    add("the child, sharp", PEOPLE)
    assert pick_photos(tmp_path, SubjectScorer(), 1).names == ("the child, sharp.png",)
    assert pick_photos(tmp_path, SubjectScorer(), 3).names == ("a lake.png", "a tree.png", "the child, sharp.png")


def test_the_picks_are_spread_over_the_chapters(tmp_path, add):
    for number in range(12):
        add(f"day1/{number}", PEOPLE + number)
    for number in range(4):
        add(f"day{2 + number % 2}/{number}", number)
    (tmp_path / "day2/broken.jpg").write_text("<html>")
    progress = []
    picks = pick_photos(tmp_path, SubjectScorer(), 4, on_progress=lambda *counts: progress.append(counts))
    assert picks.chapters == ("day1", "day1", "day2", "day3") and picks.notes == (None,) * 4
    assert picks.photos == tuple(tmp_path / name for name in picks.names)
    assert (picks.out_of, list(picks.broken), progress[-1]) == (16, [tmp_path / "day2/broken.jpg"], (17, 17))


def test_a_few_photos_need_no_scorer(tmp_path, add):
    add("a", 1)
    add("b", 1)
    picks = pick_photos([tmp_path / "b.png", tmp_path / "gone.png", tmp_path / "a.png"], None, 8)
    assert (picks.names, picks.chapters) == (("b.png", "a.png"), ())
    assert "No such file" in picks.broken[tmp_path / "gone.png"]
    with pytest.raises(ValueError, match="needs a scorer"):
        pick_photos(tmp_path, None, 1)


def test_more_chapters_than_picks_are_covered_from_first_to_last():
    chapters = [f"day {number // 2}" for number in range(60)]
    assert [index // 20 for index in choose_varied(torch.eye(60), 3, chapters=chapters)] == [0, 1, 2]
    assert Counter(chapters[index] for index in choose_varied(torch.eye(6), 6, chapters=chapters[:6])) == {
        f"day {number}": 2 for number in range(3)
    }


def test_memory_grows_in_line_with_the_number_of_photos():
    class Largest(TorchFunctionMode):
        numbers = 0

        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            self.numbers = max(self.numbers, result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    embeddings = normalize(torch.randn(20_000, 16, generator=torch.Generator().manual_seed(0)), dim=-1)
    with Largest() as largest:
        assert len(set(choose_varied(embeddings, 8))) == 8
    assert 4 * largest.numbers < 100e6  # All pairs would take 1.6 GB.
