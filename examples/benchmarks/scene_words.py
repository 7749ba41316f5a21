"""How many of a scene's words people use of the same photo."""

from collections.abc import Sequence
from functools import cache

import snowballstemmer

from hf_visual_logits.text.sentences import content_words

_stem = cache(snowballstemmer.stemmer("english").stemWord)


def stems(text: str) -> set[str]:
    return set(map(_stem, content_words(text)))


def precision(scenes: Sequence[str], captions: Sequence[Sequence[str]]) -> tuple[float, float]:
    """The share of the scenes' distinct content words that any of the photo's captions uses, and words a photo."""
    said = list(map(stems, scenes))
    used = sum(len(words & stems(" ".join(texts))) for words, texts in zip(said, captions, strict=True))
    return used / sum(map(len, said)), sum(map(len, said)) / len(said)
