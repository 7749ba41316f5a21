"""A training story with what its sentences are about, from its own cues or from its album's photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from random import Random

from torch import Tensor

from ..scoring.lexicon import Lexicon, cue_subjects, photo_cues
from ..scoring.scorer import Scorer, photo_embeddings
from .collator import Row, story_sentences
from .cue_noise import CueNoise


@dataclass(frozen=True)
class Example:
    sentences: Sequence[str]
    cues: list[list[str]]
    subjects: Tensor  # [photos, width]
    references: Sequence[str]


class Examples:
    """Rows with `images` are about those photos. Other rows are about noisy cues drawn from their text."""

    def __init__(self, scorer: Scorer, lexicon: Lexicon) -> None:
        self._scorer, self._lexicon, self._noise = scorer, lexicon, CueNoise(lexicon)
        self._photos = cache(lambda paths: photo_embeddings(scorer, paths))

    def __call__(self, row: Row, random: Random) -> Example:
        sentences = story_sentences(row)
        references = row.get("references") or [" ".join(sentences)]
        if row.get("images"):
            photos = self._photos(tuple(row["images"]))
            return Example(sentences, photo_cues(self._lexicon, photos, self._scorer.logit_scale), photos, references)
        cues = self._noise(sentences, random)
        return Example(sentences, cues, cue_subjects(self._lexicon, cues), references)
