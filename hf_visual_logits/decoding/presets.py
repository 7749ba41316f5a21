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


def _preset(terms: list[Any], with_scenes: list[Any] | None = None, **others: Any) -> dict[str, Any]:
    """The settings that switch on these terms and no others."""
    values, instead = _values(terms), _values(with_scenes or terms)
    return values | {"with_scenes": {name: instead[name] for name in values if instead[name] != values[name]}} | others


def _values(terms: list[Any]) -> dict[str, Any]:
    off = {name: value for kind in _WORDING + _PHOTO_WORDS + _WEIGHING for name, value in asdict(kind()).items()}
    return off | {name: getattr(term, name) for term in terms for name in _own_fields(type(term))}


def _own_fields(kind: type) -> list[str]:
    """Foresight also reads the bonus's settings, but they do not switch it on."""
    return list(get_annotations(kind)) or [field.name for field in fields(kind)]


_WORDING: tuple[type, ...] = (SentenceLength, Fillers, Repeats, PlainProse, Inventions, OwnersNames)
_PHOTO_WORDS: tuple[type, ...] = (WordBonus, AbsentWords)
_WEIGHING: tuple[type, ...] = (Foresight, Degeneration, PhotoScore)

_WITH_SCENES = [
    SentenceLength(min_sentence_words=8, long_sentence_words=13),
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
    AbsentWords(absence_penalty=3),
]

PRESETS = {
    "default": _preset([*_WITHOUT_SCENES, Foresight(foresight=1)], _WITH_SCENES, num_candidates=6, writer_beams=4),
    "fast": _preset(_WITHOUT_SCENES, _WITH_SCENES, num_candidates=None, writer_beams=1),
    "paper": _preset(
        [Degeneration(degeneration_penalty=0.01), PhotoScore(strength=1, scorer_reads="story", contest_margin=None)],
        num_candidates=45,
        rule="paper",
        sigma=1,
        lexicon=False,
        writer_beams=1,
    ),
    "magic": _preset(
        [Degeneration(degeneration_penalty=0.1), PhotoScore(strength=2, scorer_reads="story", contest_margin=None)],
        num_candidates=45,
        rule="magic",
        sigma=1,
        lexicon=False,
        merge_photos=True,
        writer_beams=1,
    ),
}


@dataclass(frozen=True)
class Terms:
    """The terms that some settings switch on, in the order of a step."""

    settings: Settings
    wording: list[Term]
    photo_words: list[Term]
    weighing: list[WeighingTerm]

    @classmethod
    def of(cls, settings: Settings, holds_scenes: bool = False) -> "Terms":
        settings = settings_for(settings, settings.with_scenes) if holds_scenes else settings
        wording, photo_words, weighing = (
            _switched_on(kinds, settings) for kinds in (_WORDING, _PHOTO_WORDS, _WEIGHING)
        )
        return cls(settings, [*wording, *settings.terms], photo_words, weighing)

    def foresees(self, state: StoryState) -> bool:
        return any(isinstance(term, Foresight) and term.looks_ahead(state) for term in self.weighing)


def _switched_on(kinds: tuple[type, ...], settings: Settings) -> list[Any]:
    terms = [kind(**{field.name: getattr(settings, field.name) for field in fields(kind)}) for kind in kinds]
    return [t for t in terms if any(getattr(t, name) != getattr(type(t), name) for name in _own_fields(type(t)))]


def settings_for(preset: str | Settings, overrides: Mapping[str, Any]) -> Settings:
    if not isinstance(preset, Settings) and preset not in PRESETS:
        raise ValueError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    if unknown := [name for name in overrides if name not in Settings.model_fields]:
        raise ValueError(f"unknown setting {unknown[0]!r}; choose from {', '.join(Settings.model_fields)}")
    values = dict(preset if isinstance(preset, Settings) else PRESETS[preset])
    given = {*overrides}
    if isinstance(preset, Settings) and "with_scenes" not in preset.model_fields_set:
        given |= preset.model_fields_set
    values["with_scenes"] = {name: value for name, value in values["with_scenes"].items() if name not in given}
    try:
        settings = Settings(**{**values, **overrides})
    except ValidationError as error:
        problem = error.errors()[0]
        setting = f"{problem['loc'][0]}={problem['input']!r}: " if problem["loc"] else ""
        raise ValueError(setting + problem["msg"].removeprefix("Value error, ")) from None
    if others := settings.with_scenes.keys() - _values([]).keys():
        raise ValueError(f"with_scenes takes the settings of terms, and {others.pop()!r} is none")
    return settings
