"""What a run learns from: stories of text alone, albums with their photos, or scenes."""

import math
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from ..formats.albums import AlbumRow, is_albums_file, read_albums, with_whole_photos
from ..formats.corpora import corpus_files, read_corpus
from ..formats.scene_corpus import CorrectedStory, SceneCaption, SceneStory, is_scene_corpus, read_scene_corpus
from ..text.sentences import count_words
from .data_sets import album_sets, scene_sets, story_sets
from .recipe import Recipe

Material = list[Any]  # All lists of sentences, all albums, or all scene stories and captions.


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
