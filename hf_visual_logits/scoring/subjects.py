"""What each sentence should be about, as a vector in the scorer's space: its photo, or the cues that stand for it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from .cues import choose_cues
from .lexicon import Lexicon


def cue_subjects(lexicon: Lexicon, cues: Sequence[Sequence[str]]) -> Tensor:
    """[photos, width]: the mean direction of each photo's cues, or zeros where it has none."""
    return normalize(torch.stack([lexicon.centred[[lexicon.index[w] for w in words]].sum(0) for words in cues]), dim=-1)


def photo_cues(lexicon: Lexicon, photos: Tensor, logit_scale: float) -> list[list[str]]:
    return choose_cues(lexicon, logit_scale * lexicon.cosines(photos), lexicon.allowed(()))
