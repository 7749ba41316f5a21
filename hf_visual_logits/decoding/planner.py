"""The logits processor that steers `generate()` through an album."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import LogitsProcessor, PreTrainedModel, PreTrainedTokenizerBase

from ..data.defaults import DEFAULT_SCORER
from ..data.folders import albums_of
from ..data.photos import Photo
from ..scoring.lexicon import load_lexicon
from ..scoring.loading import as_scorer
from ..scoring.scorer import Scorer, photo_embeddings
from .aggregates import photo_weights
from .bonus import WordBonus
from .history import History, Row
from .language_model import check_causal
from .lookahead import Lookahead, Outlook
from .pacing import constrain, only
from .photo_scores import contenders, log_photo_scores, mean_photo, text_cosines
from .position import Position, answer_in, locate
from .prompts import Messages, profile_of, read_prompt, story_prompt
from .record import Step, describe, sources_by_scorer
from .rules import Candidates, best_tokens
from .settings import settings_for
from .spellings import spellings_of
from .style import style_bonus
from .tokens import end_tokens, token_table
from .writing import plain_steps

_FEW_CANDIDATES = 8


@dataclass(frozen=True)
class _Album:
    photos: Tensor  # [photos, width]
    words: WordBonus | None

    @property
    def cues(self) -> list[list[str]]:
        return self.words.cues if self.words else [[] for _ in self.photos]


class _Choice(NamedTuple):
    """A row's step, up to the weighing of its candidates."""

    row: Row
    album: _Album
    position: Position
    log_p: Tensor  # [vocabulary]
    bonus: Tensor  # [vocabulary]
    tokens: Tensor  # [candidates]
    worth: Tensor | None  # [vocabulary]: the bonus that the word after this one would get


class VisualPlanner(LogitsProcessor):
    """Makes `model.generate(..., logits_processor=[planner])` write one sentence per photo, in order, and stop.

    A planner is cheap and belongs to one request at a time. It changes neither the model nor the tokenizer.

    Args:
        images: One album (photos or a folder) for every prompt, or a list of albums, one per prompt, in which
            None leaves that prompt unsteered.
        scorer: A name for `load_scorer`, or a `Scorer`.
        preset: `default`, `fast`, `paper` or `magic`.
        opening: The story's first words, with which the prompt ends. `prompt()` puts them there.
        attention_mask: The prompts' mask, where their padding cannot be told from their tokens.
        eos_token_id: The tokens that end a story, if `generate()` is given others than the model's own.
        record: Keep what was weighed at each step, for `steps()`.
        **settings: Values in place of the preset's, such as `num_candidates` (K), `strength` (γ),
            `degeneration_penalty` (β), `sigma`, `aggregate`, `logit_scale` and `sentences_per_image`.
    """

    def __init__(
        self,
        images: Any,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        scorer: str | Scorer = DEFAULT_SCORER,
        preset: str = "default",
        opening: str | Sequence[str] = "",
        attention_mask: Tensor | None = None,
        eos_token_id: int | Sequence[int] | None = None,
        record: bool = False,
        **settings: Any,
    ) -> None:
        self.settings = settings_for(preset, settings)
        albums, self._per_prompt = albums_of(images)
        self._openings = [opening] * len(albums) if isinstance(opening, str) else list(opening)
        if len(self._openings) != len(albums):
            raise ValueError(f"there are {len(self._openings)} openings for {len(albums)} albums")
        check_causal(model.config)
        self._end_ids = end_tokens(model, tokenizer, eos_token_id)
        if not self._end_ids and self.settings.sentences_per_image:
            raise ValueError("the model has no end-of-text token; pass eos_token_id=, or sentences_per_image=None")

        self._model, self._tokenizer = model, tokenizer
        self._table = token_table(tokenizer)
        self._ends = self._table.mask(self._end_ids)
        self._text = text = partial(self._table.text, tokenizer)
        self._read = lru_cache(256)(lambda tokens: read_prompt(tokenizer, text(tokens)))
        self._history = History(tokenizer, len(albums) if self._per_prompt else None, attention_mask)
        self._lookahead = Lookahead(model) if self.settings.degeneration_penalty else None
        self._scorer = as_scorer(scorer)
        self._scale = self.settings.logit_scale or float(self._scorer.logit_scale)
        self._albums = [None if photos is None else self._embed(photos) for photos in albums]
        self._record: dict[Row, Step] | None = {} if record else None

    @property
    def cues(self) -> list[Any]:
        """Each photo's words. With one album per prompt, one such list per album."""
        cues = [album.cues if album else [] for album in self._albums]
        return cues if self._per_prompt else cues[0]

    def prompt(self, messages: Messages | None = None) -> Any:
        """A prompt that holds the cues, after the given chat messages. With one album per prompt, a list."""
        profile, settings = profile_of(self._model, self._tokenizer), self.settings
        prompts = []
        for album, opening in zip(self._albums, self._openings, strict=True):
            cues = [words if settings.cues else [] for words in album.cues] if album else []
            prompts.append(
                story_prompt(self._tokenizer, profile, cues, settings.sentences_per_image, messages, opening)
            )
        return prompts if self._per_prompt else prompts[0]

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
        rows = self._history.follow(input_ids)
        if self._record and not rows[0].story:
            self._record = {row: step for row, step in self._record.items() if replace(row, story=()) in rows}
        # Logits are often wider than the vocabulary. The spare ones stand for no text.
        spare = scores.shape[1] - self._table.size
        log_p = pad(scores.float().cpu().log_softmax(-1), (0, -spare), value=-torch.inf)
        outcomes = {
            row.index: self._steer(row, album, log_p[row.index])
            for row in rows
            if (album := self._albums[row.album]) and log_p[row.index].max() > -torch.inf
        }
        outlooks = self._outlooks([choice for choice in outcomes.values() if isinstance(choice, _Choice)])
        steered = scores.clone()
        for index, outcome in outcomes.items():
            weighed = self._weigh(outcome, outlooks[index]) if isinstance(outcome, _Choice) else outcome
            steered[index] = pad(weighed, (0, spare), value=-torch.inf)
        return steered

    def _steer(self, row: Row, album: _Album, log_p: Tensor) -> Tensor | _Choice:
        """The row's scores, or the candidates that must be weighed for them."""
        if self.settings.sentences_per_image and not set(self._end_ids).isdisjoint(row.story):
            return only(log_p, self._ends)
        story = self._story(row)
        if story is None:  # The model is still thinking aloud.
            return only(log_p, ~self._ends)
        position = locate(story, len(album.photos), self.settings.sentences_per_image)
        log_p = constrain(log_p, position, self._ends, self._table, self.settings)
        if position.sentences_left == 0 and log_p[self._ends].max() > -torch.inf:
            return log_p
        prompt = self._read(row.prompt)
        style = style_bonus(row.story, prompt, position, self._table, self.settings)
        bonus = style + album.words(row.story, position, prompt) if album.words else style
        if self.settings.keeps_every_token and self._record is None:
            return log_p + bonus
        foresees = self._lookahead and self.settings.foresight
        worth = album.words.next_word(position, prompt) if album.words and foresees else None
        # A word that leads up to a photo's word has no bonus yet, so the model then names half of the candidates.
        rankings = [log_p + bonus] if worth is None else [log_p + bonus, log_p + style]
        tokens = best_tokens(rankings, self.settings.num_candidates or _FEW_CANDIDATES)
        return _Choice(row, album, position, log_p, bonus, tokens, worth)

    def _outlooks(self, choices: list[_Choice]) -> dict[int, Outlook]:
        """By row. All rows go through the model together."""
        if not (self._lookahead and choices):
            return {choice.row.index: Outlook(*torch.zeros(2, len(choice.tokens))) for choice in choices}
        outlooks = self._lookahead(
            [choice.row.prompt + choice.row.story for choice in choices],
            [tuple(choice.tokens.tolist()) for choice in choices],
            [choice.worth for choice in choices],
        )
        return {choice.row.index: outlook for choice, outlook in zip(choices, outlooks, strict=True)}

    def _weigh(self, choice: _Choice, outlook: Outlook) -> Tensor:
        row, album, position, log_p, bonus, tokens, worth = choice
        settings, penalty = self.settings, outlook.penalty
        if worth is not None:  # A word with a bonus of its own is not paid twice, or nouns would pile up.
            leads_on = (worth[tokens] == 0) & ~self._table.end_marks[tokens]
            bonus = bonus.index_add(0, tokens, settings.foresight * outlook.promise * leads_on)
            order = (log_p + bonus)[tokens].argsort(descending=True)
            tokens, penalty = tokens[order], penalty[order]
        prior = log_p + bonus
        log_q = torch.zeros(len(tokens))
        weights = photo_weights(position.photo, len(album.photos), settings.sigma)
        asked = contenders(prior[tokens], self._table.stems[tokens] > 0, settings.contest_margin)
        asked = asked if settings.strength else asked[:0]
        cosines = None
        if len(asked):
            cosines = text_cosines(self._scorer, self._candidate_texts(row, position, tokens[asked]), album.photos)
            log_q[asked] = log_photo_scores(cosines, weights, settings.aggregate, self._scale)
            if settings.contest_margin is not None:  # The winner must lose nothing to those that were not asked.
                log_q[asked] -= log_q[asked].max()

        candidates = Candidates(
            tokens, log_p[tokens], bonus[tokens], log_q, penalty, settings.strength, settings.degeneration_penalty
        )
        scores = settings.rule(candidates)
        if scores.shape != tokens.shape or scores.isnan().any():
            raise ValueError("rule must return one log-score, not NaN, for each candidate")

        if self._record is not None:
            sources = self._sources(album, position, tokens, cosines)
            weighed = describe(candidates, scores, asked, self._table.pieces, sources)
            self._record[row] = Step(photo=position.photo, weights=tuple(weights.tolist()), candidates=weighed)
        if settings.keeps_every_token:
            return prior
        return torch.full_like(log_p, -torch.inf).scatter_(0, tokens, scores.float())

    def _embed(self, photos: list[Photo]) -> _Album:
        embeddings = photo_embeddings(self._scorer, photos)
        embeddings = mean_photo(embeddings) if self.settings.merge_photos else embeddings
        if self.settings.lexicon is False:
            return _Album(embeddings, None)
        lexicon = load_lexicon(self._scorer, self.settings.lexicon)
        spellings = spellings_of(lexicon, self._tokenizer, self._table)
        return _Album(embeddings, WordBonus(lexicon, spellings, self._table, embeddings, self._scale, self.settings))

    def _story(self, row: Row, *more: int) -> str | None:
        answer = answer_in(self._text((*row.story, *more)), self._read(row.prompt).text)
        return None if answer is None else self._openings[row.album] + answer

    def _candidate_texts(self, row: Row, position: Position, tokens: Tensor) -> list[str]:
        """Decoded whole, since a candidate may finish a word or a character. Half a character is left out."""
        start = position.sentences.rest_start if self.settings.scorer_reads == "sentence" else 0
        return [(self._story(row, token) or "")[start:].replace("\ufffd", "").strip() for token in tokens.tolist()]

    def _sources(self, album: _Album, position: Position, tokens: Tensor, cosines: Tensor | None) -> list[int | None]:
        if album.words:
            return album.words.sources(tokens, position.photo)
        if cosines is not None and len(cosines) == len(tokens) and not self.settings.merge_photos:
            return sources_by_scorer(self._scale * cosines)
        return [None] * len(tokens)
