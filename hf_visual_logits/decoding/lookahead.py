"""The hidden state that each candidate would have, for the degeneration penalty (Eq 7 and 14)."""

from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import Cache, PreTrainedModel

from .history import Tokens
from .tokens import context_length, input_device

# Families that obey a 4D mask and explicit positions. Others ignore one or the other without a word.
_TAKE_A_MASK = frozenset(
    {"falcon", "gemma", "gpt2", "gpt_neox", "gptj", "llama", "mistral", "opt", "phi3", "qwen2", "qwen3"}
)
_CACHE_ARGUMENTS = ("cache", "cache_params", "past_key_values")  # by version and family
_CACHE_COPIES = 8
_TOKENS_BESIDE_CANDIDATES = 8


@dataclass
class _Prefix:
    """Tokens that have been through the model. The cache is ours alone, never the one that generate() holds."""

    tokens: Tokens = ()
    hidden: Tensor | None = None  # [tokens, width], of unit length
    cache: Cache = None


class Lookahead:
    def __init__(self, model: PreTrainedModel) -> None:
        if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
            raise ValueError("the lookahead cannot see a prompt-tuning adapter; set degeneration_penalty=0")
        self._decoder = model.get_decoder()
        arguments = signature(self._decoder.forward).parameters  # A wrong name would be swallowed without a word.
        self._cache_argument = next((name for name in _CACHE_ARGUMENTS if name in arguments), None)
        self._dtype, self._device = model.dtype, input_device(model)
        self._longest = context_length(model) - 1  # Candidates take the position after the last.
        self._in_one_pass = takes_a_mask(model)
        self._prefixes: dict[int, _Prefix] = {}

    @torch.no_grad()
    def penalty(self, row: int, tokens: Tokens, candidates: Tensor) -> Tensor:
        """[candidates]: the largest cosine between a candidate's hidden state and those of `tokens`."""
        tokens = tokens[-self._longest :]
        prefix = self._take_prefix(row, tokens)
        look = self._in_one_sequence if self._in_one_pass else self._in_cache_copies
        hidden = look(prefix, tokens[len(prefix.tokens) :], candidates.tolist())
        self._prefixes[row] = prefix  # Only now, so that an exception leaves no half-updated cache.
        assert prefix.hidden is not None
        return (hidden @ prefix.hidden.T).amax(-1).cpu()

    def _take_prefix(self, row: int, tokens: Tokens) -> _Prefix:
        """The most that is known of `tokens`. Beams swap rows, and assisted decoding takes tokens back."""
        own = self._prefixes.pop(row, _Prefix())
        if own.tokens and own.tokens == tokens[: len(own.tokens)]:
            return own
        best = max(own, *self._prefixes.values(), _Prefix(), key=lambda other: _shared(other.tokens, tokens))
        shared = _shared(best.tokens, tokens)
        # Recurrent states and sliding windows cannot be wound back.
        if not shared or (shared < len(best.tokens) and not self._in_one_pass):
            return _Prefix()
        prefix = best if best is own else deepcopy(best)
        _wind_back(prefix, len(prefix.tokens) - shared)
        return prefix

    def _in_one_sequence(self, prefix: _Prefix, new: Tokens, candidates: list[int]) -> Tensor:
        """New tokens and all candidates in one pass. Candidates share a position, and do not see each other."""
        if len(new) > _TOKENS_BESIDE_CANDIDATES:
            self._extend(prefix, new)
            new = ()
        known, length = len(prefix.tokens), len(prefix.tokens) + len(new)
        places = torch.arange(length + len(candidates))
        queries = places[known:, None]
        visible = (places == queries) | (places < queries.clamp(max=length))
        mask = torch.zeros(visible.shape, dtype=self._dtype).masked_fill(~visible, torch.finfo(self._dtype).min)
        hidden = self._extend(
            prefix,
            (*new, *candidates),
            attention_mask=mask[None, None].to(self._device),
            position_ids=queries.clamp(max=length).T.to(self._device),
        )
        _wind_back(prefix, len(candidates))
        return hidden[len(new) :]

    def _in_cache_copies(self, prefix: _Prefix, new: Tokens, candidates: list[int]) -> Tensor:
        # Some recurrent layers go on from a cache only one token at a time.
        for part in [(token,) for token in new] if prefix.tokens else [new]:
            self._extend(prefix, part)
        parts = []
        for at in range(0, len(candidates), _CACHE_COPIES):
            rows: list[Tokens] = [(token,) for token in candidates[at : at + _CACHE_COPIES]]
            copies = deepcopy(prefix.cache)
            if copies is not None:
                copies.reorder_cache(torch.zeros(len(rows), dtype=torch.long, device=self._device))
            parts.append(self._run(prefix.tokens, rows, copies)[0][:, -1])
        return torch.cat(parts)

    def _extend(self, prefix: _Prefix, new: Tokens, **inputs: Tensor) -> Tensor:
        hidden, prefix.cache = self._run(prefix.tokens, [new], prefix.cache, **inputs)
        hidden = hidden[0, -len(new) :]
        prefix.tokens += new
        prefix.hidden = hidden if prefix.hidden is None else torch.cat([prefix.hidden, hidden])
        return hidden

    def _run(self, before: Tokens, rows: list[Tokens], cache: Cache, **inputs: Any) -> tuple[Tensor, Cache]:
        """Where a model gives no cache that can be copied, the tokens `before` go through it again."""
        if cache is None or self._cache_argument is None:
            rows = [before + row for row in rows]
        else:
            inputs[self._cache_argument] = cache
        output = self._decoder(input_ids=torch.tensor(rows, device=self._device), use_cache=True, **inputs)
        cache = next((part for part in output.values() if hasattr(part, "reorder_cache")), None)
        return normalize(output.last_hidden_state.float(), dim=-1), cache


def takes_a_mask(model: PreTrainedModel) -> bool:
    config = model.config
    return (
        config.model_type in _TAKE_A_MASK
        and config._attn_implementation in ("eager", "sdpa")  # FlashAttention takes no 4D mask.
        and not getattr(config, "sliding_window", None)
        and not getattr(config, "alibi", False)
    )


def _wind_back(prefix: _Prefix, count: int) -> None:
    if count and prefix.hidden is not None:
        prefix.tokens, prefix.hidden = prefix.tokens[:-count], prefix.hidden[:-count]
        prefix.cache.crop(-count)


def _shared(first: Tokens, second: Tokens) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))
