"""All settings as one flat object, and the way from a preset and keywords to the terms that a step runs."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, create_model, model_validator

from .presets import PRESETS, flat
from .rules import AGGREGATES, RULES
from .state import CASES, Case, StoryState
from .step_settings import StepSettings
from .term import BuiltInTerm, Term
from .terms import TERMS
from .terms.foresight import Foresight
from .weighing import WeighingTerm

_DEFAULT = PRESETS["default"].as_settings()
_OF_TERMS: dict[str, Any] = {
    name: (info.rebuild_annotation(), Field(_DEFAULT[name], description=info.description))
    for kind in TERMS
    for name, info in kind.model_fields.items()
}
_StepAndTerms: Any = create_model("StepAndTerms", __base__=StepSettings, **_OF_TERMS)


class Settings(_StepAndTerms):
    """Every setting, with its value in the `default` preset. Pass one as `preset=`, or its fields as keywords."""

    with_scenes: dict[str, bool | int | float | None] = Field(
        default=_DEFAULT["with_scenes"],
        description="Values of the terms' settings that hold instead where the prompt holds the scenes. "
        "A setting that is given by keyword holds there too.",
    )
    with_task: dict[str, bool | int | float | None] = Field(
        default=_DEFAULT["with_task"],
        description="The same for a task of your own. It may also hold sentences_per_image and num_candidates.",
    )
    terms: tuple[Term, ...] = Field(default=(), description="Terms of your own.")

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.rule is RULES["magic"] and self.degeneration_penalty > 1:
            raise ValueError("degeneration_penalty is a share in the magic rule, so it is at most 1")
        if others := self.with_scenes.keys() - _OF_TERMS.keys():
            raise ValueError(f"with_scenes takes the settings of terms, and {others.pop()!r} is none")
        if others := self.with_task.keys() - _OF_TERMS.keys() - _DEFAULT["with_task"].keys():
            raise ValueError(f"with_task takes the settings of terms, and {others.pop()!r} is none")
        return self

    def as_json(self) -> dict[str, Any]:
        """For a record of how a story was made. Functions go by their names."""
        names = {id(function): name for name, function in (*RULES.items(), *AGGREGATES.items())}

        def name_of(function: Any) -> str:
            return names.get(id(function)) or getattr(function, "__name__", type(function).__name__)

        values = self.model_dump(mode="json", fallback=name_of, exclude={"terms"})
        return values | {"terms": list(map(name_of, self.terms))}


Settings.__doc__ = f"{Settings.__doc__}\n\nAttributes:\n" + "".join(
    f"    {name}: {info.description}\n" for name, info in Settings.model_fields.items()
)


def settings_for(preset: str | Settings, overrides: Mapping[str, Any]) -> Settings:
    if isinstance(preset, Settings):
        own = preset.model_fields_set  # A `Settings(...)` that leaves a case to the defaults holds in that case too.
        values = {name: value for name, value in preset if name in own or name not in CASES}
        return Settings.of(overridden(overridden({case: _DEFAULT[case] for case in CASES}, values, own), overrides))
    if preset not in PRESETS:
        raise ValueError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    return Settings.of(overridden(PRESETS[preset].as_settings(), overrides))


def overridden(
    values: Mapping[str, Any], given: Mapping[str, Any], names: Container[str] | None = None
) -> dict[str, Any]:
    """A setting that is given holds in every case. `names` are those that count as given, if not all do."""
    names = given if names is None else names
    cases: dict[str, Any] = {
        case: {k: v for k, v in values[case].items() if k not in names} for case in CASES if case in values
    }
    return {**values, **cases, **given}


@dataclass(frozen=True)
class Terms:
    """The terms that some settings switch on, stage by stage."""

    settings: Settings
    wording: list[Term]
    photo_words: list[Term]
    weighing: list[WeighingTerm]
    chosen: frozenset[str]  # the terms' settings that are neither off nor as in `default`

    @classmethod
    def of(cls, settings: Settings, case: Case | None = None) -> "Terms":
        settings = settings_for(settings, getattr(settings, case)) if case else settings
        usual = _DEFAULT | (_DEFAULT[case] if case else {})
        chosen = (name for name, off in flat([]).items() if getattr(settings, name) not in (off, usual[name]))
        terms = cls(settings, [], [], [], frozenset(chosen))
        for kind in TERMS:
            if (term := kind(**{name: getattr(settings, name) for name in kind.model_fields})).is_on:
                getattr(terms, term.stage).append(term)
        terms.wording.extend(settings.terms)
        return terms

    def idle(self, state: StoryState) -> set[str]:
        """A message for each chosen setting that cannot act on this state's prompt."""
        terms = (term for term in (*self.wording, *self.photo_words, *self.weighing) if isinstance(term, BuiltInTerm))
        return {
            f"{name}={getattr(self.settings, name)} has no effect here: {reason}"
            for term in terms
            for names, reason in term.idle(state)
            for name in self.chosen.intersection(names)
        }

    @property
    def keep_every_token(self) -> bool:
        """Whether there is nothing to weigh, and so no need to narrow the tokens down to candidates."""
        return self.settings.num_candidates is None and not self.weighing and self.settings.rule is RULES["additive"]

    def foresee(self, state: StoryState) -> bool:
        return any(isinstance(term, Foresight) and term.looks_ahead(state) for term in self.weighing)
