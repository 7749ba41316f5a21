"""The presets. Each is a list of terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .term import BuiltInTerm
from .terms import TERMS
from .terms.answers import Answers
from .terms.degeneration import Degeneration
from .terms.inventions import Inventions
from .terms.owners_names import OwnersNames
from .terms.photo_score import PhotoScore
from .terms.plain_prose import PlainProse
from .terms.repeats import Repeats
from .terms.sentence_length import SentenceLength
from .terms.shown_words import ShownWords
from .terms.word_bonus import WordBonus

# Every token is kept, since a grammar that runs after the planner may allow none of the best few.
_NOTHING_IMPOSED = {"sentences_per_image": None, "num_candidates": None}


@dataclass(frozen=True)
class Preset:
    terms: Sequence[BuiltInTerm]
    with_scenes: Sequence[BuiltInTerm] | None = None  # in their place, where the prompt holds the scenes
    with_task: Sequence[BuiltInTerm] | None = None  # in their place, for a task of the caller's own
    step: Mapping[str, Any] = field(default_factory=dict)  # the other settings

    def as_settings(self) -> dict[str, Any]:
        values = flat(self.terms)

        def differences(terms: Sequence[BuiltInTerm] | None) -> dict[str, Any]:
            return {name: value for name, value in flat(terms or self.terms).items() if value != values[name]}

        with_task = differences(self.with_task) | (_NOTHING_IMPOSED if self.with_task else {})
        return {**values, "with_scenes": differences(self.with_scenes), "with_task": with_task, **self.step}


def flat(terms: Sequence[BuiltInTerm]) -> dict[str, Any]:
    """The value of every term's settings, where only these terms are on."""
    off = {name: value for kind in TERMS for name, value in kind()}
    return off | {name: getattr(term, name) for term in terms for name in term.model_fields_set}


_WITH_SCENES = [
    SentenceLength(min_sentence_words=6, long_sentence_words=13),
    Repeats(repeat_penalty=1.5),
    PlainProse(plain_prose=True),
    Inventions(invention_penalty=6),
    OwnersNames(name_bonus=4),
]
_WITHOUT_SCENES = [
    SentenceLength(min_sentence_words=6, long_sentence_words=10),
    Repeats(repeat_penalty=1.5),
    PlainProse(plain_prose=True),
    OwnersNames(name_bonus=4),
    WordBonus(bonus=2, cued_bonus=0.8, cue_order=1, urgency=0.2),
    ShownWords(absence_penalty=3),
]
_WITH_TASK = [ShownWords(sight=1), Answers(answer_weight=10)]

_AS_PUBLISHED = {"num_candidates": 45, "sigma": 1, "lexicon": False, "writer_beams": 1}

PRESETS = {
    "default": Preset(_WITHOUT_SCENES, _WITH_SCENES, _WITH_TASK),
    "fast": Preset(_WITHOUT_SCENES, _WITH_SCENES, _WITH_TASK, {"num_candidates": None, "writer_beams": 1}),
    "paper": Preset(
        [Degeneration(degeneration_penalty=0.01), PhotoScore(strength=1, scorer_reads="story", contest_margin=None)],
        step={**_AS_PUBLISHED, "rule": "paper"},
    ),
    "magic": Preset(
        [Degeneration(degeneration_penalty=0.1), PhotoScore(strength=2, scorer_reads="story", contest_margin=None)],
        step={**_AS_PUBLISHED, "rule": "magic", "merge_photos": True},
    ),
}
