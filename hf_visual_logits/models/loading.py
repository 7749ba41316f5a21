"""Loading a causal language model, an adapter on one, or one of the package's own writers."""

import json
import logging
import os
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
    Conv1D,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import SAFE_WEIGHTS_NAME, find_adapter_config_file, has_file

from ..formats.profile import ModelProfile
from .adapters import fit_embeddings, has_own_embeddings, is_offloaded, load_adapter
from .defaults import DEFAULT_MODEL, LARGE_WRITER, SMALL_WRITER
from .eight_bit import has_eight_bit, to_eight_bit
from .hub import HubOptions, explaining_failure, find_profile, load_profile, model_file
from .placement import Device, DType, choose_device, choose_dtype, safe_dtype

# Families that write from text alone, but which transformers loads only with their vision tower.
_ONLY_WITH_VISION = {"mistral3"}
_WRITERS = Path(__file__).with_name("writers")
BUNDLED_WRITERS = {LARGE_WRITER: _WRITERS / "large", SMALL_WRITER: _WRITERS / "small"}

logger = logging.getLogger(__name__)


def load_language_model(name: str | os.PathLike[str], *, with_adapter: bool = True, **options: Any) -> tuple[Any, Any]:
    """The model and its tokenizer. `options` go to the model's `from_pretrained`, and the Hub's to every download.

    Without `with_adapter`, an adapter's name gives its base, ready for PEFT to load the adapter into.
    """
    name = str(name)
    hub = {key: options.pop(key) for key in HubOptions.__annotations__ if key in options}
    with explaining_failure("model", name):
        adapter = base_of_adapter(name, hub)
        base, base_hub = adapter or (name, hub)
        config = AutoConfig.from_pretrained(base, **base_hub)
        check_causal(config)
        if adapter and not has_file(name, "tokenizer_config.json", **hub):
            tokenizer = AutoTokenizer.from_pretrained(base, **base_hub)
        else:
            tokenizer = AutoTokenizer.from_pretrained(name, config=config, **hub)  # An adapter has no config.
        loader = AutoModelForImageTextToText if config.model_type in _ONLY_WITH_VISION else AutoModelForCausalLM
        dtype = safe_dtype(options.pop("dtype", "auto"), config.model_type)
        model = loader.from_pretrained(base, dtype=dtype, **base_hub, **options)
        model.stored_vocab_size = model.config.get_text_config().vocab_size
        if adapter:
            fit_embeddings(model, name, hub)
            if with_adapter:
                load_adapter(model, name, hub)
        elif is_offloaded(model) and getattr(model, "peft_config", None):  # It came with the model, and was lost.
            model.delete_adapter(model.active_adapters())
            fit_embeddings(model, name, hub)
            load_adapter(model, name, hub)
        return model, tokenizer


def lay_out_for_speed(model: PreTrainedModel) -> None:
    """GPT-2 keeps its matrices transposed, which slows a CPU's bfloat16 kernels. Only their order in memory changes."""
    for module in model.modules():
        if isinstance(module, Conv1D) and module.weight.is_cpu and module.weight.dtype == torch.bfloat16:
            module.weight.data = module.weight.data.T.contiguous().T


def check_causal(config: PreTrainedConfig) -> None:
    """`AutoModelForCausalLM` would load half of BART, or BERT, with no more than a log line."""
    if config.is_encoder_decoder:
        raise ValueError(f"{config.model_type} is an encoder-decoder model; a causal language model is needed")
    if any("MaskedLM" in architecture for architecture in config.architectures or []):
        raise ValueError(f"{config.model_type} is a masked language model; a causal one is needed")


def base_of_adapter(name: str, hub: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """The base's name and its options for the Hub, where `revision` is the base's own and not the adapter's.

    None for a whole model, even one that keeps an adapter in its folder: transformers loads those two together.
    """
    if (Path(name) / "config.json").is_file() or not (path := find_adapter_config_file(name, **hub)):
        return None
    config = json.loads(Path(path).read_bytes())
    return config["base_model_name_or_path"], hub | {"revision": config.get("revision")}


def cache_argument(decoder: PreTrainedModel) -> str:
    """Its name, which goes by version and family, or "" if there is none. A wrong one would be swallowed silently."""
    arguments = signature(decoder.forward).parameters
    return next((name for name in ("cache", "cache_params", "past_key_values") if name in arguments), "")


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
    if writers_base and rounds and is_plain and not has_own_embeddings(model):
        to_eight_bit(model, model_file(writers_base[0], SAFE_WEIGHTS_NAME, **writers_base[1]))
    elif writers_base and is_plain:
        for module in model.modules():
            if isinstance(module, LoraLayer):
                module.merge()  # A merged adapter costs no time.
    lay_out_for_speed(model)
    return model, tokenizer


def _takes_eight_bit(place: torch.device, dtype: DType, device_map: Any) -> bool:
    return dtype is None and device_map is None and has_eight_bit(place)


def profile_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> ModelProfile | None:
    """A loader or a trainer leaves it on the model. Else an adapter's folder is known only to its tokenizer."""
    if hasattr(model, "storyteller_profile"):
        return model.storyteller_profile
    return find_profile(model.name_or_path, tokenizer.name_or_path)
