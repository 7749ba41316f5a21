"""Prompts that ask a language model for a story, with each photo's cues where there are any."""

from transformers import PreTrainedTokenizerBase


def start_of_text(tokenizer: PreTrainedTokenizerBase) -> str:
    """The token that opens a text, unless the tokenizer adds it unasked."""
    return "" if _adds_bos(tokenizer) else tokenizer.bos_token or tokenizer.eos_token or ""


def _adds_bos(tokenizer: PreTrainedTokenizerBase) -> bool:
    return bool(tokenizer("a").input_ids[0] == tokenizer.bos_token_id)
