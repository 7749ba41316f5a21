"""Where each row's story stands, worked out from `input_ids`. It is all that a term sees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Literal, get_args

from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..models.tokens import TokenTable, token_table
from ..prompts.chats import chat_behind, task_in
from ..prompts.format import Prompt
from ..scoring.album import Album
from ..text.sentences import Sentences, find_sentences
from ..text.thinking import answer_in
from .history import Row, Tokens
from .photo_words import PhotoWords
from .step_settings import StepSettings

# The kinds of prompt for which a preset may have other terms.
Case = Literal["with_scenes", "with_task"]
CASES: tuple[Case, ...] = get_args(Case)


@dataclass(frozen=True)
class StoryState:
    """A story so far. A term of your own can rely on the properties here, and on `table.matching` and `.spelled`."""

    row: Row
    album: Album
    case: Case | None
    settings: StepSettings  # of that case
    prompt: Prompt
    log_p: Tensor = field(compare=False)  # [vocabulary], before any term
    tokenizer: PreTrainedTokenizerBase
    table: TokenTable
    sentences: Sentences
    thinking: bool  # The model is reasoning aloud, and the story has not begun.
    text_after: Callable[[int], str]  # the story, if this token came next
    words_of: Callable[[Album], PhotoWords | None]

    @property
    def words(self) -> PhotoWords | None:
        """How the lexicon suits the photos. It is worked out only if a term asks."""
        return self.words_of(self.album)

    @property
    def focus(self) -> int | None:
        """The current photo, or None in a task, which may be about any."""
        return None if self.case == "with_task" else self.photo

    @property
    def tokens(self) -> Tokens:
        """What the model has written."""
        return self.row.story

    @property
    def text(self) -> str:
        """The story, with its opening."""
        return self.sentences.text

    @property
    def sentence(self) -> str:
        """What there is of the current sentence."""
        return self.sentences.rest

    @property
    def photo(self) -> int:
        """The index of the photo that the current sentence is about."""
        return min(len(self.sentences.spans) // (self.settings.sentences_per_image or 1), len(self.album) - 1)

    @property
    def scene(self) -> str:
        """What that photo shows."""
        return str(self.album.scenes[self.photo])

    @property
    def sentences_left(self) -> int | None:
        """With the current one. None in free-length mode."""
        each = self.settings.sentences_per_image
        return each and max(len(self.album) * each - len(self.sentences.spans), 0)


class Stories:
    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        settings: Mapping[Case | None, StepSettings],
        albums: Sequence[Album | None],
        openings: Sequence[str],
    ) -> None:
        self._settings, self._albums, self._openings = settings, albums, openings
        self._words_of = cache(lambda album: album.lexicon and PhotoWords(album, settings[None], tokenizer))
        self._tokenizer, self._table = tokenizer, token_table(tokenizer)
        self._built: list[dict[str, Prompt]] = [{} for _ in albums]
        self._prompts: dict[tuple[int, Tokens], Prompt] = {}

    def expect(self, album: int, prompt: Prompt) -> None:
        """Whoever builds a prompt says what is in it. That counts for the rows whose prompt turns out to hold it."""
        text = self._table.text(self._tokenizer, self._tokenizer(prompt.input, verbose=False).input_ids)
        self._built[album][text.strip()] = prompt

    def forget_prompts(self) -> None:
        self._prompts.clear()

    def states(self, rows: Sequence[Row], log_p: Tensor) -> list[StoryState]:
        return [self._state(row, album, log_p[row.index]) for row in rows if (album := self._albums[row.album])]

    def _state(self, row: Row, album: Album, log_p: Tensor) -> StoryState:
        prompt, story = self._prompt(row), self._story(row)
        sentences = find_sentences(story or "", skip_preamble=not prompt.numbered, typed=len(self._openings[row.album]))
        return StoryState(
            row=row,
            album=(prompt.brief.messages and prompt.album) or album,  # A chat may bring its own photos.
            case=(case := self._case(prompt)),
            settings=self._settings[case],
            prompt=prompt,
            log_p=log_p,
            tokenizer=self._tokenizer,
            table=self._table,
            sentences=sentences,
            thinking=story is None,
            text_after=partial(self._after, row),
            words_of=self._words_of,
        )

    def _case(self, prompt: Prompt) -> Case | None:
        if prompt.verdicts is not None and self._takes_tasks:
            return "with_task"
        return "with_scenes" if prompt.holds == "scenes" else None

    @property
    def _takes_tasks(self) -> bool:
        """Whoever has asked for a count of sentences gets a story."""
        return self._settings["with_task"].sentences_per_image is None

    def _after(self, row: Row, token: int) -> str:
        return self._story(replace(row, story=(*row.story, token))) or ""

    def _story(self, row: Row) -> str | None:
        answer = answer_in(self._table.text(self._tokenizer, row.story), self._prompt(row).text)
        return None if answer is None else self._openings[row.album] + answer

    def _prompt(self, row: Row) -> Prompt:
        if (key := (row.album, row.prompt)) not in self._prompts:
            text = self._table.text(self._tokenizer, row.prompt)
            built = (prompt for known, prompt in reversed(self._built[row.album].items()) if known in text)
            self._prompts[key] = replace(next(built, None) or self._callers(row, text), text=text)
        return self._prompts[key]

    def _callers(self, row: Row, text: str) -> Prompt:
        """A prompt that no format has made. What it asks about is not thereby given."""
        chat = chat_behind(self._tokenizer, row.prompt) if self._takes_tasks else ()
        verdicts = task_in(chat, self._albums[row.album])
        return Prompt(text, "" if verdicts else text, self._settings[None].prompt_holds, verdicts=verdicts)
