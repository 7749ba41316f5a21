"""Which format a model is asked in."""

from typing import Any

from transformers import AutoTokenizer, GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..formats.profile import ModelProfile
from ..models.hub import explaining_failure, load_profile, model_file
from ..models.loading import base_of_adapter, profile_of
from ..models.tokens import end_tokens
from ..text.languages import is_foreign
from ..text.written_forms import Names, check_names
from .base_model import BaseModelFormat
from .chat_model import ChatModel
from .cue_writer import CueWriter
from .format import PromptFormat
from .scene_writer import SceneWriter

# The first that suits a model is its format.
FORMATS = (SceneWriter, CueWriter, ChatModel, BaseModelFormat)


def format_of(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, names: Names | None = None, language: str | None = None
) -> PromptFormat:
    return _suiting(tokenizer, profile_of(model, tokenizer), end_tokens(model, tokenizer), names or {}, language)


def check_usable(source: str, names: Names, language: str | None, **hub: Any) -> None:
    """Refuse names or a language that a model could do nothing with, before its weights are loaded."""
    check_names(names)
    if not names and not is_foreign(language):
        return
    tokenizer = ends = None
    with explaining_failure("model", source):
        if not (profile := load_profile(source, **hub)):  # A profile alone decides the format.
            if base_of_adapter(source, hub):  # It may have no tokenizer of its own, and is checked once it is loaded.
                return
            tokenizer = AutoTokenizer.from_pretrained(source, **hub)
            config = model_file(source, "generation_config.json", **hub)
            ends = GenerationConfig.from_pretrained(config.parent).eos_token_id if config else None
    _suiting(tokenizer, profile, [ends] if isinstance(ends, int) else ends or [], names, language)


def _suiting(
    tokenizer: PreTrainedTokenizerBase,
    profile: ModelProfile | None,
    end_ids: list[int],
    names: Names,
    language: str | None,
) -> PromptFormat:
    check_names(names)
    found = next(each for kind in FORMATS if (each := kind(tokenizer, profile, names, language)).suits(end_ids))
    if names and not found.takes_names:
        raise ValueError(
            "names need a model that follows instructions, or one trained on VIST's placeholders; "
            f"{tokenizer.name_or_path or 'this one'} is neither"
        )
    found.language_for(None)
    return found
