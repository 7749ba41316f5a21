"""Loading the model that tells: the package's own writer, or any other."""

import os
from pathlib import Path
from typing import Any

from peft.tuners.lora import LoraLayer
from transformers import AutoTokenizer

from ..data.defaults import DEFAULT_MODEL
from ..data.profile import find_profile
from ..decoding.language_model import lay_out_for_speed, load_language_model
from ..scoring.hub import explaining_failure

BUNDLED_WRITER = Path(__file__).with_name("writer")

NAMES_UNUSABLE = "names need a model that follows instructions, or one trained on VIST's placeholders; {} is neither"


def load_teller_model(name: str | os.PathLike[str], hub: dict[str, Any], **options: Any) -> tuple[Any, Any]:
    """The model, which carries its profile, and its tokenizer."""
    source = str(BUNDLED_WRITER if name == DEFAULT_MODEL else name)
    model, tokenizer = load_language_model(source, **hub, **options)
    model.storyteller_profile = profile = find_profile(source, **hub)
    lay_out_for_speed(model)
    if profile and profile.scenes and all(weight.device.type != "meta" for weight in model.parameters()):
        for module in model.modules():
            if isinstance(module, LoraLayer):
                module.merge()  # A merged adapter costs no time.
    return model, tokenizer


def check_names_usable(name: str | os.PathLike[str] | None, names: Any, **hub: Any) -> None:
    """Refuse names that a model could do nothing with, before its weights are loaded."""
    if not names or name in (None, DEFAULT_MODEL) or find_profile(str(name), **hub):
        return
    with explaining_failure("model", str(name)):
        tokenizer = AutoTokenizer.from_pretrained(str(name), **hub)
    if not getattr(tokenizer, "chat_template", None):
        raise ValueError(NAMES_UNUSABLE.format(name))
