"""The contrastive loss (Eq 6 and 7), the self-similarity that it lowers, and the margins of a preference loss."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize


def contrastive_loss(hidden_states: Tensor, attention_mask: Tensor, margin: float = 0.5) -> Tensor:
    """The mean over stories of Eq 6.

    Args:
        hidden_states: [stories, tokens, width], from the model's last layer.
        attention_mask: [stories, tokens], 0 for tokens to leave out. A story of one token has a loss of 0.
        margin: ε, by which a token should be nearer to itself than to any other token of its story.
    """
    cosines, pairs = _token_pairs(hidden_states, attention_mask)
    return _mean_over_pairs((margin - 1 + cosines).relu(), pairs).mean()


def self_similarity(hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
    """[stories]: the mean cosine between different tokens of each story."""
    return _mean_over_pairs(*_token_pairs(hidden_states, attention_mask))


def preference_margins(logits: Tensor, tokens: Tensor, sides: Tensor) -> Tensor:
    """[pairs]: by how many nats each pair's corrected sentence is likelier than the one that it replaced.

    Args:
        logits: [rows, tokens, vocabulary], each for the token at its own place.
        tokens: [rows, tokens].
        sides: [rows, tokens]: n for a token of the nth corrected sentence, -n for one of the replaced, and else 0.
    """
    paired = sides != 0
    log_p = -cross_entropy(logits[paired].float(), tokens[paired], reduction="none")
    return log_p.new_zeros(int(sides.abs().max())).index_add(0, sides[paired].abs() - 1, sides[paired].sign() * log_p)


def _token_pairs(hidden_states: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
    kept = attention_mask.to(hidden_states.device, torch.bool)
    unit = normalize(hidden_states.float().masked_fill(~kept[..., None], 0), dim=-1)
    others = ~torch.eye(kept.shape[1], dtype=torch.bool, device=kept.device)
    return unit @ unit.mT, kept[:, :, None] & kept[:, None, :] & others  # both [stories, tokens, tokens]


def _mean_over_pairs(values: Tensor, pairs: Tensor) -> Tensor:
    return (values * pairs).sum((1, 2)) / pairs.sum((1, 2)).clamp(min=1)
