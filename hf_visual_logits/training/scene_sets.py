"""From a corpus of scenes to training and validation sets of lessons."""

from collections.abc import Sequence
from dataclasses import asdict
from random import Random

from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from ..data.prefixes import shared_length
from ..data.scene_corpus import SceneCaption, SceneStory
from .lessons import Lesson, main_lesson, varied_lessons


def scene_sets(
    entries: Sequence[SceneStory | SceneCaption],
    tokenizer: PreTrainedTokenizerBase,
    *,
    validation_size: int,
    batch_size: int,
    seed: int,
) -> tuple[Dataset, Dataset]:
    """Whole albums are held out, a tenth at most. The training set is in batches already, to be read in order."""
    random = Random(seed)
    distinct = list(dict.fromkeys(entries))
    if len(distinct) < 2:
        raise ValueError("training needs at least two different stories, since one is kept for validation")
    random.shuffle(distinct)
    albums = [entry for entry in distinct if isinstance(entry, SceneStory)]
    held_out = (albums if len(albums) > 1 else distinct)[: min(validation_size, max(1, len(albums) // 10))]
    lessons = [lesson for entry in distinct if entry not in held_out for lesson in varied_lessons(entry, random)]
    training = _in_mixed_batches(_by_length(lessons, tokenizer), batch_size, random)
    validation = _by_length([main_lesson(entry) for entry in held_out], tokenizer)
    return Dataset.from_list(list(map(asdict, training))), Dataset.from_list(list(map(asdict, validation)))


def _by_length(lessons: list[Lesson], tokenizer: PreTrainedTokenizerBase) -> list[Lesson]:
    def length(lesson: Lesson) -> int:
        pairs = lesson.encode_pairs(tokenizer)
        return len(lesson.encode(tokenizer)[0]) + sum(len(pair[1]) - shared_length(*pair) for pair in pairs)

    return sorted(lessons, key=length)


def _in_mixed_batches(by_length: list[Lesson], size: int, random: Random) -> list[Lesson]:
    """Trainer's own grouping runs from long to short for 50 steps, so a short run could end on titles alone."""
    spare = len(by_length) % size  # These go last, where they shift no other batch.
    batches = [by_length[at : at + size] for at in range(spare, len(by_length), size)]
    random.shuffle(batches)
    return [lesson for batch in [*batches, by_length[:spare]] for lesson in batch]
