"""Whether a story can be told from those of other albums, which a story written blind cannot."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from ..models.hub import explaining_failure
from ..models.placement import choose_device
from ..text.written_forms import to_vist_form
from .intervals import Measure, of_share

MATCH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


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
