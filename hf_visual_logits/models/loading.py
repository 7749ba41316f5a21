"""Loading a causal language model, an adapter on one, or one of the package's own writers."""

import json
import logging
import os
import posixpath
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
from transformers.utils import find_adapter_config_file, has_file

from ..formats.profile import ModelProfile
from .adapters import fit_embeddings, is_offloaded, load_adapter
from .defaults import DEFAULT_MODEL, LARGE_WRITER, SMALL_WRITER
from .eight_bit import has_eight_bit
from .hub import HubOptions, explaining_failure, find_profile, load_profile
from .placement import Device, DType, choose_device, choose_dtype, safe_dtype
from .quantizing import check_runs_rounded, check_worth_rounding, four_bit_config, merge_to_eight_bit, quantization_of
from .sources import READING_OPTIONS, Source, fetch_gguf, weight_files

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
    hub = {key: options.pop(key) for key in (*HubOptions.__annotations__, "subfolder") if key in options}
    with explaining_failure("model", name):
        if "gguf_file" in options:
            file = fetch_gguf(name, options["gguf_file"], **hub)
            name, hub, options["gguf_file"] = str(file.parent), {}, str(file)
        reading = {key: options[key] for key in READING_OPTIONS if key in options}
        adapter = base_of_adapter(name, hub)
        base, base_hub = adapter or (name, hub)
        config = AutoConfig.from_pretrained(base, **base_hub, **reading)
        check_causal(config)
        if adapter and not _has_tokenizer(name, **hub):
            tokenizer = AutoTokenizer.from_pretrained(base, **base_hub, **reading)
        else:  # An adapter has no config.
            tokenizer = AutoTokenizer.from_pretrained(name, config=config, **hub, **reading)
        loader = AutoModelForImageTextToText if config.model_type in _ONLY_WITH_VISION else AutoModelForCausalLM
        dtype = safe_dtype(options.pop("dtype", "auto"), config.model_type)
        model = loader.from_pretrained(base, dtype=dtype, **base_hub, **options)
        if "gguf_file" in options and quantization_of(model) and all(map(torch.is_floating_point, model.parameters())):
            model.hf_quantizer.remove_quantization_config(model)  # It was unpacked, so it can be rounded and saved.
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


def _has_tokenizer(name: str, subfolder: str = "", **hub: Any) -> bool:
    return bool(has_file(name, posixpath.join(subfolder, "tokenizer_config.json"), **hub))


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
    """The base's name and its options for the Hub, without the adapter's `revision` and `subfolder`.

    None for a whole model, even one that keeps an adapter in its folder: transformers loads those two together.
    """
    if (Path(name) / "config.json").is_file() or not (path := find_adapter_config_file(name, **hub)):
        return None
    config = json.loads(Path(path).read_bytes())
    shared = {option: value for option, value in hub.items() if option != "subfolder"}
    return config["base_model_name_or_path"], shared | {"revision": config.get("revision")}


def cache_argument(decoder: PreTrainedModel) -> str:
    """Its name, which goes by version and family, or "" if there is none. A wrong one would be swallowed silently."""
    arguments = signature(decoder.forward).parameters
    return next((name for name in ("cache", "cache_params", "past_key_values") if name in arguments), "")


def chosen_model(
    name: str | os.PathLike[str] | None, device: Device, dtype: DType, device_map: Any, quantize: bool | None = None
) -> str:
    """The name as it was given, or that of the bundled writer which suits the hardware."""
    if name and name != DEFAULT_MODEL:
        return str(name)
    place = choose_device(device)
    if place.type != "cpu" or _takes_eight_bit(place, dtype, device_map, quantize):
        return LARGE_WRITER
    logger.warning("Telling with %s, since %s is slow on a CPU unless it runs in 8 bits.", SMALL_WRITER, LARGE_WRITER)
    return SMALL_WRITER


def source_of(name: str) -> str:
    """The folder or the hub id that a model's name stands for."""
    return str(BUNDLED_WRITERS.get(name, name))


def load_teller_model(
    source: Source, device: Device, dtype: DType, device_map: Any, quantize: bool | None = None
) -> tuple[Any, Any]:
    """The model, which carries its profile, and its tokenizer."""
    name, hub, options = source
    place, gguf_file = choose_device(device), options.get("gguf_file")
    precision = choose_dtype(dtype, place)
    _check_quantize(quantize, place, device_map, options)
    with explaining_failure("model", name):
        profile = load_profile(name, **hub)
        is_writer = bool(profile and profile.scenes)
        base = base_of_adapter(name, hub) if is_writer or quantize else None
    # An adapter is saved without its base, so rounding a writer unasked loses nothing that could be saved.
    rounds = (
        (quantize or base)
        and "quantization_config" not in options
        and _takes_eight_bit(place, dtype, device_map, quantize)
    )
    if quantize and not rounds:
        options = options | {"quantization_config": four_bit_config(precision)}
    # In their file's own type, weights are only mapped. A GGUF file's are unpacked, by default to float32.
    unrounded = torch.bfloat16 if gguf_file else "auto"
    model, tokenizer = load_language_model(
        name, dtype=unrounded if rounds else precision, device_map=device_map or place, **hub, **options
    )
    model.storyteller_profile = profile
    is_plain = not quantization_of(model) and not is_offloaded(model)
    if rounds and is_plain:
        if quantize:
            check_worth_rounding(model)
        base_name, base_hub = base or (name, hub)
        lasting = Path(name).resolve() if Path(name).is_dir() else name
        entry = repr([str(lasting), hub.get("subfolder"), gguf_file])
        merge_to_eight_bit(model, entry, weight_files(base_name, gguf_file, **base_hub))
        if quantize:
            check_runs_rounded(model)
    elif is_writer and base and is_plain:
        for module in model.modules():
            if isinstance(module, LoraLayer):
                module.merge()  # A merged adapter costs no time.
    lay_out_for_speed(model)
    return model, tokenizer


def _takes_eight_bit(place: torch.device, dtype: DType, device_map: Any, quantize: bool | None) -> bool:
    wanted = dtype is None and device_map is None if quantize is None else quantize
    return wanted and has_eight_bit(place)


def _check_quantize(quantize: Any, place: torch.device, device_map: Any, options: dict[str, Any]) -> None:
    if not isinstance(quantize, bool | None):
        raise ValueError(f"quantize is True or False, not {quantize!r}; to choose how, pass a quantization_config")
    if quantize and "quantization_config" in options:
        raise ValueError("give quantize or a quantization_config, not both")
    if quantize and place.type == "cpu" and device_map not in (None, "cpu"):
        raise ValueError("on a CPU, a quantized model stays in memory, so it takes no device map")
    if quantize and place.type == "cpu" and not has_eight_bit(place):
        raise ValueError("cannot quantize, since none of torch's 8-bit kernels runs on this CPU")


def profile_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> ModelProfile | None:
    """A loader or a trainer leaves it on the model. Else an adapter's folder is known only to its tokenizer."""
    if hasattr(model, "storyteller_profile"):
        return model.storyteller_profile
    return find_profile(model.name_or_path, tokenizer.name_or_path)
