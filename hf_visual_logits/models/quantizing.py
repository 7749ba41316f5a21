"""A whole model in fewer bits: our 8-bit layers on a CPU, and bitsandbytes on a GPU."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import torch
from peft.tuners.lora import LoraLayer
from peft.tuners.tuners_utils import BaseTunerLayer
from peft.utils import ModulesToSaveWrapper
from safetensors import safe_open
from torch import Tensor, nn
from transformers import BitsAndBytesConfig, Conv1D, PreTrainedModel

from .adapters import has_own_embeddings
from .disk_cache import LayerCache
from .eight_bit import EightBitLinear, Rounded, is_eight_bit


def four_bit_config(dtype: torch.dtype) -> BitsAndBytesConfig:
    if not find_spec("bitsandbytes"):
        raise ImportError("quantizing on a GPU needs bitsandbytes: pip install bitsandbytes")
    return BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype)


def quantization_of(model: PreTrainedModel) -> str | None:
    """How transformers holds the weights, such as "bitsandbytes nf4", unless they are plain numbers."""
    if not getattr(model, "is_quantized", False):
        return None
    config = model.hf_quantizer.quantization_config
    method = str(getattr(config.quant_method, "value", config.quant_method))
    if isinstance(config, BitsAndBytesConfig):
        return f"{method} {'int8' if config.load_in_8bit else config.bnb_4bit_quant_type}"
    return f"{method} {config.bits}-bit" if getattr(config, "bits", None) else method


def precision_of(model: PreTrainedModel) -> str:
    return "int8" if is_eight_bit(model) else quantization_of(model) or str(model.dtype).removeprefix("torch.")


def to_eight_bit(model: PreTrainedModel) -> None:
    """Rounds the linear layers of the base. The adapter, which can still learn, and all else are left in float32."""
    _replace(model, _roundable(model), lambda name: Rounded.of(_matrix(model.get_submodule(name))))


def merge_to_eight_bit(model: PreTrainedModel, source: str, files: Sequence[Path]) -> None:
    """Rounds the linear layers with their adapter in them, or reads what an earlier start made of the same `files`."""
    names = _roundable(model)
    cache = LayerCache(source, _weights_in(model, names))
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    origin = repr([stamps, *map(version, ("hf-visual-logits", "torch", "transformers"))]).encode()

    def rounded(name: str) -> Rounded:
        layer, change = model.get_submodule(name), _merged(model.get_submodule(name.rpartition(".")[0]))
        weight = _matrix(layer)
        if not files:
            return Rounded.of(weight, change)
        # A file's time can be kept, and our version is the same between releases. One row, rounded anew, shows either.
        sample = Rounded.of(weight[:1]).integers
        made_from = origin + name.encode() + b"".join(part.numpy().tobytes() for part in (sample, *(change or ())))
        flat = cache.get(
            names.index(name), made_from, lambda: Rounded.of(_matrix(layer, _stored(files, name, layer)), change).flat()
        )
        return Rounded.from_flat(flat, len(weight))

    _replace(model, names, rounded)


def check_worth_rounding(model: PreTrainedModel) -> None:
    """What is not rounded is held in float32, so a model of mostly other layers would grow."""
    if 2 * _weights_in(model, _roundable(model)) < model.num_parameters(exclude_embeddings=True):
        raise _cannot_round(model, "most of its weights are not in plain linear layers, as in a mixture of experts")


@torch.no_grad()
def check_runs_rounded(model: PreTrainedModel) -> None:
    try:
        model(torch.zeros(1, 2, dtype=torch.long))
    except AttributeError as error:
        raise _cannot_round(model, "it reads its linear layers' weights directly") from error


def _cannot_round(model: PreTrainedModel, reason: str) -> ValueError:
    return ValueError(f"this {model.config.model_type} model cannot be quantized on a CPU, since {reason}")


def _roundable(model: PreTrainedModel) -> list[str]:
    """The layers' names, the output layer first. What an adapter saves, or needs the exact weights of, is left out."""
    saved = model.get_output_embeddings() if has_own_embeddings(model) else None

    def within(module: nn.Module, name: str) -> Iterator[str]:
        if module is saved or isinstance(module, ModulesToSaveWrapper):
            return
        if isinstance(module, BaseTunerLayer):
            if isinstance(module, LoraLayer) and not module.lora_variant and not any(module.lora_bias.values()):
                yield from within(module.base_layer, f"{name}.base_layer")
        elif isinstance(module, nn.Linear | Conv1D):
            yield name
        else:
            for part, child in module.named_children():
                yield from within(child, f"{name}.{part}".lstrip("."))

    return list(within(model, ""))[::-1]  # The largest must not be left to one thread at the end.


def _replace(model: PreTrainedModel, names: list[str], rounded: Callable[[str], Rounded]) -> None:
    """Packing for the kernel takes most of a start and uses one core, so layers are packed side by side."""

    def pack(name: str, weight: Rounded) -> None:
        model.set_submodule(name, EightBitLinear(weight, model.get_submodule(name).bias))

    threads, packing = torch.get_num_threads(), list[Future[None]]()
    # Threads that each set the warnings' filters would leave them changed.
    with warnings.catch_warnings(action="ignore", category=UserWarning), ThreadPoolExecutor(threads) as pool:
        for name in names:
            packing.append(pool.submit(pack, name, rounded(name)))
            if len(packing) > 2 * threads:  # Those that wait take memory.
                packing.pop(0).result()
        for layer in packing:
            layer.result()
    model.float()


def _merged(module: nn.Module) -> tuple[Tensor, Tensor] | None:
    """The two factors of a LoRA's change. It no longer adds that itself, but keeps its weights for saving."""
    if not isinstance(module, LoraLayer):
        return None
    (name,) = module.active_adapters
    module.merged_adapters.append(name)
    up, down = (part[name].weight.detach().float() for part in (module.lora_B, module.lora_A))
    return up * module.scaling[name], down


def _matrix(layer: nn.Module, weight: Tensor | None = None) -> Tensor:
    """[outputs, inputs]"""
    matrix = layer.get_parameter("weight").detach() if weight is None else weight
    return matrix.T if isinstance(layer, Conv1D) else matrix


def _weights_in(model: PreTrainedModel, names: list[str]) -> int:
    return sum(model.get_parameter(f"{name}.weight").numel() for name in names)


def _stored(files: Sequence[Path], name: str, layer: nn.Module) -> Tensor | None:
    """A loaded model's weights share one map of their file, so each that was read would stay in memory to the end."""
    key, loaded = f"{name.removesuffix('.base_layer')}.weight", layer.get_parameter("weight")
    if [file.suffix for file in files] != [".safetensors"]:
        return None
    with safe_open(files[0], "pt") as weights:
        stored = weights.get_tensor(key) if key in weights.keys() else None  # noqa: SIM118 (it is no dict)
    # transformers rearranges some families' weights as it loads them.
    return stored if stored is not None and stored.shape == loaded.shape and stored[:2].equal(loaded[:2]) else None
