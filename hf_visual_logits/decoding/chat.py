"""Whether a model can chat, and a chat as the prompt that it takes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from transformers import PreTrainedTokenizerBase

from .thinking import without_thinking
from .tokens import is_mistrals, token_table

Messages = Sequence[Mapping[str, Any]]

_CHATML_TURN_END = "<|im_end|>"


def chats(tokenizer: PreTrainedTokenizerBase, end_ids: Iterable[int]) -> bool:
    """`end_ids` are the tokens at which the model stops."""
    if is_mistrals(tokenizer):  # It has no template, and is the same for a base model, which only its name gives away.
        return not re.search(r"-Base\b", tokenizer.name_or_path)
    if _CHATML_TURN_END not in str(template := getattr(tokenizer, "chat_template", None)):
        return bool(template)
    # Qwen's base models have a chat template too, but do not stop where it ends a turn.
    return tokenizer.convert_tokens_to_ids(_CHATML_TURN_END) in (*end_ids, tokenizer.eos_token_id)


def chat_prompt(tokenizer: PreTrainedTokenizerBase, chat: Messages, opening: str) -> tuple[str, tuple[int, ...]]:
    """The text up to the answer's opening and, if the tokenizer could not read that text back, its tokens.

    Both leave out a first token that the tokenizer adds by itself.
    """
    if is_mistrals(tokenizer):  # It takes "[INST]" in a text for six characters.
        _, *tokens = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
        tokens += tokenizer.encode(opening, add_special_tokens=False)
        return token_table(tokenizer).text(tokenizer, tokens), tuple(tokens)
    text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    text = text.removeprefix(tokenizer.bos_token) if adds_bos(tokenizer) else text
    return without_thinking(text, str(tokenizer.chat_template)) + opening, ()


def adds_bos(tokenizer: PreTrainedTokenizerBase) -> bool:
    return bool(tokenizer("a").input_ids[0] == tokenizer.bos_token_id)
