"""The planner's settings, and the presets that give them values."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from .aggregates import AGGREGATES, Aggregate
from .rules import RULES, Rule

_Count = Annotated[int, Field(ge=1)]
_Weight = Annotated[float, Field(ge=0, le=1e6)]
_Scale = Annotated[float, Field(ge=1e-6, le=1e6)]


class Settings(BaseModel):
    """The values here are the `default` preset. docs/settings.md describes each."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    num_candidates: _Count | None = 6  # K
    strength: _Weight = 0.2  # γ
    degeneration_penalty: _Weight = 1.0  # β
    rule: Rule = RULES["additive"]

    sigma: _Scale = 0.7
    aggregate: Aggregate = AGGREGATES["planner"]
    logit_scale: _Scale | None = None
    merge_photos: bool = False
    scorer_reads: Literal["sentence", "story"] = "sentence"
    contest_margin: _Weight | None = 0.7

    lexicon: bool | Path | dict[str, int] | tuple[str, ...] = Field(default=True, union_mode="left_to_right")
    exclude_words: tuple[str, ...] = ()
    bonus: _Weight = 1.5
    cues: bool = True
    cued_bonus: _Weight = 0.8
    cue_order: _Weight = 1.0
    urgency: _Weight = 0.2
    foresight: _Weight = 1.0
    absence_penalty: _Weight = 3.0

    sentences_per_image: _Count | None = 1
    min_sentence_words: _Count = 6
    long_sentence_words: _Count | None = 10
    max_sentence_words: _Count = 40
    repeat_penalty: _Weight = 1.5
    filler_penalty: _Weight = 1.0
    plain_prose: bool = True

    @field_validator("rule", "aggregate", mode="before")
    @classmethod
    def _look_up(cls, value: Any, info: Any) -> Any:
        known: Mapping[str, Callable[..., Any]] = RULES if info.field_name == "rule" else AGGREGATES
        if isinstance(value, str) and value not in known:
            raise ValueError(f"choose from {', '.join(known)}, or pass a function")
        return known[value] if isinstance(value, str) else value

    @field_validator("exclude_words", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return [word.strip() for word in value.split(",")] if isinstance(value, str) else value

    @field_validator("lexicon", mode="before")
    @classmethod
    def _none_is_off(cls, value: Any) -> Any:
        return False if value is None else value

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.rule is RULES["magic"] and self.degeneration_penalty > 1:
            raise ValueError("degeneration_penalty is a share in the magic rule, so it is at most 1")
        return self

    @property
    def keeps_every_token(self) -> bool:
        """Whether there is nothing to weigh, and so no need to narrow the tokens down to candidates."""
        weighs = self.strength or self.degeneration_penalty or self.rule is not RULES["additive"]
        return self.num_candidates is None and not weighs

    def as_json(self) -> dict[str, Any]:
        """For a record of how a story was made. Functions go by their names."""
        names = {id(function): name for name, function in (*RULES.items(), *AGGREGATES.items())}
        return self.model_dump(mode="json", fallback=lambda f: names.get(id(f)) or getattr(f, "__name__", "custom"))


_PAPER: dict[str, Any] = {
    "num_candidates": 45,
    "strength": 1.0,
    "degeneration_penalty": 0.01,
    "rule": "paper",
    "sigma": 1.0,
    "aggregate": "planner",
    "scorer_reads": "story",
    "contest_margin": None,
    "lexicon": False,
    "foresight": 0.0,
    "absence_penalty": 0.0,
    "min_sentence_words": 1,
    "long_sentence_words": None,
    "max_sentence_words": 40,
    "repeat_penalty": 0.0,
    "filler_penalty": 0.0,
    "plain_prose": False,
}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "fast": {"num_candidates": None, "strength": 0.0, "degeneration_penalty": 0.0},
    "paper": _PAPER,
    "magic": {**_PAPER, "rule": "magic", "strength": 2.0, "degeneration_penalty": 0.1, "merge_photos": True},
}


def settings_for(preset: str, overrides: Mapping[str, Any]) -> Settings:
    if preset not in PRESETS:
        raise ValueError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    if unknown := [name for name in overrides if name not in Settings.model_fields]:
        raise ValueError(f"unknown setting {unknown[0]!r}; choose from {', '.join(Settings.model_fields)}")
    try:
        return Settings(**{**PRESETS[preset], **overrides})
    except ValidationError as error:
        problem = error.errors()[0]
        setting = f"{problem['loc'][0]}={problem['input']!r}: " if problem["loc"] else ""
        raise ValueError(setting + problem["msg"].removeprefix("Value error, ")) from None
