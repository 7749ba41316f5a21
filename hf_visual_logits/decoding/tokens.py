"""What the planner needs to know about a model's tokens."""

import sys

from transformers import PreTrainedModel


def context_length(model: PreTrainedModel) -> int:
    config = model.config.get_text_config()
    limit = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
    return limit if limit and limit > 0 else sys.maxsize
