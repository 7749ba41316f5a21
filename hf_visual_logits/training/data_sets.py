"""What a run learns from (stories, albums or scenes), and the training and validation sets made of it."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

from transformers import PreTrainedTokenizerBase

from ..extras import from_extra
from ..formats.albums import AlbumRow, is_albums_file, read_albums, with_whole_photos
from ..formats.corpora import corpus_files, read_corpus, sentences_of
from ..formats.scene_corpus import CorrectedStory, SceneCaption, SceneStory, is_scene_corpus, read_scene_corpus
from ..prompts.scene_writer import Lesson, main_lesson, varied_lessons
from ..scoring.lexicon import CUES_PER_PHOTO
from ..text.prefixes import shared_length
from ..text.sentences import count_words
from ..text.written_forms import is_vist_form, join_marks, restore_case
from .recipe import Recipe

with from_extra("train", "the train command"):
    from datasets import Dataset

Material = list[Any]  # All lists of sentences, all albums, or all scene stories and captions.
Story = list[str]

_MOST_SENTENCES = 12
_MOST_WORDS = 200
_SHORTENED, _JOINED = 0.12, 0.06


def read_material(corpora: list[str], recipe: Recipe, story_per: str | None) -> Material:
    sources = [file for corpus in corpora for file in corpus_files(corpus)]
    paths = list(map(Path, sources))
    if not recipe.column and any(scenes := list(map(is_scene_corpus, paths))):
        if recipe.objective != "contrastive" or recipe.words:
            raise ValueError(
                "a corpus of scenes is for the objective contrastive, without --words; "
                "to train on its stories alone, name their --column"
            )
        if not all(scenes):
            raise ValueError(f"{sources[scenes.index(False)]} has no scenes, so it cannot join a corpus that has")
        return [entry for path in paths for entry in read_scene_corpus(path)]

    if any(albums := list(map(is_albums_file, paths))):
        if not all(albums) or recipe.objective == "contrastive":
            raise ValueError("an albums file is for the objectives arel, gan, metric and mle, and mixes with no text")
        return [with_whole_photos(album) for path in paths for album in read_albums(path) if album.references]

    stories = [story for source in sources for story in read_corpus(source, recipe.column, story_per)]
    fewest, most = recipe.words or (0, math.inf)
    kept = [story for story in stories if fewest <= count_words(" ".join(story)) <= most]
    if not kept:
        raise ValueError(f"none of the {len(stories)} stories has {fewest} to {most} words")
    return kept


def has_corrections(material: Material) -> bool:
    return any(isinstance(entry, CorrectedStory) for entry in material)


def is_scenes(material: Material) -> bool:
    return all(isinstance(entry, SceneStory | SceneCaption) for entry in material)


def data_sets(material: Material, recipe: Recipe, tokenizer: PreTrainedTokenizerBase) -> tuple[Dataset, Dataset]:
    """The training and validation sets."""
    split = {"validation_size": recipe.validation_size, "seed": recipe.seed}
    if all(isinstance(entry, AlbumRow) for entry in material):
        return album_sets(material, **split)
    if is_scenes(material):
        return scene_sets(material, tokenizer, batch_size=recipe.batch_size, **split)
    return story_sets(material, vary_length=recipe.cues, **split)


def story_sets(
    stories: Sequence[Story], *, validation_size: int, vary_length: bool, seed: int
) -> tuple[Dataset, Dataset]:
    """Training and validation sets. At most a tenth of the stories are held out, and none is in both."""
    random = Random(seed)
    distinct = [list(story) for story in dict.fromkeys(map(tuple, _in_one_form(stories)))]
    if len(distinct) < 2:
        raise ValueError("training needs at least two different stories, since one is kept for validation")
    random.shuffle(distinct)
    held_out = min(validation_size, max(1, len(distinct) // 10))
    validation, training = (
        [piece for story in part for piece in _pieces(story)] for part in (distinct[:held_out], distinct[held_out:])
    )
    if vary_length:
        training = [_varied(story, training, random) for story in training]
    return _dataset(training), _dataset(validation[:validation_size])


def album_sets(albums: Sequence[AlbumRow], *, validation_size: int, seed: int) -> tuple[Dataset, Dataset]:
    """A row for each reference, with its album's photos. Whole albums are held out."""
    if len(albums) < 2:
        raise ValueError("training needs at least two albums with references, since one is kept for validation")
    shuffled = Random(seed).sample(albums, len(albums))
    held_out = max(1, len(albums) // 10)
    training, validation = (
        [
            {"sentences": sentences, "images": list(map(str, album.images)), "references": album.references}
            | {"length": count_words(reference)}
            for album in part
            for reference in album.references
            if (sentences := sentences_of([reference]))
        ]
        for part in (shuffled[held_out:], shuffled[:held_out])
    )
    return Dataset.from_list(training), Dataset.from_list(validation[:validation_size])


def _in_one_form(stories: Sequence[Story]) -> Sequence[Story]:
    """Where some stories are normal prose, those in VIST form become prose too, and keep their placeholders."""
    vist_form = [is_vist_form(" ".join(story)) for story in stories]
    if sum(vist_form) > 0.95 * len(stories):
        return stories
    return [
        [restore_case(join_marks(sentence)) for sentence in story] if convert else story
        for story, convert in zip(stories, vist_form, strict=True)
    ]


def _pieces(story: Story) -> list[Story]:
    """A long story in even runs of sentences, so that all of it is learned and memory stays small."""
    pieces = max(len(story) / _MOST_SENTENCES, count_words(" ".join(story)) / _MOST_WORDS)
    size = math.ceil(len(story) / math.ceil(pieces))
    return [story[at : at + size] for at in range(0, len(story), size)]


def _varied(story: Story, others: list[Story], random: Random) -> Story:
    """Most corpora have five sentences throughout. A model that sees nothing else stops at five."""
    draw = random.random()
    if draw < _SHORTENED and len(story) > 2:
        kept = [0, *sorted(random.sample(range(1, len(story)), random.randrange(len(story) - 1)))]
        return [story[index] for index in kept]
    if draw > 1 - _JOINED:
        middle = [sentence for other in random.choices(others, k=3) for sentence in other[1:-1]]
        return [*story[:-1], *middle[: random.randint(0, _MOST_SENTENCES - len(story))], story[-1]]
    return story


def _dataset(stories: list[Story]) -> Dataset:
    lengths = [count_words(" ".join(story)) + (CUES_PER_PHOTO + 1) * len(story) for story in stories]
    return Dataset.from_dict({"sentences": stories, "length": lengths})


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
