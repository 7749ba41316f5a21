"""Adding, loading and saving adapters."""

from copy import copy
from pathlib import Path
from typing import Any

from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict, load_peft_weights
from peft.tuners.tuners_utils import BaseTunerLayer
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import AutoConfig, PreTrainedModel
from transformers.pytorch_utils import Conv1D
from transformers.utils import ADAPTER_SAFE_WEIGHTS_NAME

from .hub import model_file


def fit_embeddings(model: PreTrainedModel, name: str, hub: dict[str, Any]) -> None:
    """Gives a base the room for its adapter's own embeddings, if that has any."""
    if rows := _saved_embeddings(model, name, hub):
        if is_offloaded(model):
            raise ValueError("this adapter has embeddings of its own, so it needs a device_map that offloads nothing")
        model.resize_token_embeddings(rows, mean_resizing=False)
        model.stored_vocab_size = None


def load_adapter(model: PreTrainedModel, name: str, hub: dict[str, Any]) -> None:
    """The adapter stays in memory, where its layers compute. The base may not fit there, so it stays offloaded."""
    if not is_offloaded(model):
        model.load_adapter(name, adapter_kwargs=hub)
    else:
        places = model.hf_device_map  # The adapter's weights would follow it, to where no hook fetches them from.
        main = next((place for place in places.values() if place not in ("cpu", "disk")), "cpu")
        model.hf_device_map = {part: main if place in ("cpu", "disk") else place for part, place in places.items()}
        model.load_adapter(name, adapter_kwargs=hub)
        model.hf_device_map = places
    (adapter,) = model.active_adapters()
    if getattr(model.peft_config[adapter], "use_dora", False):  # transformers leaves DoRA's magnitudes unloaded.
        for key, weight in load_peft_weights(name, device="cpu", **hub).items():
            if key.endswith(".lora_magnitude_vector"):
                model.get_submodule(key.removeprefix("base_model.model."))[adapter].weight.data.copy_(weight)


def is_offloaded(model: PreTrainedModel) -> bool:
    return any(weight.is_meta for weight in model.parameters())


def _saved_embeddings(model: PreTrainedModel, name: str, hub: dict[str, Any]) -> int | None:
    """How many tokens the adapter has embeddings for, if it has any."""
    if not (path := model_file(name, ADAPTER_SAFE_WEIGHTS_NAME, **hub)):
        return None
    layer = next(key for key, module in model.named_modules() if module is model.get_input_embeddings())
    with safe_open(path, "pt") as file:
        ends = (f".{layer}.weight", f".{layer}.base_layer.weight")
        return next((file.get_slice(key).get_shape()[0] for key in file.keys() if key.endswith(ends)), None)  # noqa: SIM118


def with_lora(model: PreTrainedModel, rank: int, layers: int | None) -> PeftModel:
    """Adapts every projection of the upper `layers` layers, or of all. No gradient is computed below them."""
    targets = {"target_modules": "all-linear"} if layers is None else _upper_projections(model, layers)
    transposed = any(isinstance(module, Conv1D) for module in model.modules())  # As in GPT-2.
    config = LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, fan_in_fan_out=transposed, **targets)
    return get_peft_model(model, config)


def _upper_projections(model: PreTrainedModel, layers: int) -> dict[str, list[str] | list[int]]:
    depth = model.config.get_text_config().num_hidden_layers
    if layers > depth:
        raise ValueError(f"--lora-layers is {layers}, but the model has only {depth} layers")
    projections = {
        name.rpartition(".")[2]
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear | Conv1D) and module is not model.get_output_embeddings()
    }
    return {"target_modules": sorted(projections), "layers_to_transform": list(range(depth - layers, depth))}


def _adapted_layers(model: PreTrainedModel) -> list[BaseTunerLayer]:
    return [module for module in model.modules() if isinstance(module, BaseTunerLayer)]


def _active_adapter(model: PreTrainedModel) -> tuple[str, Any]:
    """Its name and its config."""
    enabled = (layer for layer in _adapted_layers(model) if not layer.disable_adapters)
    active = sorted({name for layer in enabled for name in layer.active_adapters})
    if len(active) != 1:
        raise ValueError(f"a model with adapters can be saved with one of them active, not with {len(active)}")
    return active[0], model.peft_config[active[0]]


def _base_of(config: Any) -> str:
    if not config.base_model_name_or_path:
        raise ValueError("the adapter's base model has no name to load it by; save the base, or merge the two, first")
    return str(config.base_model_name_or_path)


def has_own_embeddings(model: PreTrainedModel) -> bool:
    """Whether an adapted model's embeddings are not its base's, as when tokens were added.

    Our loader leaves the base's size on a model, or None once an adapter has replaced its embeddings. Only of another's
    model must the base be looked up.
    """
    if hasattr(model, "stored_vocab_size"):
        size = model.stored_vocab_size
    else:
        _, config = _active_adapter(model)
        size = AutoConfig.from_pretrained(_base_of(config), revision=config.revision).get_text_config().vocab_size
    return bool(model.config.get_text_config().vocab_size != size)


def save_adapter(
    model: PreTrainedModel, folder: Path, base: str, weights: dict[str, Tensor] | None = None, half: bool = False
) -> None:
    """The active adapter, naming `base`. It keeps its own weights when it is merged, so merging changes nothing here.

    `weights` are the whole model's, where it holds only this process's shards.

    PEFT's `save_pretrained` adds a model card, and that of transformers asks the Hub about the base. Each also saves
    only the adapters that it added itself. So the weights and the config come from PEFT, and are written here.
    """
    name, config = _active_adapter(model)
    # PEFT names the weights as its own wrapper does, which a model that transformers has adapted lacks.
    prefix = "" if isinstance(model, PeftModel) else "base_model.model."
    weights = get_peft_model_state_dict(model, weights, name, save_embedding_layers=has_own_embeddings(model))
    # Tied embeddings share their memory, which safetensors refuses.
    own = {prefix + key: (weight.half() if half else weight).contiguous().clone() for key, weight in weights.items()}
    save_file(own, folder / ADAPTER_SAFE_WEIGHTS_NAME, metadata={"format": "pt"})
    config = copy(config)
    config.base_model_name_or_path, config.inference_mode = base, True
    config.save_pretrained(str(folder))


def adapters_base(model: PreTrainedModel) -> str | None:
    """The name of the model under the active adapter, or None for a model without adapters."""
    return _base_of(_active_adapter(model)[1]) if _adapted_layers(model) else None
