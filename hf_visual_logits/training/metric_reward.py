"""A metric as the reward: the baseline that AREL was made to beat."""

import weakref
from collections.abc import Sequence

import torch
from torch import Tensor

from ..evaluation import overlap


class MetricReward:
    def __init__(self, metric: str, corpus: Sequence[str]) -> None:
        """CIDEr weighs words by how many albums use them, which one batch cannot show. `corpus` stands in."""
        self._background = [[overlap.scored_form(story)] for story in corpus] if metric == "cider" else []
        if metric == "meteor":
            java = overlap.Meteor()
            weakref.finalize(self, java.__exit__)
        self._of_each = java.of_each if metric == "meteor" else getattr(overlap, f"{metric}_of_each")

    def __call__(self, stories: Sequence[str], references: Sequence[Sequence[str]]) -> Tensor:
        forms = [*map(overlap.scored_form, stories), *[""] * len(self._background)]
        known = [*(list(map(overlap.scored_form, texts)) for texts in references), *self._background]
        return torch.tensor(self._of_each(forms, known)[: len(stories)].tolist()) / 100
