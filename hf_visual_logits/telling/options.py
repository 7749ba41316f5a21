"""The keywords of one call: the planner's settings, and options for `generate()`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from transformers import GenerationConfig, LogitsProcessor
from transformers.generation import BaseStreamer

from ..decoding.presets import settings_for
from ..decoding.settings import Settings, SettingsKeywords


class TellOptions(SettingsKeywords, total=False):
    """For editors and type checkers. Any other option of `generate()` works too, here or in `generation_config`."""

    max_new_tokens: int
    do_sample: bool
    temperature: float
    top_k: int | None
    top_p: float
    num_beams: int
    repetition_penalty: float
    no_repeat_ngram_size: int
    bad_words_ids: list[list[int]]
    suppress_tokens: list[int]
    eos_token_id: int | list[int]
    logits_processor: Sequence[LogitsProcessor]
    streamer: BaseStreamer
    generation_config: GenerationConfig


@dataclass(frozen=True)
class Manner:
    """How a call is to be decoded."""

    seed: int | None = None
    record: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # for generate()


def split_options(settings: Settings, options: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """The settings for one call, and the options that are left for `generate()`."""
    own = {name: value for name, value in options.items() if name in Settings.model_fields}
    left = {name: value for name, value in options.items() if name not in own}
    if config := left.pop("generation_config", None):
        names = config.to_diff_dict().keys() - {"transformers_version", "_from_model_config"}
        left = {name: getattr(config, name) for name in sorted(names)} | left
    if left.get("num_return_sequences", 1) != 1:
        raise ValueError("tell returns one story; for another, pass a seed in place of num_return_sequences")
    return settings_for(settings, own), left


def recordable(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those options that JSON can hold."""
    return {name: value for name, value in options.items() if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, int | float | str)
