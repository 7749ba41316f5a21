"""The scorer's verdict on a step's candidates (Eq 9, 11 and 12)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from ...models.tokens import stem_of
from ...scoring.scorer import Scorer, text_embeddings
from ..lookahead.passes import Ahead
from ..rules import Aggregate, Candidates, photo_weights
from ..state import StoryState
from ..step_settings import Weight
from ..term import BuiltInTerm, Idle

_MOST_CONTENDERS = 3


class PhotoScore(BuiltInTerm):
    stage = "weighing"
    strength: Weight = Field(default=0.0, description="γ, the weight of the scorer's verdict on each candidate.")
    scorer_reads: Literal["sentence", "story"] = Field(
        default="sentence", description="How much text the scorer is given."
    )
    contest_margin: Weight | None = Field(
        default=0.7, description="Ask the scorer only about content words this close to the best. None asks about all."
    )

    @property
    def is_on(self) -> bool:
        return bool(self.strength)

    def idle(self, state: StoryState) -> Iterator[Idle]:
        if state.album.scorer is None:
            yield ["strength"], "it needs photos"

    def looks_ahead(self, state: StoryState) -> bool:
        return False

    def __call__(self, candidates: Candidates, state: StoryState, ahead: Ahead | None) -> Candidates:
        candidates = replace(candidates, strength=self.strength)
        album, tokens = state.album, candidates.tokens.tolist()
        is_content = [bool(stem_of(state.table.pieces[token])) for token in tokens]
        asked = contenders(candidates.log_p + candidates.bonus, is_content, self.contest_margin)
        if not asked or album.scorer is None or album.embeddings is None:
            return candidates
        # Decoded whole, since a candidate may finish a word or a character. Half a character is left out.
        start = state.sentences.rest_start if self.scorer_reads == "sentence" else 0
        texts = [state.text_after(tokens[at])[start:].replace("\ufffd", "").strip() for at in asked]
        cosines = text_cosines(album.scorer, texts, album.embeddings)
        weights = photo_weights(state.photo, len(album), state.settings.sigma)
        scores = log_photo_scores(cosines, weights, state.settings.aggregate, album.scale)
        if self.contest_margin is not None:  # The winner must lose nothing to those that were not asked.
            scores = scores - scores.max()
        log_q = candidates.log_q.index_put((torch.tensor(asked),), scores)
        return replace(candidates, log_q=log_q, asked=tuple(asked), matches=album.scale * cosines)


def contenders(scores: Tensor, is_content: Sequence[bool], margin: float | None) -> list[int]:
    """Which candidates are worth a scorer pass: content words in close contest or, with no margin, all."""
    if margin is None:
        return list(range(len(scores)))
    ranked = scores.argsort(descending=True, stable=True).tolist()
    close = [at for at in ranked if is_content[at] and scores[at] >= scores.max() - margin][:_MOST_CONTENDERS]
    return close if len(close) > 1 else []


def text_cosines(scorer: Scorer, texts: Sequence[str], photos: Tensor) -> Tensor:
    """Eq 9, as [texts, photos]."""
    place = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    return text_embeddings(scorer, list(place))[[place[text] for text in texts]] @ photos.T


def log_photo_scores(cosines: Tensor, weights: Tensor, aggregate: Aggregate, scale: float) -> Tensor:
    """The log of Eq 12. Raw cosines differ too little to matter, hence the scale."""
    merged = aggregate(cosines, weights)
    if merged.shape != cosines.shape[:1] or not merged.isfinite().all():
        raise ValueError("aggregate must return one finite value for each row of the cosines")
    return (scale * merged).log_softmax(0)
