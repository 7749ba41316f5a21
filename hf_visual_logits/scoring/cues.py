"""Choosing the few words that stand for each photo in a prompt."""

import torch
from torch import Tensor

from .lexicon import Lexicon

CUES_PER_PHOTO = 3

_ALBUM_SHARE = 0.2  # A word that also suits the rest of the album is less often a mistake.
_FREQUENCY_WEIGHT = 1.0  # The scorer likes "automobile" as much as "car". Storytellers do not.
_COMMON_ENOUGH = 0.95  # A quantile, above which counts earn no more. Else any group of people is a "birthday".
_SYNONYM_COST = 3.0
_CLEAR_LEAD = 4.5  # in logits. A word that suits another photo by that much more is left to it.
_REUSE_COST = 1000.0  # A word stands for two photos only where a short list has run out.


def choose_cues(lexicon: Lexicon, word_logits: Tensor, allowed: Tensor) -> list[list[str]]:
    """Each photo's best words, given the scaled cosines [photos, words]."""
    commonness = lexicon.log_counts.clamp(max=lexicon.log_counts.quantile(_COMMON_ENOUGH))
    scores = torch.lerp(word_logits, word_logits.mean(0), _ALBUM_SHARE) + _FREQUENCY_WEIGHT * commonness
    scores -= _REUSE_COST / 2 * (word_logits.amax(0) - word_logits > _CLEAR_LEAD)
    scores = scores.masked_fill(~allowed, -torch.inf)
    covered = torch.zeros_like(scores)
    cues: list[list[str]] = [[] for _ in scores]
    # In rounds, so that one photo's third word is never another's best.
    for _ in range(min(CUES_PER_PHOTO, int(allowed.sum()))):
        for photo, words in enumerate(cues):
            word = int((scores[photo] - _SYNONYM_COST * covered[photo]).argmax())
            words.append(lexicon.words[word])
            scores[:, word] -= _REUSE_COST
            scores[photo, word] = -torch.inf
            covered[photo] = torch.maximum(covered[photo], lexicon.nearness(word))
    return cues
