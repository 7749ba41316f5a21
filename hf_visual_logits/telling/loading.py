"""Loading the model that tells: the package's own writer, or any other."""

import os
from pathlib import Path
from typing import Any

from peft.tuners.lora import LoraLayer
from transformers import AutoTokenizer, GenerationConfig

from ..data.defaults import DEFAULT_MODEL
from ..data.profile import load_profile, model_file
from ..data.written_forms import Names, check_names
from ..decoding.chat import chats
from ..decoding.language_model import lay_out_for_speed, load_language_model
from ..scoring.hub import explaining_failure
from ..scoring.placement import Device, DType, choose_device, choose_dtype

BUNDLED_WRITER = Path(__file__).with_name("writer")

NAMES_UNUSABLE = "names need a model that follows instructions, or one trained on VIST's placeholders; {} is neither"


def source_of(name: str | os.PathLike[str] | None) -> str:
    """The folder or the hub id that a model's name stands for."""
    return str(BUNDLED_WRITER if not name or name == DEFAULT_MODEL else name)


def load_teller_model(source: str, device: Device, dtype: DType, device_map: Any, **hub: Any) -> tuple[Any, Any]:
    """The model, which carries its profile, and its tokenizer."""
    place = choose_device(device)
    precision = choose_dtype(dtype, place)
    with explaining_failure("model", source):
        profile = load_profile(source, **hub)
    model, tokenizer = load_language_model(source, dtype=precision, device_map=device_map or place, **hub)
    model.storyteller_profile = profile
    lay_out_for_speed(model)
    is_plain = not getattr(model, "is_quantized", False) and not any(weight.is_meta for weight in model.parameters())
    if profile and profile.scenes and is_plain:
        for module in model.modules():
            if isinstance(module, LoraLayer):
                module.merge()  # A merged adapter costs no time.
    return model, tokenizer


def check_names_usable(name: str | os.PathLike[str] | None, names: Names | None, **hub: Any) -> None:
    """Refuse names that a model could do nothing with, before its weights are loaded."""
    check_names(names or {})
    if not names or (source := source_of(name)) == str(BUNDLED_WRITER):
        return
    with explaining_failure("model", source):
        # An adapter may have no tokenizer of its own. It is checked once it is loaded.
        if load_profile(source, **hub) or model_file(source, "adapter_config.json", **hub):
            return
        tokenizer = AutoTokenizer.from_pretrained(source, **hub)
        config = model_file(source, "generation_config.json", **hub)
        ends = GenerationConfig.from_pretrained(config.parent).eos_token_id if config else None
    if not chats(tokenizer, [ends] if isinstance(ends, int) else ends or []):
        raise ValueError(NAMES_UNUSABLE.format(name))
