"""The presets, each a list of terms, and the way from a preset and keywords to the terms that a step runs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from inspect import get_annotations
from typing import Any

from pydantic import ValidationError

from .settings import Settings
from .shaping import Term
from .state import StoryState
from .terms.absent_words import AbsentWords
from .terms.degeneration import Degeneration
from .terms.fillers import Fillers
from .terms.foresight import Foresight
from .terms.inventions import Inventions
from .terms.owners_names import OwnersNames
from .terms.photo_score import PhotoScore
from .terms.plain_prose import PlainProse
from .terms.repeats import Repeats
from .terms.sentence_length import SentenceLength
from .terms.word_bonus import WordBonus
from .weighing import WeighingTerm


def _preset(*terms: Any, **others: Any) -> dict[str, Any]:
    """The settings that switch on these terms and no others."""
    values = {name: value for kind in _WORDING + _PHOTO_WORDS + _WEIGHING for name, value in asdict(kind()).items()}
    for term in terms:
        values |= {name: getattr(term, name) for name in _own_fields(type(term))}
    return values | others


def _own_fields(kind: type) -> list[str]:
    """Foresight also reads the bonus's settings, but they do not switch it on."""
    return list(get_annotations(kind)) or [field.name for field in fields(kind)]


_WORDING: tuple[type, ...] = (SentenceLength, Fillers, Repeats, PlainProse, Inventions, OwnersNames)
_PHOTO_WORDS: tuple[type, ...] = (WordBonus, AbsentWords)
_WEIGHING: tuple[type, ...] = (Foresight, Degeneration, PhotoScore)

PRESETS = {
    "default": _preset(
        SentenceLength(min_sentence_words=6, long_sentence_words=10),
        Fillers(filler_penalty=1),
        Repeats(repeat_penalty=1.5),
        PlainProse(plain_prose=True),
        WordBonus(bonus=1.5, cued_bonus=0.8, cue_order=1, urgency=0.2),
        AbsentWords(absence_penalty=3),
        Foresight(foresight=1),
        Degeneration(degeneration_penalty=1),
        PhotoScore(strength=0.2),
        num_candidates=6,
    ),
    "fast": _preset(
        SentenceLength(min_sentence_words=6, long_sentence_words=10),
        Fillers(filler_penalty=1),
        Repeats(repeat_penalty=1.5),
        PlainProse(plain_prose=True),
        WordBonus(bonus=1.5, cued_bonus=0.8, cue_order=1, urgency=0.2),
        AbsentWords(absence_penalty=3),
        num_candidates=None,
    ),
    "paper": _preset(
        Degeneration(degeneration_penalty=0.01),
        PhotoScore(strength=1, scorer_reads="story", contest_margin=None),
        num_candidates=45,
        rule="paper",
        sigma=1,
        lexicon=False,
    ),
    "magic": _preset(
        Degeneration(degeneration_penalty=0.1),
        PhotoScore(strength=2, scorer_reads="story", contest_margin=None),
        num_candidates=45,
        rule="magic",
        sigma=1,
        lexicon=False,
        merge_photos=True,
    ),
}


@dataclass(frozen=True)
class Terms:
    """The terms that some settings switch on, in the order of a step."""

    wording: list[Term]
    photo_words: list[Term]
    weighing: list[WeighingTerm]

    @classmethod
    def of(cls, settings: Settings) -> "Terms":
        def switched_on(kinds: tuple[type, ...]) -> list[Any]:
            terms = [kind(**{field.name: getattr(settings, field.name) for field in fields(kind)}) for kind in kinds]
            return [
                t for t in terms if any(getattr(t, name) != getattr(type(t), name) for name in _own_fields(type(t)))
            ]

        return cls([*switched_on(_WORDING), *settings.terms], switched_on(_PHOTO_WORDS), switched_on(_WEIGHING))

    def foresees(self, state: StoryState) -> bool:
        return any(isinstance(term, Foresight) and term.looks_ahead(state) for term in self.weighing)


def settings_for(preset: str | Settings, overrides: Mapping[str, Any]) -> Settings:
    if not isinstance(preset, Settings) and preset not in PRESETS:
        raise ValueError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    if unknown := [name for name in overrides if name not in Settings.model_fields]:
        raise ValueError(f"unknown setting {unknown[0]!r}; choose from {', '.join(Settings.model_fields)}")
    try:
        return Settings(**{**dict(preset if isinstance(preset, Settings) else PRESETS[preset]), **overrides})
    except ValidationError as error:
        problem = error.errors()[0]
        setting = f"{problem['loc'][0]}={problem['input']!r}: " if problem["loc"] else ""
        raise ValueError(setting + problem["msg"].removeprefix("Value error, ")) from None
