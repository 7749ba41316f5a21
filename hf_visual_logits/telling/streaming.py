"""Passing a story on while it is written."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessor, PreTrainedTokenizerBase
from transformers.generation import BaseStreamer

from ..models.tokens import token_table
from ..text.sentences import is_unspaced
from ..text.thinking import answer_in, may_open_thinking


class StoryStream(BaseStreamer):
    """Stands between `generate()`, which is called once a window, and a user's streamer or callback.

    The streamer gets one prompt, then the story without reasoning or line numbers, and one `end()`, from `close()`.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, streamer: BaseStreamer | None, numbered: bool) -> None:
        self._tokenizer, self._table = tokenizer, token_table(tokenizer)
        self._streamer, self._numbered = streamer, numbered
        self._windows = 0
        self._end: int | None = None  # the window's end token, which may not be the story's

    def begin(self, prompt: str, end_ids: Sequence[int], on_text: Callable[[str], Any] | None) -> None:
        """`on_text` is called with all that the model has written in this window."""
        self._prompt, self._end_ids, self._on_text = prompt, end_ids, on_text
        self._windows += 1
        self._tokens: list[int] | None = None
        self._held: list[int] = []  # until it is clear that they open no reasoning
        self._end, self._thinking, self._in_number, self._needs_space = None, False, False, self._windows > 1

    def put(self, value: Tensor) -> None:
        if self._tokens is None:  # The prompt comes first.
            self._tokens = []
            if self._streamer and self._windows == 1:
                self._streamer.put(value)
            return
        for token in value.flatten().tolist():
            if token in self._end_ids:
                self._end = token
            else:
                self._tokens.append(token)
                self._take(token, self._table.text(self._tokenizer, self._tokens).rstrip("\ufffd"))

    def end(self) -> None:
        """A window has ended, but the story may go on."""

    def close(self) -> None:
        if self._streamer:
            if self._end is not None:
                self._streamer.put(torch.tensor([self._end]))
            self._streamer.end()

    def _take(self, token: int, written: str) -> None:
        was_thinking, self._thinking = self._thinking, answer_in(written, self._prompt) is None
        self._held = [] if was_thinking or self._thinking else [*self._held, token]
        if self._thinking or may_open_thinking(written):
            return
        if self._on_text:
            self._on_text(written)
        while self._held:
            self._pass_on(self._held.pop(0))

    def _pass_on(self, token: int) -> None:
        piece = self._table.text(self._tokenizer, [token])
        if not self._streamer or (self._numbered and self._is_numbering(piece)):
            return
        joins = self._needs_space and piece[:1].isalpha() and not is_unspaced(piece)
        for each in (*self._table.spelled([" "] * joins), token):
            self._streamer.put(torch.tensor([each]))
        self._needs_space = False

    def _is_numbering(self, piece: str) -> bool:
        """Some vocabularies join a line's break to the full stop before it, and that token is the story's."""
        is_part = piece.startswith("\n") or (self._in_number and (piece.isdigit() or piece == "."))
        self._in_number = piece.endswith("\n") or (is_part and not piece.endswith("."))
        return is_part


class AgreedTokens(LogitsProcessor):
    """Streams a beam search: each token once every beam has it, and the rest when the best beam is known."""

    def __init__(self, streamer: BaseStreamer, end_ids: Sequence[int]) -> None:
        self._streamer, self._end_ids = streamer, list(end_ids)
        self._sent = 0
        self._may_have_ended = False  # A beam that has ended is no longer among the rows, and may still win.

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if not self._sent:
            self._streamer.put(input_ids[:1].cpu())
            self._sent = input_ids.shape[1]
        if not self._may_have_ended:
            self._send(input_ids[0, : int((input_ids == input_ids[0]).all(0).cumprod(0).sum())])
            self._may_have_ended = bool(scores[:, self._end_ids].isfinite().any())
        return scores

    def finish(self, best: Tensor) -> None:
        self._send(best)
        self._streamer.end()

    def _send(self, sequence: Tensor) -> None:
        for token in sequence[self._sent :].cpu():
            self._streamer.put(token[None])
        self._sent = len(sequence)
