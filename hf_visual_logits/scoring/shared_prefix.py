"""The causal text tower of CLIP or MetaCLIP 2 over many texts, computing each shared prefix once."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel


def embed_with_shared_prefixes(model: PreTrainedModel, rows: Sequence[Sequence[int]]) -> Tensor:
    """Equal to `get_text_features`. The rows' trie goes through as one sequence, each node seeing its ancestors."""
    nodes: dict[tuple[int, int], int] = {}  # (parent, token) -> node
    positions: list[int] = []
    paths = []
    for row in rows:
        path, node = [], -1
        for position, token in enumerate(row):
            node = nodes.setdefault((node, token), len(nodes))
            if node == len(positions):
                positions.append(position)
            path.append(node)
        paths.append(torch.tensor(path))

    related = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
    for on_path in paths:
        related[on_path[:, None], on_path] = True
    # A node is numbered after its ancestors, so the lower triangle is the causal part.
    mask = torch.zeros(related.shape, dtype=model.dtype).masked_fill(~related.tril(), torch.finfo(model.dtype).min)

    # The tower's parts are called one by one, since its own forward refuses more tokens than it has positions.
    tower, device = model.text_model, model.device
    inputs = tower.embeddings(
        inputs_embeds=tower.embeddings.token_embedding(torch.tensor([[token] for _, token in nodes], device=device)),
        position_ids=torch.tensor(positions, device=device)[:, None],
    ).transpose(0, 1)  # [1, nodes, width]
    hidden = tower.encoder(inputs_embeds=inputs, attention_mask=mask[None, None].to(device)).last_hidden_state
    return model.text_projection(tower.final_layer_norm(hidden[0, [int(on_path[-1]) for on_path in paths]]))
