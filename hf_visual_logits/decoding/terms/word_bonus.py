"""A bonus for the words that stand out in the current photo."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Tensor

from ...text.sentences import count_words
from ..photo_words import PhotoWords
from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, BuiltInTerm, Idle

_RECENT_WORDS = 40
_PATIENCE = 8  # words, after which the pull towards a cue grows no further
_SUBJECT_AND_VERB = 2  # words, over which the bonus sets in. At once, it makes captions: "We cheering fans".
_MOST_WHEN_CUED = 4.5  # A model that knows its cues already would be pushed past its grammar by more.
_AFTER_ONE = 0.8  # what is left of the bonus after each word that a sentence has named
_CARRY = 2.0  # A word that is begun should be finished.


class WordValues(BuiltInTerm):
    """What each word of the lexicon would earn. The bonus and foresight both go by it."""

    bonus: Weight = Field(default=0.0, description="The weight of the bonus for a photo's words.")
    cued_bonus: Weight = Field(default=0.0, description="In place of `bonus` where the prompt holds the cues.")
    cue_order: Weight = Field(default=0.0, description="A bonus for this photo's cues, and a cost for later photos'.")
    urgency: Weight = Field(default=0.0, description="Added to it with each word, until the sentence names something.")

    def values(self, state: StoryState, words: PhotoWords, length: int) -> tuple[Tensor, Tensor]:
        """Both [words]: how well each suits the photo, and its bonus after a sentence's first `length` words."""
        cued, named = state.prompt.holds == "cues", words.named(state.photo, state.sentence)
        is_urgent = not named and state.sentences_left is not None
        pull = self.cue_order + self.urgency * min(length, _PATIENCE) * is_urgent
        fit = (self.cued_bonus if cued else self.bonus) * words.prominence(state.photo)
        fit += pull * words.is_cue[state.photo]
        # Diminishing returns. Without them a story is a string of synonyms.
        said = words.lexicon.find(state.text[-20 * _RECENT_WORDS :])[-_RECENT_WORDS:]
        bonus = fit * words.unsaid(tuple(said)) * (_AFTER_ONE**named * min(length / _SUBJECT_AND_VERB, 1))
        return fit, bonus.clamp(max=_MOST_WHEN_CUED) if cued else bonus


class WordBonus(WordValues):
    stage = "photo_words"

    def idle(self, state: StoryState) -> Iterator[Idle]:
        if state.album.lexicon is None:
            yield self.settings, "it needs photos and a lexicon"
        elif state.prompt.holds == "cues":
            yield ["bonus"], "the prompt holds cues; give cued_bonus"
        else:
            yield ["cued_bonus"], "the prompt holds no cues; give bonus"

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if not (words := state.words):
            return
        fit, bonus = self.values(state, words, count_words(state.sentence))
        if state.prompt.holds == "cues":  # A later photo's cue belongs in a later sentence.
            bonus = bonus - self.cue_order * words.is_cue[state.photo + 1 :].any(0)
        others = [words.spellings.spread(bonus)]
        # A word that is whole should stay so: "mess" had its bonus, and "messenger" must not keep it.
        last = words.lexicon.index.get(state.sentence.rpartition(" ")[2].lower())
        if last is not None and fit[last]:
            tails = state.table.matching("[a-z]")
            others.append((tails, (-_CARRY * fit[last]).expand(len(tails))))
        if begun := words.spellings.begun(state.tokens):
            tokens, carried = words.spellings.spread(_CARRY * fit, begun)
            yield tokens, carried
            others = [(ids, amounts * ~torch.isin(ids, tokens[carried > 0])) for ids, amounts in others]
        yield from others
