"""Passing a story on while it is written."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor
from transformers import PreTrainedTokenizerBase
from transformers.generation import BaseStreamer

from ..decoding.tokens import token_table


class StoryStream(BaseStreamer):
    """Stands between `generate()`, which is called once a window, and a user's streamer or callback.

    The streamer gets one prompt, then the story without the writer's line numbers, and one `end()`, from `close()`.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, streamer: BaseStreamer | None, numbered: bool) -> None:
        self._tokenizer, self._table, self._streamer, self._numbered = (
            tokenizer,
            token_table(tokenizer),
            streamer,
            numbered,
        )
        self._windows = 0
        self._last: Tensor | None = None  # an end token, which may not be the story's

    def begin(self, end_ids: Sequence[int], on_text: Callable[[str], Any] | None) -> None:
        """`on_text` is called with all that the model has written in this window."""
        self._end_ids, self._on_text = end_ids, on_text
        self._tokens: list[int] | None = None
        self._windows += 1
        self._in_number = False

    def put(self, value: Tensor) -> None:
        if self._tokens is None:  # The prompt comes first.
            self._tokens = []
            if self._streamer and self._windows == 1:
                self._streamer.put(value)
            return
        self._tokens += value.flatten().tolist()
        if self._on_text:
            self._on_text(self._table.text(self._tokenizer, self._tokens).rstrip("\ufffd"))
        for token in value.flatten().split(1):
            self._last = token if int(token) in self._end_ids else None
            if self._streamer and self._last is None and not self._is_numbering(int(token)):
                self._streamer.put(token)

    def end(self) -> None:
        """A window has ended, but the story may go on."""

    def close(self) -> None:
        if self._streamer:
            if self._last is not None:
                self._streamer.put(self._last)
            self._streamer.end()

    def _is_numbering(self, token: int) -> bool:
        piece = self._table.text(self._tokenizer, [token]) if self._numbered else "text"
        is_part = piece.startswith("\n") or (self._in_number and (piece.isdigit() or piece == "."))
        self._in_number = is_part and piece != "."
        return is_part
