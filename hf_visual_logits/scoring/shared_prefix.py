"""The causal text tower of CLIP or MetaCLIP 2 over many texts, computing each shared prefix once."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import PreTrainedModel

from ..data.prefixes import shared_length

Tokens = tuple[int, ...]


class SharedPrefixes:
    """Equal to `get_text_features`. What all texts of a call begin with is kept, since the next step's do too."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        # The tokens, and each layer's keys and values. Threads share it, so it is only ever replaced whole.
        self._kept: tuple[Tokens, list[Tensor]] = (), []

    def __call__(self, rows: Sequence[Tokens]) -> Tensor:
        (known, past), tower = self._kept, self._model.text_model
        shared = rows[0][: shared_length(*(row[:-1] for row in rows))]
        skipped = shared_length(known, shared)
        tokens, depths, visible, ends = (part.to(self._model.device) for part in _trie([row[skipped:] for row in rows]))
        visible = pad(visible, (skipped, 0), value=True)

        # The tower's own forward has no cache, and refuses more tokens than it has positions.
        hidden = tower.embeddings.token_embedding(tokens) + tower.embeddings.position_embedding(skipped + depths)
        kept, layers = [], tower.encoder.layers
        for at, layer in enumerate(layers):
            asking = ends if layer is layers[-1] else slice(None)
            hidden, keys_values = _through(
                layer, hidden, [past[at][:, :, :skipped]] if skipped else [], visible, asking
            )
            kept.append(keys_values[:, :, : len(shared)])
        self._kept = shared, kept
        return self._model.text_projection(tower.final_layer_norm(hidden))


def _trie(rows: Sequence[Tokens]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each node's token and depth, which nodes it sees, and each row's last node. The first row's nodes come first."""
    nodes: dict[Tokens, int] = {}
    paths = [[nodes.setdefault(row[: end + 1], len(nodes)) for end in range(len(row))] for row in rows]
    on_path = torch.zeros(len(rows), len(nodes))
    on_path[[at for at, path in enumerate(paths) for _ in path], [node for path in paths for node in path]] = 1
    visible = (on_path.T @ on_path).tril() > 0  # A node is numbered after its ancestors.
    tokens, depths = torch.tensor([(node[-1], len(node) - 1) for node in nodes]).T
    return tokens, depths, visible, torch.tensor([path[-1] for path in paths])


def _through(
    layer: Any, hidden: Tensor, past: list[Tensor], visible: Tensor, asking: Tensor | slice
) -> tuple[Tensor, Tensor]:
    """The layer's output for the nodes `asking`, and all keys and values as [2, heads, nodes, width]."""
    attention, normed = layer.self_attn, layer.layer_norm1(hidden)

    def by_head(states: Tensor) -> Tensor:
        return states.unflatten(-1, (attention.num_heads, -1)).transpose(-2, -3)

    keys_values = torch.cat([*past, by_head(torch.stack([attention.k_proj(normed), attention.v_proj(normed)]))], 2)
    queries = by_head(attention.q_proj(normed[None, asking]))
    attended = scaled_dot_product_attention(queries, keys_values[:1], keys_values[1:], visible[asking])
    hidden = hidden[asking] + attention.out_proj(attended[0].transpose(0, 1).flatten(1))
    return hidden + layer.mlp(layer.layer_norm2(hidden)), keys_values
