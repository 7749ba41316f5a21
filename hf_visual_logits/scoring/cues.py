"""Choosing the few words that stand for each photo in a prompt."""

import torch
from torch import Tensor

from .lexicon import Lexicon

CUES_PER_PHOTO = 3

_ALBUM_SHARE = 0.3  # A word that also suits the rest of the album is less often a mistake.
_FREQUENCY_WEIGHT = 1.2  # The scorer likes "automobile" as much as "car". Storytellers do not.
_SYNONYM_COST = 3.0


def choose_cues(lexicon: Lexicon, word_logits: Tensor, allowed: Tensor) -> list[list[str]]:
    """Each photo's best words, given the scaled cosines [photos, words]. No word stands for two photos."""
    merit = torch.lerp(word_logits, word_logits.mean(0), _ALBUM_SHARE) + _FREQUENCY_WEIGHT * lexicon.log_counts
    unused = allowed.clone()
    cues = []
    for photo_merit in merit:
        if unused.sum() < CUES_PER_PHOTO:  # A short list of the user's own has run out.
            unused = allowed.clone()
        words = []
        covered = torch.zeros_like(photo_merit)
        for _ in range(min(CUES_PER_PHOTO, int(unused.sum()))):
            word = int((photo_merit - _SYNONYM_COST * covered).masked_fill(~unused, -torch.inf).argmax())
            words.append(lexicon.words[word])
            unused[word] = False
            covered = torch.maximum(covered, lexicon.nearness(word))
        cues.append(words)
    return cues
