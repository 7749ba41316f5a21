"""The language model's part in telling: stories from drafts, captions from scenes, and titles."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..data.sentences import split_sentences
from ..decoding.album import SeenAlbum
from ..decoding.planner import VisualPlanner
from ..decoding.prompts import Prompt, Prompter, start_of_text
from ..decoding.record import Step
from ..decoding.thinking import answer_in
from ..decoding.tokens import end_tokens, token_table
from ..decoding.worked_examples import CAPTIONS
from ..decoding.writer_tasks import caption_task, title_task
from ..decoding.writing import plain_steps
from .draft import WINDOW, Draft
from .generation import generate
from .options import Manner
from .streaming import StoryStream

_TOKENS_PER_WORD = 16  # A byte-level tokenizer needs as many in a script that it hardly knows.
_FREE_LENGTH_TOKENS = 256
_TITLE_TOKENS = 16
# With one of these, the user has chosen how to search.
_SEARCH_OPTIONS = frozenset(
    {"num_beams", "do_sample", "generation_config", "assistant_model", "prompt_lookup_num_tokens"}
)


class Narrator:
    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, has_names: bool) -> None:
        self._model, self._tokenizer = model, tokenizer
        self.prompter = Prompter(model, tokenizer)
        self.writes_from_cues = bool(self.prompter.profile and not self.prompter.is_writer)
        self.vist_form = bool(self.prompter.profile and self.prompter.profile.vist_form)
        self._avoids_placeholders = self.vist_form and not has_names

    def write(self, drafts: list[Draft], manner: Manner, show: Callable[[Draft], Any] | None = None) -> list[Draft]:
        """Each draft told to its end. `show` is called after each token, for a lone draft."""
        drafts, streamer = list(drafts), manner.options.get("streamer")
        stream = StoryStream(self._tokenizer, streamer, self.prompter.is_writer) if streamer or show else None
        if stream and len(drafts) > 1:
            raise ValueError("a streamer takes one story at a time; use tell, or batch_size=1")
        try:
            while unfinished := [index for index, draft in enumerate(drafts) if draft.finished is None]:
                written = self._next_windows([drafts[index] for index in unfinished], manner, stream, show)
                for index, draft in zip(unfinished, written, strict=True):
                    drafts[index] = draft
        finally:
            if stream:
                stream.close()
        return drafts

    def captions(self, photos: list[SeenAlbum]) -> list[str]:
        """For albums of one photo each."""
        examples = "".join(f"{caption_task(scene)} {caption}\n\n" for scene, caption in CAPTIONS.items())
        prompts = [examples + caption_task(str(photo.scenes[0])) for photo in photos]
        texts = self._complete(prompts, [self._planner(photos)], self._budget(photos[0]))
        return [next(iter(split_sentences(text)), "") for text in texts]

    def titles(self, first_sentences: Sequence[str]) -> list[str]:
        """Empty, unless the model has learned to write them."""
        if not (self.prompter.is_writer and first_sentences):
            return [""] * len(first_sentences)
        texts = self._complete(list(map(title_task, first_sentences)), [], _TITLE_TOKENS)
        return [text.strip(' ."') for text in texts]

    def _next_windows(
        self, drafts: list[Draft], manner: Manner, stream: StoryStream | None, show: Callable[[Draft], Any] | None
    ) -> list[Draft]:
        options = dict(manner.options)
        end_ids = end_tokens(self._model, self._tokenizer, options.get("eos_token_id"))
        windows, briefs = [draft.window for draft in drafts], [draft.brief for draft in drafts]
        openings = [brief.opening for brief in briefs]
        planner = self._planner(windows, opening=openings, eos_token_id=end_ids or None, record=manner.record)
        prompts = planner._prompts(briefs)
        if self._avoids_placeholders:  # With no names to give, a story is better without them.
            brackets = token_table(self._tokenizer).matching(r".*[\[\]]").tolist()
            options["suppress_tokens"] = [*(options.get("suppress_tokens") or ()), *brackets]
        if self.prompter.is_writer and manner.seed is None and _SEARCH_OPTIONS.isdisjoint(options):
            options["num_beams"] = windows[0].settings.writer_beams
        if stream:
            stream.begin(prompts[0].text, end_ids, show and partial(_show_so_far, show, drafts[0], prompts[0]))
            options["streamer"] = stream

        rows, start = generate(
            self._model,
            self._tokenizer,
            [prompt.input for prompt in prompts],
            [planner],
            end_ids=end_ids,
            budget=self._budget(windows[0]),
            seed=manner.seed,
            options=options,
        )
        continued = []
        for index, (draft, prompt, row) in enumerate(zip(drafts, prompts, rows, strict=True)):
            steps = planner.steps(row, index) if manner.record else plain_steps(self._tokenizer, row[start:], end_ids)
            continued.append(draft.continued(prompt, steps, ended=not set(end_ids).isdisjoint(row[start:])))
        return continued

    def _planner(self, albums: list[SeenAlbum], **options: Any) -> VisualPlanner:
        return VisualPlanner(albums, self._model, self._tokenizer, preset=albums[0].settings, **options)

    def _complete(self, tasks: list[str], processors: list[Any], budget: int) -> list[str]:
        """The line that the model writes after each task."""
        tokenizer, end_ids = self._tokenizer, end_tokens(self._model, self._tokenizer)
        prompts = [start_of_text(tokenizer) + task for task in tasks]
        rows, start = generate(self._model, tokenizer, prompts, processors, end_ids=end_ids, budget=budget, options={})
        texts = ("".join(step.text for step in plain_steps(tokenizer, row[start:], end_ids)) for row in rows)
        return [(answer_in(text, "") or "").strip().partition("\n")[0] for text in texts]

    @staticmethod
    def _budget(album: SeenAlbum) -> int:
        """Tokens enough for a window's sentences at their longest. The planner ends the story well before."""
        sentences = WINDOW * (album.settings.sentences_per_image or 0)
        return sentences * album.settings.max_sentence_words * _TOKENS_PER_WORD or _FREE_LENGTH_TOKENS


def _show_so_far(show: Callable[[Draft], Any], draft: Draft, prompt: Prompt, text: str) -> None:
    show(draft.continued(prompt, [Step(text=text)], ended=False))
