"""The model of a run: loading it for training, and saving what it has become."""

from pathlib import Path
from typing import Any

import torch
from peft import PeftModel, get_peft_model_state_dict, set_peft_model_state_dict
from torch import Tensor
from transformers import AutoConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..models.adapters import has_own_embeddings, save_adapter, with_lora
from ..models.eight_bit import has_eight_bit
from ..models.hub import explaining_failure
from ..models.loading import base_of_adapter, load_language_model, source_of
from ..models.placement import DType, choose_dtype
from ..models.quantizing import to_eight_bit
from ..scoring.reward import SUBFOLDER
from .recipe import Recipe
from .story_trainer import StoryTrainer


def trainable_model(recipe: Recipe, device: torch.device) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The weights that learn are float32. Those that are frozen under a LoRA are in whatever is quickest."""
    adapter = _adapter_to_go_on_with(recipe)
    if not (adapter or recipe.lora):
        if recipe.adapter or recipe.lora_layers or recipe.eight_bit:
            raise ValueError("--adapter, --lora-layers and --eight-bit need --lora")
        return _loaded(recipe, adapter, torch.float32)
    if not recipe.eight_bit:
        return _loaded(recipe, adapter, choose_dtype(None, device))
    if not has_eight_bit(device):
        raise ValueError(f"--eight-bit needs a CPU with torch's 8-bit kernels, and this run is on {device}")
    model, tokenizer = _loaded(recipe, adapter, "auto")
    if has_own_embeddings(model):  # The output layer is among them, and could not be saved once it is rounded.
        raise ValueError(f"{recipe.model} has embeddings of its own, which --eight-bit would lose; leave that out")
    to_eight_bit(model)
    return model, tokenizer


def _adapter_to_go_on_with(recipe: Recipe) -> tuple[str, dict[str, Any]] | None:
    """Where `--model` is an adapter, its base and the options for the Hub."""
    with explaining_failure("model", recipe.model):
        adapter = base_of_adapter(source_of(recipe.model), {})
    if adapter and (recipe.lora or recipe.lora_layers):
        raise ValueError(f"{recipe.model} is an adapter, which keeps its rank and layers; leave out --lora")
    return adapter


def _loaded(
    recipe: Recipe, adapter: tuple[str, dict[str, Any]] | None, dtype: DType
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    source = source_of(recipe.model)
    name, hub = adapter or (source, {})
    with explaining_failure("model", name):
        config = AutoConfig.from_pretrained(name, **hub)
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # The same function, in one kernel instead of eight.
    base, tokenizer = load_language_model(source, with_adapter=False, config=config, dtype=dtype)
    for module in base.modules():
        if isinstance(module, torch.nn.Dropout) and not recipe.dropout:
            module.p = 0.0
    if recipe.freeze_embeddings:
        base.get_input_embeddings().requires_grad_(False)
    if adapter:
        model = PeftModel.from_pretrained(base, source, is_trainable=True)
    else:
        model = with_lora(base, recipe.lora, recipe.lora_layers) if recipe.lora else base
    if recipe.gradient_checkpointing:
        base.gradient_checkpointing_enable({"use_reentrant": False})
        base.disable_input_require_grads()  # It would carry the backward pass through the frozen layers.
    return model, tokenizer


def save_trained(trainer: StoryTrainer, weights: dict[str, Tensor], recipe: Recipe, folder: Path) -> None:
    """`weights` are the whole model's. Under FSDP, the trainer's model holds only this process's shards."""
    model = trainer.accelerator.unwrap_model(trainer.model)
    if recipe.adapter:
        save_adapter(model, folder, model.name_or_path, weights, half=True)
    elif isinstance(model, PeftModel):
        if trainer.is_fsdp_enabled or recipe.eight_bit or model.dtype != torch.float32:
            model = _on_a_whole_base(model, weights, recipe)
        model.merge_and_unload().save_pretrained(folder)
    else:
        model.save_pretrained(folder, state_dict=weights)
    tokenizer = trainer.processing_class
    if not recipe.adapter or tokenizer.name_or_path != model.name_or_path:  # An adapter may have come with its own.
        tokenizer.save_pretrained(folder)
    trainer.card.save(folder)
    if reward := getattr(trainer, "reward_model", None):
        reward.save_pretrained(folder / SUBFOLDER)


def _on_a_whole_base(model: PeftModel, weights: dict[str, Tensor], recipe: Recipe) -> PeftModel:
    """The adapter on a new copy of the base, in float32. Merging in half precision would round much of it away."""
    whole, _ = _loaded(recipe, _adapter_to_go_on_with(recipe), torch.float32)
    set_peft_model_state_dict(whole, get_peft_model_state_dict(model, weights, save_embedding_layers=False))
    whole.get_base_model().generation_config = model.generation_config  # Trainer has added the tokenizer's end token.
    return whole
