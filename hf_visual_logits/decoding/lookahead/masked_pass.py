"""The hidden states of every row's candidates in one pass, in which they share a position and do not see each other."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache, PreTrainedModel
from transformers.masking_utils import create_causal_mask

from ...models.loading import cache_argument
from ...models.tokens import input_device
from ...text.prefixes import shared_length
from ..history import Tokens

# Families that obey a 4D mask and explicit positions. Others ignore one or the other without a word.
_TAKE_A_MASK = frozenset(
    {"falcon", "gpt2", "gpt_neox", "gptj", "llama", "mistral", "opt", "phi3", "qwen2", "qwen3"}
    | {"gemma", "gemma2", "gemma3_text"}
)
_TOKENS_BESIDE_CANDIDATES = 8


def longest_masked(model: PreTrainedModel) -> int:
    """The longest sequence for which the mask is obeyed. It knows of no sliding window, so it must fit in one."""
    config = model.config
    if config.model_type not in _TAKE_A_MASK or getattr(config, "alibi", False):
        return 0
    # A kernel that takes no 4D mask, as FlashAttention does not, is given another kind for two tokens with padding.
    mask = create_causal_mask(config, torch.zeros(1, 2, 1), torch.tensor([[0, 1]]), None)
    if not isinstance(mask, Tensor) or mask.ndim != 4:
        return 0
    return getattr(config, "sliding_window", None) or sys.maxsize


@dataclass(frozen=True)
class _Prefix:
    """Tokens that have been through the model. It never changes, so rows can share one."""

    tokens: Tokens
    hidden: Tensor  # [tokens, width]
    layers: list[tuple[Tensor, Tensor]]  # keys and values, both [tokens, heads, width]

    def cut(self, length: int) -> "_Prefix":
        layers = [(keys[:length], values[:length]) for keys, values in self.layers]
        return _Prefix(self.tokens[:length], self.hidden[:length], layers)


class MaskedPass:
    def __init__(self, model: PreTrainedModel) -> None:
        self._decoder, self._dtype, self._device = model.get_decoder(), model.dtype, input_device(model)
        self.longest = longest_masked(model)
        self._cache_argument = cache_argument(self._decoder)
        self._known: dict[Tokens, _Prefix] = {}

    def __call__(self, texts: Sequence[Tokens], candidates: Sequence[Tokens]) -> list[tuple[Tensor, Tensor]]:
        """For each text, the hidden states of its tokens and of its candidates."""
        prefixes = [self._most_of(text) for text in texts]
        past = max(len(prefix.tokens) for prefix in prefixes)
        news = [text[len(prefix.tokens) :] for text, prefix in zip(texts, prefixes, strict=True)]
        rows = [torch.tensor(new + tokens) for new, tokens in zip(news, candidates, strict=True)]
        ids = pad_sequence(rows, batch_first=True)

        # A row is padding, its text from `start` to `end`, its candidates, and padding that counts as more of them.
        start = past - torch.tensor([len(prefix.tokens) for prefix in prefixes])[:, None, None]
        end = past + torch.tensor([len(new) for new in news])[:, None, None]
        keys = torch.arange(past + ids.shape[1])
        queries = keys[past:, None]
        places = queries.minimum(end)  # [rows, queries, 1]
        visible = (keys == queries) | ((start <= keys) & (keys < places))
        mask = torch.zeros(visible.shape, dtype=self._dtype).masked_fill(~visible, torch.finfo(self._dtype).min)

        after, hidden = self._run(
            prefixes, texts, ids, attention_mask=mask[:, None], position_ids=(places - start)[..., 0]
        )
        self._known |= {prefix.tokens: prefix for prefix in after}
        return [
            (prefix.hidden, states[len(new) : len(row)])
            for prefix, states, new, row in zip(after, hidden, news, rows, strict=True)
        ]

    def keep_for(self, texts: Sequence[Tokens]) -> None:
        """Forget all but what these texts can go on from."""
        nearest = {self._nearest(text)[1] for text in texts}
        self._known = {tokens: prefix for tokens, prefix in self._known.items() if tokens in nearest}

    def _nearest(self, text: Tokens) -> tuple[int, Tokens]:
        if text in self._known:
            return len(text), text
        return max(((shared_length(known, text), known) for known in self._known), default=(0, ()))

    def _most_of(self, text: Tokens) -> _Prefix:
        """All but a few tokens of `text`. Prompts share their start, and assisted decoding takes tokens back."""
        if prefix := self._known.get(text[:-1]):
            return prefix
        shared, nearest = self._nearest(text)
        nothing = _Prefix((), torch.empty(0, dtype=self._dtype, device=self._device), [])
        prefix = self._known[nearest].cut(shared) if shared else nothing
        if not shared or len(text) - shared > _TOKENS_BESIDE_CANDIDATES:
            (prefix,), _ = self._run([prefix], [text], torch.tensor([text[shared:]]))
            self._known[text] = prefix
        return prefix

    def _run(
        self, prefixes: Sequence[_Prefix], texts: Sequence[Tokens], ids: Tensor, **inputs: Tensor
    ) -> tuple[list[_Prefix], Tensor]:
        """Each prefix grown to its text, and the hidden states of `ids`, whose rows begin with what it lacks."""
        cache = _padded_cache(prefixes)
        past = cache.get_seq_length()
        inputs = {name: tensor.to(self._device) for name, tensor in {"input_ids": ids, **inputs}.items()}
        output = self._decoder(**inputs, **{self._cache_argument: cache}, use_cache=True)
        hidden = output.last_hidden_state.to(self._device)
        layers = [(layer.keys.transpose(1, 2), layer.values.transpose(1, 2)) for layer in cache.layers]
        grown = []
        for row, (prefix, text) in enumerate(zip(prefixes, texts, strict=True)):
            new = len(text) - len(prefix.tokens)
            own = row, slice(past - len(prefix.tokens), past + new)
            states = torch.cat([prefix.hidden, hidden[row, :new]])
            grown.append(_Prefix(text, states, [(keys[own], values[own]) for keys, values in layers]))
        return grown, hidden


def _padded_cache(prefixes: Sequence[_Prefix]) -> DynamicCache:
    cache = DynamicCache()
    for layer, rows in enumerate(zip(*(prefix.layers for prefix in prefixes), strict=True)):
        keys, values = (pad_sequence(list(part), True, padding_side="left") for part in zip(*rows, strict=True))
        cache.update(keys.transpose(1, 2), values.transpose(1, 2), layer)
    return cache
