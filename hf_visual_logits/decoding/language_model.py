"""Loading a causal language model, or an adapter on one, with its tokenizer."""

import os
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.pytorch_utils import Conv1D
from transformers.utils import find_adapter_config_file

from ..data.text_files import read_json
from ..scoring.loading import explaining_failure


def load_language_model(name: str | os.PathLike[str], **options: Any) -> tuple[Any, Any]:
    """The model and its tokenizer. `options` go to the model's `from_pretrained`."""
    name = str(name)
    with explaining_failure("model", name):
        base = _base_of(name)
        check_causal(AutoConfig.from_pretrained(base))
        lacks_tokenizer = Path(name).is_dir() and not (Path(name) / "tokenizer_config.json").exists()
        tokenizer = AutoTokenizer.from_pretrained(base if lacks_tokenizer else name)
        return AutoModelForCausalLM.from_pretrained(name, **options), tokenizer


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


def _base_of(name: str) -> str:
    adapter = find_adapter_config_file(name)
    return read_json(Path(adapter))[0][1]["base_model_name_or_path"] if adapter else name


def cache_argument(decoder: PreTrainedModel) -> str:
    """Its name, which goes by version and family, or "" if there is none. A wrong one would be swallowed silently."""
    arguments = signature(decoder.forward).parameters
    return next((name for name in ("cache", "cache_params", "past_key_values") if name in arguments), "")
