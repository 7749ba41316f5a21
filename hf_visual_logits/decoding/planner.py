"""The logits processor that steers `generate()` through an album."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, threshold
from transformers import LogitsProcessor, PreTrainedModel, PreTrainedTokenizerBase

from ..formats.steps import Step
from ..models.loading import check_causal
from ..models.tokens import end_tokens, plain_steps, token_table
from ..prompts.chats import Messages, photos_in
from ..prompts.format import Brief, Prompt
from ..prompts.kinds import format_of
from ..scoring.album import Album, Notes, albums_in
from ..scoring.captioner import Captioner
from ..scoring.scorer import Scorer
from .history import History, Row
from .lookahead.passes import Lookahead
from .pacing import pace
from .settings import Settings, Terms, settings_for
from .state import CASES, Stories, StoryState
from .term import add_bonuses
from .weighing import combine, describe, keep_candidates, shortlist

_BANNED = -1000.0  # Other processors often ban a token with a very low finite number.


class VisualPlanner(LogitsProcessor):
    """Makes `model.generate(..., logits_processor=[planner])` write one sentence per photo, in order, and stop.

    Where the prompt is a chat that ends with another task, such as a question, it gives sight and imposes no story.
    A planner is cheap and belongs to one request at a time. It changes neither the model nor the tokenizer.

    Args:
        images: One album (photos, a folder or an `Album`) for every prompt, or a list of albums, one per prompt,
            in which None leaves that prompt unsteered.
        scorer: A name for `load_scorer`, or a `Scorer`.
        preset: `default`, `fast`, `paper`, `magic`, or a `Settings`.
        notes: For each photo, the owner's words in place of its scene, or None. With several albums, a list of such.
        captioner: An image-to-text model's name, or a function from images to texts, as the source of scenes.
        opening: The story's first words, with which the prompt ends. `prompt()` puts them there.
        attention_mask: The prompts' mask, where their padding cannot be told from their tokens.
        eos_token_id: The tokens that end a story, if `generate()` is given others than the model's own.
        record: Keep what was weighed at each step, for `steps()`.
        **settings: Values in place of the preset's, such as `num_candidates` (K), `strength` (γ) and
            `degeneration_penalty` (β). `help(Settings)` lists them all.
    """

    def __init__(
        self,
        images: Any,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        scorer: str | Scorer | None = None,
        preset: str | Settings = "default",
        notes: Notes | Sequence[Notes | None] | None = None,
        captioner: str | Captioner | None = None,
        opening: str | Sequence[str] = "",
        attention_mask: Tensor | None = None,
        eos_token_id: int | Sequence[int] | None = None,
        record: bool = False,
        **settings: Any,
    ) -> None:
        self.settings = settings_for(preset, settings)
        check_causal(model.config)
        self._end_ids = end_tokens(model, tokenizer, eos_token_id)
        if not self._end_ids and self.settings.sentences_per_image:
            raise ValueError("the model has no end-of-text token; pass eos_token_id=, or sentences_per_image=None")
        albums, self._per_prompt = albums_in(images)
        self._openings = [opening] * len(albums) if isinstance(opening, str) else list(opening)
        if len(self._openings) != len(albums):
            raise ValueError(f"there are {len(self._openings)} openings for {len(albums)} albums")
        each_ones_notes = notes if notes is not None and self._per_prompt else [notes] * len(albums)
        if len(each_ones_notes) != len(albums):
            raise ValueError(f"there are notes for {len(each_ones_notes)} albums, but {len(albums)} albums")
        self._read = read = partial(self.settings.album_of, scorer=scorer, captioner=captioner)
        self._albums = [
            None if photos is None and self._per_prompt else read(photos, notes=own)
            for photos, own in zip(albums, each_ones_notes, strict=True)
        ]

        self._model, self._tokenizer, self._vocabulary_size = model, tokenizer, token_table(tokenizer).size
        self._terms = {case: Terms.of(self.settings, case) for case in (None, *CASES)}
        self._history = History(tokenizer, len(self._albums) if self._per_prompt else None, attention_mask)
        self._stories = Stories(
            tokenizer, {case: terms.settings for case, terms in self._terms.items()}, self._albums, self._openings
        )
        self._lookahead = Lookahead(model)
        self._record: dict[Row, Step] | None = {} if record else None

    @property
    def scenes(self) -> list[Any]:
        """What each photo shows; `str(scene)` is the phrase. With one album per prompt, one such list per album."""
        return self._unnested([album.scenes if album else [] for album in self._albums])

    @property
    def occasion(self) -> Any:
        """Such as "a wedding", or None. With one album per prompt, a list."""
        return self._unnested([album.occasion if album else None for album in self._albums])

    @property
    def cues(self) -> list[Any]:
        """Each photo's words. With one album per prompt, one such list per album."""
        return self._unnested([album.cues if album else [] for album in self._albums])

    def prompt(self, messages: Messages | None = None, *, instruction: str | None = None) -> Any:
        """A prompt for `tokenizer(...)` that holds the scenes. With one album per prompt, a list.

        Args:
            messages: A chat of your own. Each image part becomes the scene of its photo, or of the planner's next.
                Without such parts, the scenes are added to the task that the chat ends with.
            instruction: Who, where and in what tone, for a story.
        """
        briefs = [self.settings.shaped(Brief(instruction, opening, messages or ())) for opening in self._openings]
        albums = [album and self._as_in_chat(album, messages or ()) for album in self._albums]
        prompts = list(map(format_of(self._model, self._tokenizer).story, albums, briefs))
        self.expect(prompts)
        return self._unnested([prompt.input for prompt in prompts])

    def expect(self, prompts: Sequence[Prompt]) -> None:
        """Tell the planner what each album's prompt holds, if a `PromptFormat` made it, as `prompt()` does."""
        for album, prompt in enumerate(prompts):
            self._stories.expect(album, prompt)

    def steps(self, sequence: Tensor | Sequence[int], album: int = 0) -> list[Step]:
        """What was weighed for each token of the story in one row of the last `generate()` call's output."""
        if self._record is None:
            raise ValueError("steps() needs a planner made with record=True")
        row = self._history.row_of(torch.as_tensor(sequence).tolist(), album)
        return [
            replace(self._record.get(replace(row, story=row.story[:at]), step), token=step.token, text=step.text)
            for at, step in enumerate(plain_steps(self._tokenizer, row.story, self._end_ids))
        ]

    def reset(self) -> None:
        """Begin a new story. Needed only if the next prompt is an earlier sequence plus exactly one token."""
        self._history.reset()

    @torch.no_grad()
    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        log_p = scores.log_softmax(-1, dtype=torch.float32)  # [rows, vocabulary]
        log_p = threshold(_resized(log_p, self._vocabulary_size), _BANNED, -torch.inf, inplace=True)
        states = self._follow(input_ids, log_p)
        writing = pace(log_p, states, self._end_ids)
        terms = [self._terms[state.case] for state in writing]

        if self._record is None and all(each.keep_every_token for each in terms):
            steered = add_bonuses(log_p, [each.wording + each.photo_words for each in terms], writing)
        else:
            worded = add_bonuses(log_p.clone(), [each.wording for each in terms], writing)
            steered = add_bonuses(worded.clone(), [each.photo_words for each in terms], writing)
            self._weigh(log_p, worded, steered, writing, terms)

        steered = _resized(steered, scores.shape[1]).to(scores.dtype)
        if untouched := sorted(set(range(len(scores))) - {state.row.index for state in states}):
            steered[untouched] = scores[untouched]
        return steered

    def _as_in_chat(self, album: Album, messages: Messages) -> Album:
        """The photos of the chat's image parts, if it has any."""
        if not (parts := photos_in(messages)):
            return album
        if any(photo is None for photo in parts[len(album) :]):
            raise ValueError(f"the chat has {len(parts)} image parts, but the planner has {len(album)} photo(s)")
        photos = [album.photos[at] if photo is None else photo for at, photo in enumerate(parts)]
        if len(photos) <= len(album) and all(map(_is_same, photos, album.photos)):
            return album[: len(photos)]
        return self._read(photos, scorer=album.scorer)

    def _follow(self, input_ids: Tensor, log_p: Tensor) -> list[StoryState]:
        rows, is_new = self._history.follow(input_ids)
        if is_new:  # The model may have changed since the last story, as with `set_adapter`.
            self._lookahead.forget()
            self._stories.forget_prompts()
            self._record = None if self._record is None else {}
        all_banned = log_p[:, 0].isnan().tolist()
        states = self._stories.states([row for row in rows if not all_banned[row.index]], log_p)
        for message in {each for state in states for each in self._terms[state.case].idle(state)} if is_new else ():
            warnings.warn(message, stacklevel=1)
        return states

    def _weigh(
        self, log_p: Tensor, worded: Tensor, steered: Tensor, states: list[StoryState], terms: list[Terms]
    ) -> None:
        """Narrows these stories' rows of `steered` down to their candidates, with the rule's scores."""
        rows = list(zip(states, terms, strict=True))
        # A word that leads up to a photo's word has no bonus yet, so the model then names half of the candidates.
        foreseen = [state.row.index for state, each in rows if each.foresee(state)]
        shortlists = shortlist(log_p, steered, worded, foreseen, states, self.settings.num_candidates)
        looking = [any(term.looks_ahead(state) for term in each.weighing) for state, each in rows]
        aheads = self._lookahead(
            [state.row.prompt + state.tokens for state in states],
            [tuple(each.tokens.tolist()) if looks else () for each, looks in zip(shortlists, looking, strict=True)],
        )
        kept = []
        for (state, each), candidates, ahead in zip(rows, shortlists, aheads, strict=True):
            for term in each.weighing:
                candidates = term(candidates, state, ahead)
            combined = combine(candidates, self.settings.rule)
            if self._record is not None:
                self._record[state.row] = describe(candidates, combined, state)
            if not each.keep_every_token:
                kept.append((state.row.index, candidates.tokens, combined))
        keep_candidates(steered, kept)

    def _unnested(self, by_album: list[Any]) -> Any:
        return by_album if self._per_prompt else by_album[0]


def _is_same(photo: Any, other: Any) -> bool:
    are_paths = isinstance(photo, str | os.PathLike) and isinstance(other, str | os.PathLike)
    return photo is other or (are_paths and Path(photo).resolve() == Path(other).resolve())


def _resized(scores: Tensor, width: int) -> Tensor:
    """Logits are often wider than the vocabulary. The spare ones stand for no text."""
    return scores if scores.shape[1] == width else pad(scores, (0, width - scores.shape[1]), value=-torch.inf)
