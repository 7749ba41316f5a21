"""What goes into `generate()`, and what comes out of it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .record import Step
from .tokens import context_length, token_table


class PromptTooLongError(ValueError):
    """Unlike other errors in generating, this one is the fault of one album in a batch."""


def left_padded(tokenizer: PreTrainedTokenizerBase, prompts: Sequence[str | list[int]], pad: int) -> dict[str, Tensor]:
    """Padded here, since the tokenizer's own options change its state, and it may have no pad token."""
    rows = [torch.tensor(tokenizer(prompt, verbose=False).input_ids) for prompt in prompts]
    masks = [torch.ones_like(row) for row in rows]
    return {
        "input_ids": pad_sequence(rows, batch_first=True, padding_value=pad, padding_side="left"),
        "attention_mask": pad_sequence(masks, batch_first=True, padding_side="left"),
    }


def room_after(model: PreTrainedModel, prompt_length: int, wanted: int) -> int:
    """How many of the `wanted` tokens fit in the context window."""
    if prompt_length >= (context := context_length(model)):
        raise PromptTooLongError(f"the prompt has {prompt_length} tokens, and the model's context holds {context}")
    return min(wanted, context - prompt_length)


def plain_steps(tokenizer: PreTrainedTokenizerBase, tokens: Sequence[int], end_ids: Sequence[int]) -> list[Step]:
    """The story's tokens up to its end, with nothing but their text."""
    story = tokens[: next((at for at, token in enumerate(tokens) if token in end_ids), None)]
    return [Step(*step) for step in zip(story, token_table(tokenizer).texts(tokenizer, story), strict=True)]
