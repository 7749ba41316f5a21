"""Loading the model that tells: one of the package's own writers, or any other."""

import logging
import os
from pathlib import Path
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from transformers import AutoTokenizer, GenerationConfig
from transformers.utils import SAFE_WEIGHTS_NAME

from ..data.defaults import DEFAULT_MODEL, LARGE_WRITER, SMALL_WRITER
from ..data.profile import load_profile, model_file
from ..data.written_forms import Names, check_names
from ..decoding.adapter_loading import is_offloaded
from ..decoding.chat import chats
from ..decoding.language_model import base_of_adapter, lay_out_for_speed, load_language_model
from ..scoring.hub import explaining_failure
from ..scoring.placement import Device, DType, choose_device, choose_dtype
from .eight_bit import has_eight_bit, to_eight_bit

_WRITERS = Path(__file__).with_name("writers")
BUNDLED_WRITERS = {LARGE_WRITER: _WRITERS / "large", SMALL_WRITER: _WRITERS / "small"}

NAMES_UNUSABLE = "names need a model that follows instructions, or one trained on VIST's placeholders; {} is neither"

logger = logging.getLogger(__name__)


def chosen_model(name: str | os.PathLike[str] | None, device: Device, dtype: DType, device_map: Any) -> str:
    """The name as it was given, or that of the bundled writer which suits the hardware."""
    if name and name != DEFAULT_MODEL:
        return str(name)
    place = choose_device(device)
    if place.type != "cpu" or _takes_eight_bit(place, dtype, device_map):
        return LARGE_WRITER
    logger.warning("Telling with %s, since %s is slow on a CPU unless it runs in 8 bits.", SMALL_WRITER, LARGE_WRITER)
    return SMALL_WRITER


def source_of(name: str) -> str:
    """The folder or the hub id that a model's name stands for."""
    return str(BUNDLED_WRITERS.get(name, name))


def load_teller_model(source: str, device: Device, dtype: DType, device_map: Any, **hub: Any) -> tuple[Any, Any]:
    """The model, which carries its profile, and its tokenizer."""
    place = choose_device(device)
    precision = choose_dtype(dtype, place)
    with explaining_failure("model", source):
        profile = load_profile(source, **hub)
        writers_base = base_of_adapter(source, hub) if profile and profile.scenes else None
    # An adapter is saved without its base, so rounding the base loses nothing that could be saved.
    rounds = writers_base and _takes_eight_bit(place, dtype, device_map)
    model, tokenizer = load_language_model(
        source, dtype="auto" if rounds else precision, device_map=device_map or place, **hub
    )
    model.storyteller_profile = profile
    is_plain = not getattr(model, "is_quantized", False) and not is_offloaded(model)
    # The 8-bit weights are made from the base's file, which lacks the embeddings of added tokens.
    if writers_base and rounds and is_plain and model.base_vocab_size == model.config.get_text_config().vocab_size:
        to_eight_bit(model, model_file(writers_base[0], SAFE_WEIGHTS_NAME, **writers_base[1]))
    elif writers_base and is_plain:
        for module in model.modules():
            if isinstance(module, LoraLayer):
                module.merge()  # A merged adapter costs no time.
    lay_out_for_speed(model)
    return model, tokenizer


def _takes_eight_bit(place: torch.device, dtype: DType, device_map: Any) -> bool:
    return dtype is None and device_map is None and has_eight_bit(place)


def check_names_usable(name: str | os.PathLike[str] | None, names: Names | None, **hub: Any) -> None:
    """Refuse names that a model could do nothing with, before its weights are loaded."""
    check_names(names or {})
    if not names or not name or name == DEFAULT_MODEL:
        return
    with explaining_failure("model", source := source_of(str(name))):
        # An adapter may have no tokenizer of its own. It is checked once it is loaded.
        if load_profile(source, **hub) or base_of_adapter(source, hub):
            return
        tokenizer = AutoTokenizer.from_pretrained(source, **hub)
        config = model_file(source, "generation_config.json", **hub)
        ends = GenerationConfig.from_pretrained(config.parent).eos_token_id if config else None
    if not chats(tokenizer, [ends] if isinstance(ends, int) else ends or []):
        raise ValueError(NAMES_UNUSABLE.format(name))
