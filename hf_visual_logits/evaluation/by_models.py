"""The metrics that need a model. Importing torch takes longer than all the others do, so they stand apart."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ..formats.albums import AlbumRow
from ..formats.stories import ToldStory
from ..models.loading import load_language_model
from ..models.placement import choose_device
from ..models.tokens import context_length
from ..scoring.reward import RewardModel
from ..scoring.scorer import Scorer, as_scorer, photo_embeddings
from ..text.written_forms import is_vist_form, to_prose
from .grounding import grounding, match
from .intervals import Measure, of_means, of_sums

PERPLEXITY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def measure(
    name: str, files: list[list[ToldStory]], albums: list[AlbumRow], scorer: str | Scorer, reward: RewardModel | None
) -> Iterator[Mapping[str, Measure]]:
    """One metric, for each file in turn."""
    texts, images = [[story.text for story in stories] for stories in files], [album.images for album in albums]
    if name == "perplexity":
        yield from map(perplexity, texts)
    elif name == "match":
        yield from (match(stories, [album.references for album in albums]) for stories in texts)
    elif name == "photos":
        loaded = as_scorer(scorer)
        photos = [photo_embeddings(loaded, each) for each in images]
        yield from (grounding(stories, photos, loaded) for stories in files)
    elif reward:
        own = scorer if isinstance(scorer, Scorer) and scorer.name == reward.scorer else None
        rewards = reward.score([text for stories in texts for text in stories], images * len(texts), own)
        yield from ({"reward": of_means(rewards[at : at + len(albums)])} for at in range(0, len(rewards), len(albums)))


def perplexity(stories: Sequence[str]) -> dict[str, Measure]:
    """Per token over all stories, each in normal case and spacing."""
    prose = [to_prose(story) if is_vist_form(story) else " ".join(story.split()) for story in stories]
    return {"perplexity": of_sums([_surprise(text) for text in prose], lambda sums: np.exp(sums[:, 0] / sums[:, 1]))}


@torch.no_grad()
def _surprise(text: str) -> tuple[float, int]:
    """The negative log-likelihood of the tokens after the first, and their number."""
    model, tokenizer = _judge()
    ids = torch.tensor(tokenizer(text, verbose=False).input_ids[: context_length(model)], device=model.device)
    if len(ids) < 2:
        return 0.0, 0
    return float(cross_entropy(model(ids[None]).logits[0, :-1], ids[1:], reduction="sum")), len(ids) - 1


@cache
def _judge() -> tuple[Any, Any]:
    return load_language_model(PERPLEXITY_MODEL, dtype=torch.float32, device_map=choose_device())
