"""A writer takes prompts and gives text. The local one runs `generate()` with the planner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from transformers import PreTrainedModel

from ..decoding.planner import VisualPlanner
from ..decoding.settings import Settings, settings_for
from ..formats.steps import Step
from ..models.quantizing import precision_of
from ..models.tokens import end_tokens, plain_steps
from ..prompts.format import Prompt, PromptFormat
from ..text.thinking import answer_in
from .generation import generate
from .streaming import StoryStream

# The photos in one prompt. Small models lose count in a longer list, and in windows the time grows only linearly.
WINDOW = 8

_TOKENS_PER_WORD = 16  # A byte-level tokenizer needs as many in a script that it hardly knows.
_FREE_LENGTH_TOKENS = 256
_LINE_TOKENS = 16  # for a line that no planner ends
_ONLY_WHAT_IS_SHOWN = {"absence_penalty": 100}  # as good as a ban, which would risk leaving no token
# With one of these, the user has chosen how to search.
_SEARCH_OPTIONS = frozenset({"num_beams", "do_sample", "assistant_model", "prompt_lookup_num_tokens"})


class Answer(NamedTuple):
    steps: Sequence[Step]  # one for each token if they were recorded, and else one that is only text
    ended: bool  # by itself, and not at the token limit
    sentences: Sequence[str] | None = None  # the window's, with its opening, if the writer has kept them apart


class Writer(Protocol):
    """It serves one call of a `Storyteller`."""

    format: PromptFormat
    settings: Settings
    seed: int | None
    options: dict[str, Any]

    @property
    def made_with(self) -> dict[str, Any]:
        """What a story records of this kind of writer, and those of its settings that act on it."""

    def write(self, prompts: Sequence[Prompt], on_text: Callable[..., Any] | None = None) -> list[Answer]:
        """Stories, or windows of them. `on_text` is called with a lone answer's text so far, or also its sentences."""

    def lines(self, prompts: Sequence[Prompt]) -> list[str]:
        """One line for each, such as a caption or a title. The options for stories do not apply."""

    def truer(self, captions: Sequence[tuple[Prompt, str]]) -> list[str]:
        """Each prompt's caption anew, without the words that its photo does not show."""

    def close(self) -> None:
        """The stories are whole, or have failed."""


@dataclass
class LocalWriter:
    model: PreTrainedModel
    format: PromptFormat
    settings: Settings
    seed: int | None = None
    record: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # for generate()
    _stream: StoryStream | None = None

    @property
    def made_with(self) -> dict[str, Any]:
        return {"dtype": precision_of(self.model), "settings": self.settings.as_json()}

    def write(self, prompts: Sequence[Prompt], on_text: Callable[[str], Any] | None = None) -> list[Answer]:
        tokenizer, options = self.format.tokenizer, dict(self.options)
        end_ids = end_tokens(self.model, tokenizer, options.get("eos_token_id"))
        planner = self._planner(prompts, eos_token_id=end_ids or None, record=self.record)
        if unwanted := self.format.unwanted_tokens():
            options["suppress_tokens"] = [*(options.get("suppress_tokens") or ()), *unwanted]
        if self.format.searches_with_beams and self.seed is None and _SEARCH_OPTIONS.isdisjoint(options):
            options["num_beams"] = self.settings.writer_beams
        if on_text or options.get("streamer"):
            if len(prompts) > 1:
                raise ValueError("a streamer takes one story at a time; use tell, or batch_size=1")
            self._stream = self._stream or StoryStream(tokenizer, options.get("streamer"), prompts[0].numbered)
            self._stream.begin(prompts[0].text, end_ids, on_text)
            options["streamer"] = self._stream

        inputs = [prompt.input for prompt in prompts]
        rows, start = generate(
            self.model,
            tokenizer,
            inputs,
            [planner],
            end_ids=end_ids,
            budget=self._budget,
            seed=self.seed,
            options=options,
        )
        return [
            Answer(
                planner.steps(row, index) if self.record else [Step(text=self._text(row[start:], end_ids))],
                ended=not set(end_ids).isdisjoint(row[start:]),
            )
            for index, row in enumerate(rows)
        ]

    def lines(self, prompts: Sequence[Prompt]) -> list[str]:
        if not prompts:
            return []
        tokenizer, inputs = self.format.tokenizer, [prompt.input for prompt in prompts]
        end_ids = end_tokens(self.model, tokenizer)
        planners, budget = ([self._planner(prompts)], self._budget) if prompts[0].album else ([], _LINE_TOKENS)
        rows, start = generate(self.model, tokenizer, inputs, planners, end_ids=end_ids, budget=budget, options={})
        written = (answer_in(self._text(row[start:], end_ids), "") or "" for row in rows)
        whole = (prompt.brief.opening + text for prompt, text in zip(prompts, written, strict=True))
        return [text.strip().partition("\n")[0] for text in whole]

    def truer(self, captions: Sequence[tuple[Prompt, str]]) -> list[str]:
        strict = replace(self, settings=settings_for(self.settings, _ONLY_WHAT_IS_SHOWN))
        return strict.lines([prompt for prompt, _ in captions])

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def _text(self, tokens: list[int], end_ids: list[int]) -> str:
        return "".join(step.text for step in plain_steps(self.format.tokenizer, tokens, end_ids))

    def _planner(self, prompts: Sequence[Prompt], **options: Any) -> VisualPlanner:
        albums, openings = [prompt.album for prompt in prompts], [prompt.brief.opening for prompt in prompts]
        planner = VisualPlanner(
            albums, self.model, self.format.tokenizer, preset=self.settings, opening=openings, **options
        )
        planner.expect(prompts)
        return planner

    @property
    def _budget(self) -> int:
        """Tokens enough for a window's sentences at their longest. The planner ends the story well before."""
        sentences = WINDOW * (self.settings.sentences_per_image or 0)
        return sentences * self.settings.max_sentence_words * _TOKENS_PER_WORD or _FREE_LENGTH_TOKENS
