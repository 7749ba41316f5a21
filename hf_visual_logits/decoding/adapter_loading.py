"""Loading an adapter where transformers alone would lose a part of it: on offloaded layers, or for added tokens."""

from typing import Any

from safetensors import safe_open
from transformers import PreTrainedModel
from transformers.utils import ADAPTER_SAFE_WEIGHTS_NAME

from ..data.profile import model_file


def load_adapter(model: PreTrainedModel, name: str, hub: dict[str, Any]) -> None:
    """The adapter stays in memory, where its layers compute. The base may not fit there, so it stays offloaded."""
    model.base_vocab_size = model.config.get_text_config().vocab_size
    if rows := _saved_embeddings(model, name, hub):
        if is_offloaded(model):
            raise ValueError("this adapter has embeddings of its own, so it needs a device_map that offloads nothing")
        model.resize_token_embeddings(rows, mean_resizing=False)
    if not is_offloaded(model):
        model.load_adapter(name, adapter_kwargs=hub)
    else:
        places = model.hf_device_map  # The adapter's weights would follow it, to where no hook fetches them from.
        main = next((place for place in places.values() if place not in ("cpu", "disk")), "cpu")
        model.hf_device_map = {part: main if place in ("cpu", "disk") else place for part, place in places.items()}
        model.load_adapter(name, adapter_kwargs=hub)
        model.hf_device_map = places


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
