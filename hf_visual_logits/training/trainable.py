"""The model of a run: loading it for training, and saving what it has become."""

from pathlib import Path
from typing import Any

import torch
from peft import PeftModel, get_peft_model_state_dict, set_peft_model_state_dict
from peft.utils import CONFIG_NAME as ADAPTER_CONFIG
from torch import Tensor
from transformers import AutoConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..decoding.language_model import load_language_model
from ..scoring.loading import explaining_failure
from ..scoring.reward import SUBFOLDER
from .adapters import save_adapter, with_lora
from .recipe import Recipe
from .story_trainer import StoryTrainer


def trainable_model(recipe: Recipe, dtype: torch.dtype) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A LoRA's own weights are float32, whatever `dtype` is."""
    if (Path(recipe.model) / ADAPTER_CONFIG).is_file():
        raise ValueError(f"{recipe.model} is an adapter; start from its base, or from a model saved without --adapter")
    with explaining_failure("model", recipe.model):
        config = AutoConfig.from_pretrained(recipe.model)
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # The same function, in one kernel instead of eight.
    base, tokenizer = load_language_model(recipe.model, config=config, dtype=dtype)
    for module in base.modules():
        if isinstance(module, torch.nn.Dropout) and not recipe.dropout:
            module.p = 0.0
    if recipe.freeze_embeddings:
        base.get_input_embeddings().requires_grad_(False)
    model = with_lora(base, recipe.lora, recipe.lora_layers) if recipe.lora else base
    if recipe.gradient_checkpointing:
        base.gradient_checkpointing_enable({"use_reentrant": False})
        base.disable_input_require_grads()  # It would carry the backward pass through the frozen layers.
    return model, tokenizer


def save_trained(trainer: StoryTrainer, weights: dict[str, Tensor], recipe: Recipe, folder: Path) -> None:
    """`weights` are the whole model's. Under FSDP, the trainer's model holds only this process's shards."""
    model = trainer.accelerator.unwrap_model(trainer.model)
    if recipe.adapter:
        save_adapter(model, _adapter_weights(model, weights), folder, recipe.model)
    elif recipe.lora:
        if trainer.is_fsdp_enabled or model.dtype != torch.float32:
            model = _on_a_whole_base(model, weights, recipe)
        model.merge_and_unload().save_pretrained(folder)
    else:
        model.save_pretrained(folder, state_dict=weights)
    if not recipe.adapter:
        trainer.processing_class.save_pretrained(folder)
    trainer.card.save(folder)
    if reward := getattr(trainer, "reward_model", None):
        reward.save_pretrained(folder / SUBFOLDER)


def _on_a_whole_base(model: PeftModel, weights: dict[str, Tensor], recipe: Recipe) -> PeftModel:
    """The adapter on a new copy of the base, in float32. Merging in half precision would round much of it away."""
    whole, _ = trainable_model(recipe, torch.float32)
    set_peft_model_state_dict(whole, _adapter_weights(model, weights))
    whole.get_base_model().generation_config = model.generation_config  # Trainer has added the tokenizer's end token.
    return whole


def _adapter_weights(model: PeftModel, weights: dict[str, Tensor]) -> dict[str, Any]:
    return dict(get_peft_model_state_dict(model, weights, save_embedding_layers=False))
