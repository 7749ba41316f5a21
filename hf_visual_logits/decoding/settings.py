"""The planner's settings, by name. A term's fields are the settings of the same names."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ..scoring.vocabulary import PACKAGED
from .aggregates import AGGREGATES, Aggregate
from .rules import RULES, Rule
from .shaping import Term

_Count = Annotated[int, Field(ge=1)]
_Weight = Annotated[float, Field(ge=0, le=1e6)]
_Scale = Annotated[float, Field(ge=1e-6, le=1e6)]


class Settings(BaseModel):
    """Every setting, with its value in the `default` preset. Pass one as `preset=`, or its fields as keywords.

    Attributes:
        num_candidates: K, the tokens kept at each step. None keeps all of them, unless they are weighed.
        strength: γ, the weight of the scorer's verdict on each candidate.
        degeneration_penalty: β, the cost of a hidden state that is like an earlier one.
        rule: How the evidence is combined: additive, paper, magic, or a function of the candidates.
        sigma: The width of the Gaussian that weighs the photos around the current one.
        aggregate: How a text's matches to the photos are merged: planner, product, max, mean, local, or a function.
        logit_scale: The factor on cosines. None is the scorer's own.
        merge_photos: Put the album's mean in the place of every photo.
        scorer_reads: Whether the scorer is given the sentence or the whole story.
        contest_margin: Ask the scorer only about content words this close to the best. None asks about all.
        vocabulary: Files or folders of scene phrases, among which "packaged" is the package's own.
        lexicon: The picturable words: True for the packaged list, False for none, a file, or the words.
        exclude_words: Words that are never in a scene or a cue, and get no bonus.
        cues: Put the scenes, or the cues, into `prompt()`.
        prompt_holds: What a prompt of your own says of the photos: "scenes" or "cues".
        bonus: The weight of the bonus for a photo's words, where the prompt holds no scenes.
        cued_bonus: In place of `bonus` where the prompt holds the cues.
        cue_order: A bonus for this photo's cues, and a cost for those of later photos.
        urgency: Added to that bonus with each word, until the sentence names something in its photo.
        foresight: The weight of the bonus that a candidate leads up to.
        absence_penalty: The cost of a picturable word that suits none of the photos.
        invention_penalty: The cost of a relative, a name or a number that the prompt does not give.
        name_bonus: The bonus for the owner's names and places, until the story has used them.
        sentences_per_image: None is free-length mode, in which nothing is forced.
        min_sentence_words: A shorter sentence ends only as a last resort.
        long_sentence_words: Past this, each word makes the sentence's end likelier.
        max_sentence_words: Here the end is forced.
        repeat_penalty: The cost of a word or a run of tokens that the story has used.
        filler_penalty: The cost of words such as "great" and "fun".
        plain_prose: A high cost for markup, quotes and line breaks.
        with_scenes: Values of the terms' settings that hold instead where the prompt holds the scenes. A setting that
            is given by keyword holds there too.
        writer_beams: The beams of `Storyteller`'s search, with a writer that was trained on scenes.
        terms: Terms of your own.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)

    num_candidates: _Count | None = 6
    strength: _Weight = 0.0
    degeneration_penalty: _Weight = 0.0
    rule: Rule = RULES["additive"]

    sigma: _Scale = 0.7
    aggregate: Aggregate = AGGREGATES["planner"]
    logit_scale: _Scale | None = None
    merge_photos: bool = False
    scorer_reads: Literal["sentence", "story"] = "sentence"
    contest_margin: _Weight | None = 0.7

    vocabulary: tuple[Path, ...] | None = None
    lexicon: bool | Path | dict[str, int] | tuple[str, ...] = Field(default=True, union_mode="left_to_right")
    exclude_words: tuple[str, ...] = ()
    cues: bool = True
    prompt_holds: Literal["scenes", "cues"] | None = None

    bonus: _Weight = 2.0
    cued_bonus: _Weight = 0.8
    cue_order: _Weight = 1.0
    urgency: _Weight = 0.2
    foresight: _Weight = 1.0
    absence_penalty: _Weight = 3.0
    invention_penalty: _Weight = 0.0
    name_bonus: _Weight = 4.0

    sentences_per_image: _Count | None = 1
    min_sentence_words: _Count = 6
    long_sentence_words: _Count | None = 10
    max_sentence_words: _Count = 40
    repeat_penalty: _Weight = 1.5
    filler_penalty: _Weight = 0.0
    plain_prose: bool = True
    with_scenes: dict[str, bool | int | float | None] = Field(default_factory=lambda: _default_preset()["with_scenes"])
    writer_beams: _Count = 4
    terms: tuple[Term, ...] = ()

    @field_validator("rule", "aggregate", mode="before")
    @classmethod
    def _look_up(cls, value: Any, info: Any) -> Any:
        known: Mapping[str, Callable[..., Any]] = RULES if info.field_name == "rule" else AGGREGATES
        if isinstance(value, str) and value not in known:
            raise ValueError(f"choose from {', '.join(known)}, or pass a function")
        return known[value] if isinstance(value, str) else value

    @field_validator("exclude_words", "vocabulary", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [part.strip() for part in value.split(",")]
        return [value] if isinstance(value, os.PathLike) else value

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
        weighs = self.strength or self.degeneration_penalty or self.foresight or self.rule is not RULES["additive"]
        return self.num_candidates is None and not weighs

    @property
    def vocabulary_sources(self) -> list[str]:
        """Empty where no scenes are read: a word list of the user's own, or none, replaces the packaged phrases."""
        return list(map(str, self.vocabulary or [PACKAGED] * (self.lexicon is True)))

    def as_json(self) -> dict[str, Any]:
        """For a record of how a story was made. Functions go by their names."""
        names = {id(function): name for name, function in (*RULES.items(), *AGGREGATES.items())}

        def name_of(function: Any) -> str:
            return names.get(id(function)) or getattr(function, "__name__", type(function).__name__)

        values = self.model_dump(mode="json", fallback=name_of, exclude={"terms"})
        return values | {"terms": list(map(name_of, self.terms))}


def _default_preset() -> dict[str, Any]:
    from .presets import PRESETS  # The presets are made of terms, which are made of these settings.

    return PRESETS["default"]


class SettingsKeywords(TypedDict, total=False):
    """The same settings as keywords, for editors and type checkers."""

    num_candidates: int | None
    strength: float
    degeneration_penalty: float
    rule: str | Rule
    sigma: float
    aggregate: str | Aggregate
    logit_scale: float | None
    merge_photos: bool
    scorer_reads: Literal["sentence", "story"]
    contest_margin: float | None
    vocabulary: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
    lexicon: bool | str | os.PathLike[str] | Iterable[str] | Mapping[str, int] | None
    exclude_words: str | Sequence[str]
    cues: bool
    prompt_holds: Literal["scenes", "cues"] | None
    bonus: float
    cued_bonus: float
    cue_order: float
    urgency: float
    foresight: float
    absence_penalty: float
    invention_penalty: float
    name_bonus: float
    sentences_per_image: int | None
    min_sentence_words: int
    long_sentence_words: int | None
    max_sentence_words: int
    repeat_penalty: float
    filler_penalty: float
    plain_prose: bool
    with_scenes: Mapping[str, bool | int | float | None]
    writer_beams: int
    terms: Sequence[Term]
