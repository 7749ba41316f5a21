"""Whether the photos mattered: how a story suits them, and whether it can be told from those of other albums."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import permutations
from math import nan
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from ..formats.stories import ToldStory
from ..models.hub import explaining_failure
from ..models.placement import choose_device
from ..scoring.scorer import Scorer, text_embeddings
from ..text.written_forms import to_vist_form
from .intervals import Measure, of_means, of_share

_MOST_PHOTOS_IN_ALL_ORDERS = 6
_SHUFFLES = 720
MATCH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def grounding(stories: Sequence[ToldStory], photos: Sequence[Tensor], scorer: Scorer) -> dict[str, Measure]:
    """The mean cosine of a sentence to its photo, times 100, and how often the true order beats another."""
    scores, orders = [], []
    for story, album in zip(stories, photos, strict=True):
        if not (placed := story.sentences(len(album))):
            scores.append(0.0)
            orders.append(0.5)
            continue
        texts, places = zip(*placed, strict=True)
        cosines = text_embeddings(scorer, texts) @ album.T  # [sentences, photos]
        sentences, own = torch.arange(len(texts)), torch.tensor(places)
        scores.append(100 * float(cosines[sentences, own].mean()))
        means = cosines[sentences, _orders(len(album))[:, own]].mean(1)
        orders.append(float((means[0] - means[1:]).sign().add(1).div(2).mean()) if len(album) > 1 else nan)
    return {"photo_score": of_means(scores), "photo_order": of_means(orders)}


def _orders(photos: int) -> Tensor:
    """[orders, photos], the true one first."""
    if photos <= _MOST_PHOTOS_IN_ALL_ORDERS:
        return torch.tensor(list(permutations(range(photos))))
    random = Random(0)
    return torch.tensor([list(range(photos)), *(random.sample(range(photos), photos) for _ in range(_SHUFFLES))])


def match(stories: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, Measure]:
    """The share of stories that are nearer to the mean of their own album's references than to any other's."""
    albums = normalize(torch.stack([_embed(tuple(texts)).mean(0) for texts in references]), dim=-1)
    cosines = torch.cat([_embed((story,)) for story in stories]) @ albums.T
    own = cosines.diagonal().clone()
    wins = own > cosines.fill_diagonal_(-1).amax(1)
    return {"match": of_share([bool(won and story.strip()) for won, story in zip(wins, stories, strict=True)])}


@lru_cache(8192)  # Files side by side share their references.
@torch.no_grad()
def _embed(texts: tuple[str, ...]) -> Tensor:
    model, tokenizer = _encoder()
    inputs = tokenizer(
        list(map(to_vist_form, texts)), padding=True, truncation=True, max_length=256, return_tensors="pt"
    )
    hidden = model(**inputs.to(model.device)).last_hidden_state
    return normalize((hidden * inputs.attention_mask[..., None]).sum(1), dim=-1).cpu()


@cache
def _encoder() -> tuple[Any, Any]:
    with explaining_failure("model", MATCH_MODEL):
        model = AutoModel.from_pretrained(MATCH_MODEL, dtype=torch.float32, device_map=choose_device())
        return model, AutoTokenizer.from_pretrained(MATCH_MODEL)
