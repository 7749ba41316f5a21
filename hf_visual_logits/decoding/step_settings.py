"""The settings that belong to no one term."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator
from torch.nn.functional import normalize

from ..prompts.format import Brief
from ..scoring.album import Album, Reading, Scale, read_photos
from .rules import AGGREGATES, RULES, Aggregate, Rule

Count = Annotated[int, Field(ge=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]


class StepSettings(Reading):
    num_candidates: Count | None = Field(
        default=6, description="K, the tokens kept at each step. None keeps all of them, unless they are weighed."
    )
    rule: Rule = Field(
        default=RULES["additive"],
        description="How evidence is combined: additive, paper, magic, or a function of the candidates.",
    )
    sigma: Scale = Field(
        default=0.7, description="The width of the Gaussian that weighs the photos around the current one."
    )
    aggregate: Aggregate = Field(
        default=AGGREGATES["planner"],
        description="How a text's matches to the photos are merged: planner, product, max, mean, local, or a function.",
    )
    merge_photos: bool = Field(default=False, description="Put the album's mean in the place of every photo.")
    cues: bool = Field(default=True, description="Put the scenes, or the cues, into `prompt()`.")
    prompt_holds: Literal["scenes", "cues"] | None = Field(
        default=None, description="What a prompt of your own says of photos."
    )
    sentences_per_image: Count | None = Field(
        default=1, description="None is free-length mode, in which nothing is forced."
    )
    max_sentence_words: Count = Field(default=40, description="Here the end is forced.")
    writer_beams: Count = Field(
        default=4, description="The beams of `Storyteller`'s search, with a writer trained on scenes."
    )

    @field_validator("rule", "aggregate", mode="before")
    @classmethod
    def _look_up(cls, value: Any, info: Any) -> Any:
        known: Mapping[str, Callable[..., Any]] = RULES if info.field_name == "rule" else AGGREGATES
        if isinstance(value, str) and value not in known:
            raise ValueError(f"choose from {', '.join(known)}, or pass a function")
        return known[value] if isinstance(value, str) else value

    def album_of(self, photos: Any, **seeing: Any) -> Album:
        """`read_photos` under these settings. An `Album` keeps its own, except where these are not the defaults."""
        changed = {name: value for name, default in Reading() if (value := getattr(self, name)) != default}
        album = read_photos(photos, **seeing, **changed)
        if self.merge_photos and album.embeddings is not None:  # as the paper gives albums to MAGIC
            mean = normalize(album.embeddings.mean(0), dim=0)
            return replace(album, embeddings=mean.expand_as(album.embeddings), regions=())
        return album

    def shaped(self, brief: Brief) -> Brief:
        return replace(brief, sentences_per_image=self.sentences_per_image, describes=self.cues)
