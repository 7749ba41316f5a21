"""Loading a causal language model, or an adapter on one, with its tokenizer."""

import json
import os
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
    Conv1D,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.utils import find_adapter_config_file, has_file

from ..scoring.hub import HubOptions, explaining_failure
from ..scoring.placement import safe_dtype
from .adapter_loading import is_offloaded, load_adapter

# Families that write from text alone, but which transformers loads only with their vision tower.
_ONLY_WITH_VISION = {"mistral3"}


def load_language_model(name: str | os.PathLike[str], **options: Any) -> tuple[Any, Any]:
    """The model and its tokenizer. `options` go to the model's `from_pretrained`, and the Hub's to every download."""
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
        if adapter:
            load_adapter(model, name, hub)
        elif is_offloaded(model) and getattr(model, "peft_config", None):  # It came with the model, and was lost.
            model.delete_adapter(model.active_adapters())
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
