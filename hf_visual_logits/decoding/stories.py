"""From `input_ids` to a `StoryState` for each row that has an album."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from transformers import PreTrainedTokenizerBase

from ..data.sentences import find_sentences
from .album import SeenAlbum
from .history import Row, Tokens
from .prompts import Prompt
from .state import StoryState
from .thinking import answer_in
from .tokens import token_table


class Stories:
    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, albums: Sequence[SeenAlbum | None], openings: Sequence[str]
    ) -> None:
        self._albums, self._openings = albums, openings
        self._tokenizer, self._table = tokenizer, token_table(tokenizer)
        self._built: list[dict[str, Prompt]] = [{} for _ in albums]
        self._prompts: dict[tuple[int, Tokens], Prompt] = {}

    def expect(self, album: int, prompt: Prompt) -> None:
        """Whoever builds a prompt says what is in it. That counts for the rows whose prompt turns out to hold it."""
        text = self._table.text(self._tokenizer, self._tokenizer(prompt.input, verbose=False).input_ids)
        self._built[album][text.strip()] = prompt

    def forget_prompts(self) -> None:
        self._prompts.clear()

    def states(self, rows: Sequence[Row]) -> list[StoryState]:
        return [self._state(row, album) for row in rows if (album := self._albums[row.album])]

    def _state(self, row: Row, album: SeenAlbum) -> StoryState:
        prompt, story = self._prompt(row, album), self._story(row, album)
        sentences = find_sentences(story or "", skip_preamble=not prompt.numbered, typed=len(self._openings[row.album]))
        return StoryState(row, album, prompt, self._table, sentences, story is None, partial(self._after, row, album))

    def _after(self, row: Row, album: SeenAlbum, token: int) -> str:
        return self._story(replace(row, story=(*row.story, token)), album) or ""

    def _story(self, row: Row, album: SeenAlbum) -> str | None:
        answer = answer_in(self._table.text(self._tokenizer, row.story), self._prompt(row, album).text)
        return None if answer is None else self._openings[row.album] + answer

    def _prompt(self, row: Row, album: SeenAlbum) -> Prompt:
        if (key := (row.album, row.prompt)) not in self._prompts:
            text = self._table.text(self._tokenizer, row.prompt)
            built = (prompt for known, prompt in reversed(self._built[row.album].items()) if known in text)
            self._prompts[key] = replace(next(built, Prompt(text, text, album.settings.prompt_holds)), text=text)
        return self._prompts[key]
