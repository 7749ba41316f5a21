"""LoRA: adding an adapter to a model, and saving the adapter alone."""

from copy import copy
from pathlib import Path

from peft import LoraConfig, PeftModel, get_peft_model
from peft.utils import SAFETENSORS_WEIGHTS_NAME
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D


def with_lora(model: PreTrainedModel, rank: int, layers: int | None) -> PeftModel:
    """Adapts every projection of the upper `layers` layers, or of all. No gradient is computed below them."""
    targets = {"target_modules": "all-linear"} if layers is None else _upper_projections(model, layers)
    transposed = any(isinstance(module, Conv1D) for module in model.modules())  # As in GPT-2.
    config = LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, fan_in_fan_out=transposed, **targets)
    return get_peft_model(model, config)


def save_adapter(model: PeftModel, weights: dict[str, Tensor], folder: Path) -> None:
    """In float16, and without the model card that PEFT's own `save_pretrained` adds."""
    halved = {name: weight.half().contiguous() for name, weight in weights.items()}
    save_file(halved, folder / SAFETENSORS_WEIGHTS_NAME, metadata={"format": "pt"})
    config = copy(model.active_peft_config)
    config.inference_mode = True
    config.save_pretrained(str(folder))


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
