"""The paper's text-only training: likelihood plus a contrastive loss (Eq 8)."""

from dataclasses import dataclass, field
from functools import cached_property
from inspect import signature
from typing import Any

import torch
from peft import PeftModel
from torch import Tensor, nn

from .collator import IGNORED
from .losses import contrastive_loss, self_similarity
from .story_trainer import StoryTrainer, StoryTrainingArguments


@dataclass
class ContrastiveTrainingArguments(StoryTrainingArguments):
    """`TrainingArguments`, with `contrastive_weight`, `margin`, `cues`, `cue_dropout` and `max_length`."""

    contrastive_weight: float = field(default=1.0, metadata={"help": "α in Eq 8. 0 leaves likelihood alone."})
    margin: float = field(default=0.5, metadata={"help": "ε in Eq 6."})

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.contrastive_weight >= 0:
            raise ValueError(f"contrastive_weight must be 0 or more, not {self.contrastive_weight}")
        if not 0 <= self.margin <= 2:
            raise ValueError(f"margin must be between 0 and 2, not {self.margin}")


class ContrastiveTrainer(StoryTrainer):
    """A `Trainer` that also pushes apart the hidden states of a story's tokens.

    Rows need `text`, `story`, `sentences` or `input_ids`, and the tokenizer is passed as `processing_class`.
    Rows with `scenes` and `sentences`, or `scene` and `caption`, teach the model to write from scenes.
    With `args.cues`, the keyword arguments `scorer` and `lexicon` say where the cues come from.
    """

    arguments_class = ContrastiveTrainingArguments

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Tensor | tuple[Tensor, Any]:
        story = inputs["labels"] != IGNORED
        if "attention_mask" in inputs:
            story &= inputs["attention_mask"].bool()
        needs_hidden = self.args.contrastive_weight > 0 or not model.training
        # Through the outer model, not its decoder, so that DDP, FSDP and adapters all take part.
        inputs = {**inputs, "output_hidden_states": needs_hidden, "use_cache": False}
        if model.training and not return_outputs and "shift_labels" not in inputs and self._can_skip_logits:
            first = max(int(story.any(0).int().argmax()) - 1, 0)  # No earlier place predicts a story's token.
            # A count would leave a slice, for which torch copies a frozen output layer once for each row.
            kept = torch.arange(first, story.shape[1], device=story.device)
            inputs |= {"labels": inputs["labels"][:, kept], "logits_to_keep": kept}
        loss, outputs = self.loss_of_tokens(model, inputs, story, num_items_in_batch)

        if needs_hidden:
            told = story.any(1)
            hidden, story = outputs["hidden_states"][-1][told], story[told]
            contrastive = contrastive_loss(hidden, story, self.args.margin)
            share = self.share_of_step(len(story), num_items_in_batch)
            loss = loss + self.args.contrastive_weight * share * contrastive
            self.note("contrastive_loss", contrastive, len(story))
            if not model.training:
                self.note("self_similarity", self_similarity(hidden, story), len(story))
        # Evaluation gathers whatever is returned, so the hidden states stay behind.
        return (loss, {"loss": loss, "logits": outputs["logits"]}) if return_outputs else loss

    def loss_of_tokens(
        self, model: nn.Module, inputs: dict[str, Any], story: Tensor, num_items_in_batch: Any
    ) -> tuple[Tensor, Any]:
        """The part of the loss that comes from the logits, and the outputs of the model's one pass."""
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        self.note_likelihood(loss, int(story[:, 1:].sum()), num_items_in_batch)
        return loss, outputs

    @cached_property
    def _can_skip_logits(self) -> bool:
        if self.args.n_gpu > 1:  # DataParallel would give each GPU a part of the places to keep.
            return False
        model = self.model
        if isinstance(model, PeftModel) and not model.active_peft_config.is_prompt_learning:
            model = model.get_base_model()
        return "logits_to_keep" in signature(model.forward).parameters
