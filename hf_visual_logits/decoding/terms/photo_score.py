"""The scorer's verdict on a step's candidates (Eq 9, 11 and 12)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from ...scoring.scorer import Scorer, text_embeddings
from ..aggregates import Aggregate, photo_weights
from ..lookahead.passes import Ahead
from ..rules import Candidates
from ..state import StoryState
from ..tokens import stem_of

_MOST_CONTENDERS = 3


@dataclass(frozen=True)
class PhotoScore:
    strength: float = 0.0  # γ
    scorer_reads: Literal["sentence", "story"] = "sentence"
    contest_margin: float | None = 0.7

    def looks_ahead(self, state: StoryState) -> bool:
        return False

    def __call__(self, candidates: Candidates, state: StoryState, ahead: Ahead | None) -> Candidates:
        candidates = replace(candidates, strength=self.strength)
        album, tokens = state.album, candidates.tokens.tolist()
        is_content = [bool(stem_of(state.table.pieces[token])) for token in tokens]
        asked = contenders(candidates.log_p + candidates.bonus, is_content, self.contest_margin)
        if not (asked and self.strength) or album.embeddings is None:
            return candidates
        # Decoded whole, since a candidate may finish a word or a character. Half a character is left out.
        start = state.sentences.rest_start if self.scorer_reads == "sentence" else 0
        texts = [state.text_after(tokens[at])[start:].replace("\ufffd", "").strip() for at in asked]
        cosines = text_cosines(album.scorer, texts, album.embeddings)
        weights = photo_weights(state.photo, len(album), album.settings.sigma)
        scores = log_photo_scores(cosines, weights, album.settings.aggregate, album.scale)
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
