"""A scorer, a rule and a way to weigh photos of your own: python examples/own_rule_and_scorer.py PHOTO..."""

import sys
from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageOps
from torch import Tensor
from torch.nn.functional import normalize

from hf_visual_logits import Storyteller, load_scorer


class BothWaysScorer:
    """Sees each photo together with its mirror image. Any object with these four members is a scorer."""

    def __init__(self) -> None:
        self._scorer = load_scorer()
        # The lexicon is cached by name. The texts' embeddings are unchanged, so the name can stay.
        self.name, self.logit_scale = self._scorer.name, self._scorer.logit_scale

    def embed_images(self, images: Sequence[Image.Image]) -> Tensor:
        views = (images, [ImageOps.mirror(image) for image in images])
        return sum(normalize(self._scorer.embed_images(view), dim=-1) for view in views)

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        return self._scorer.embed_texts(texts)


def weighted_mean(cosines: Tensor, weights: Tensor) -> Tensor:
    """From [texts, photos] and [photos], one match for each text."""
    return cosines @ weights


def cautious(candidates: Any) -> Tensor:
    """A log-score for each candidate. The photos may speak only for words that the model finds plausible."""
    plausible = candidates.log_p > candidates.log_p.max() - 4
    return candidates.log_p + candidates.bonus + candidates.log_q - candidates.penalty - 10 * ~plausible


teller = Storyteller.from_pretrained(
    "openai-community/gpt2", scorer=BothWaysScorer(), aggregate=weighted_mean, rule=cautious
)
print(teller.tell(sys.argv[1:]))
