"""Candidates' hidden states from copies of a cache, for models that would ignore a mask."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import Cache, PreTrainedModel

from ...models.loading import cache_argument
from ...models.tokens import input_device
from ..history import Tokens

_COPIES_PER_PASS = 8


@dataclass(frozen=True)
class _Prefix:
    """Tokens that have been through the model."""

    tokens: Tokens
    hidden: Tensor  # [tokens, width]
    cache: Cache


class CacheCopies:
    def __init__(self, model: PreTrainedModel) -> None:
        self._decoder, self._device = model.get_decoder(), input_device(model)
        self._cache_argument = cache_argument(self._decoder)
        self._known: list[_Prefix] = []

    def __call__(self, texts: Sequence[Tokens], candidates: Sequence[Tokens]) -> list[tuple[Tensor, Tensor]]:
        """For each text, the hidden states of its tokens and of its candidates."""
        prefixes = [self._prefix(text) for text in texts]
        self._known += prefixes
        return [(p.hidden, self._after(p, tokens)) for p, tokens in zip(prefixes, candidates, strict=True)]

    def keep_for(self, texts: Sequence[Tokens]) -> None:
        """Forget all but what these texts can go on from."""
        self._known = [prefix for text in texts if (prefix := self._nearest(text))]

    def _nearest(self, text: Tokens) -> _Prefix | None:
        """Recurrent states and sliding windows cannot be wound back, so only a whole prefix is of use."""
        begun = [known for known in self._known if known.tokens == text[: len(known.tokens)]]
        return max(begun, key=lambda known: len(known.tokens), default=None)

    def _prefix(self, text: Tokens) -> _Prefix:
        if not (prefix := self._nearest(text)):
            hidden, cache = self._run((), [text], None)
            return _Prefix(text, hidden[0], cache)
        states, cache = [prefix.hidden], deepcopy(prefix.cache)
        for at in range(len(prefix.tokens), len(text)):  # Some recurrent layers go on only one token at a time.
            hidden, cache = self._run(text[:at], [text[at : at + 1]], cache)
            states.append(hidden[:, -1])
        return _Prefix(text, torch.cat(states), cache)

    def _after(self, prefix: _Prefix, candidates: Tokens) -> Tensor:
        parts = []
        for at in range(0, len(candidates), _COPIES_PER_PASS):
            rows: list[Tokens] = [(token,) for token in candidates[at : at + _COPIES_PER_PASS]]
            copies = deepcopy(prefix.cache)
            if copies is not None:
                copies.reorder_cache(torch.zeros(len(rows), dtype=torch.long, device=self._device))
            parts.append(self._run(prefix.tokens, rows, copies)[0][:, -1])
        return torch.cat(parts)

    def _run(self, before: Tokens, rows: list[Tokens], cache: Cache) -> tuple[Tensor, Cache]:
        """Where a model gives no cache that can be copied, the tokens `before` go through it again."""
        inputs = {self._cache_argument: cache} if cache is not None and self._cache_argument else {}
        ids = torch.tensor(rows if inputs else [before + row for row in rows], device=self._device)
        output = self._decoder(input_ids=ids, use_cache=True, **inputs)
        cache = next((part for part in output.values() if hasattr(part, "reorder_cache")), None)
        return output.last_hidden_state, cache
