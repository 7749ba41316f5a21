"""What the trainers share: batches of stories, losses that add up over a whole step, and the model's card."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, Trainer, TrainingArguments
from transformers.training_args import ParallelMode

from ..formats.profile import ModelProfile
from ..models.defaults import DEFAULT_SCORER
from ..models.tokens import context_length
from ..prompts.scene_writer import lesson_in
from ..scoring.lexicon import load_lexicon
from ..scoring.scorer import Scorer, as_scorer
from ..scoring.word_list import WordSource
from ..text.written_forms import is_vist_form
from .collator import IGNORED, StoryCollator, story_sentences
from .cue_noise import CueNoise


@dataclass
class StoryTrainingArguments(TrainingArguments):
    cues: bool = field(default=False, metadata={"help": "Put noisy cues before each story."})
    cue_dropout: float = field(default=0.1, metadata={"help": "The share of stories that get no cues."})
    max_length: int = field(default=512, metadata={"help": "Tokens kept of each story, with its prompt."})
    # The collator reads text columns, which Trainer would drop.
    remove_unused_columns: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.cue_dropout <= 1:
            raise ValueError(f"cue_dropout must be between 0 and 1, not {self.cue_dropout}")
        if self.max_length < 2:
            raise ValueError(f"max_length must be at least 2, not {self.max_length}")


class StoryTrainer(Trainer):
    arguments_class = StoryTrainingArguments
    collator_class = StoryCollator
    model_wrapped: Any

    def __init__(
        self,
        model: PreTrainedModel = None,
        args: StoryTrainingArguments | None = None,
        data_collator: Any = None,
        *others: Any,
        scorer: str | Scorer = DEFAULT_SCORER,
        lexicon: WordSource = True,
        **options: Any,
    ) -> None:
        args = args or self.arguments_class()
        if not isinstance(args, self.arguments_class):
            raise TypeError(f"args must be {self.arguments_class.__name__}, not {type(args).__name__}")
        if args.cues and data_collator is not None:
            raise ValueError("cues=True needs the trainer's own collator; leave data_collator out")
        use_cache = getattr(getattr(model, "config", None), "use_cache", True)
        super().__init__(model, args, data_collator, *others, **options)
        self.model.config.use_cache = use_cache  # Trainer turns it off, and would save it so.
        for module in self.model.modules():
            if getattr(module, "loss_type", "") is None:  # GPT-2 names no loss, and warns about it.
                module.loss_type = "ForCausalLM"

        if data_collator is None and self.processing_class is not None:
            noise = CueNoise(load_lexicon(as_scorer(scorer), lexicon)) if args.cues and not self.learns_scenes else None
            max_length = min(args.max_length, context_length(self.model))
            self.data_collator = self.collator_class(
                self.processing_class, max_length, noise, args.cue_dropout, args.seed
            )
            self.add_callback(self.data_collator)
        elif args.cues:
            raise ValueError("cues=True needs the tokenizer; pass it as processing_class")
        self._stories_in_step = 1
        self._parts: dict[str, dict[str, Tensor]] = defaultdict(dict)

    @property
    def learns_scenes(self) -> bool:
        return any(isinstance(row, Mapping) and lesson_in(row) for row in islice(self.train_dataset or [], 1))

    @property
    def card(self) -> ModelProfile:
        """What `storyteller.json` will say of the model."""
        if isinstance(self.data_collator, StoryCollator) and self.learns_scenes:
            return ModelProfile(scenes=True)
        rows = [row for row in islice(self.train_dataset or [], 50) if "input_ids" not in row]
        return ModelProfile(
            cue_template=getattr(self.data_collator, "template", None),
            vist_form=isinstance(self.data_collator, StoryCollator)
            and any(is_vist_form(" ".join(story_sentences(row))) for row in rows),
        )

    def train(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().train(*args, **kwargs)
        finally:
            self.model.eval()  # Otherwise generate() would run with dropout.
            self.model.storyteller_profile = self.card

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        # Trainer would mark the bare model as prepared. A later train() would then never wrap it for DDP,
        # and each process would train alone.
        sharded = self.is_fsdp_enabled or self.is_deepspeed_enabled
        replicated = self.args.parallel_mode == ParallelMode.DISTRIBUTED and not sharded
        if replicated and self.model_wrapped is self.model and self.train_dataset is not None:
            self.model_wrapped = self.accelerator.prepare(self.model)
        return super().evaluation_loop(*args, **kwargs)

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        super().save_model(output_dir, *args, **kwargs)
        if self.args.should_save:
            folder = Path(output_dir or self.args.output_dir)
            folder.mkdir(parents=True, exist_ok=True)  # For sharded weights, Trainer has not made it yet.
            self.card.save(folder)

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> tuple[list[Any], Any]:
        batches, tokens = super().get_batch_samples(*args, **kwargs)
        if batches:
            stories = torch.stack([(batch["labels"] != IGNORED).any(1).sum() for batch in batches]).sum(0, keepdim=True)
            self._stories_in_step = int(self.accelerator.reduce(stories.to(self.args.device), "sum"))
        return batches, tokens

    def share_of_step(self, stories: int, num_items_in_batch: Any) -> float:
        """The factor that makes means over batches add up to the mean over all stories of an optimiser step."""
        if not self.model.training:
            return 1.0
        share = stories * self.accelerator.num_processes / self._stories_in_step
        return share if self._is_scaled(num_items_in_batch) else share * self.current_gradient_accumulation_steps

    def note(self, name: str, value: Tensor, weight: float = 1.0) -> None:
        """Have the next log report the weighted mean of `value` as `name`."""
        parts = self._parts["" if self.model.training else "eval_"]
        mean = value.detach().float().mean()
        parts[name] = parts.get(name, 0) + weight * torch.stack([mean, torch.ones_like(mean)])

    def note_likelihood(self, loss: Tensor, tokens: int, num_items_in_batch: Any) -> None:
        """Note the loss per token, which Trainer has spread over the tokens of the whole step."""
        if self._is_scaled(num_items_in_batch) and num_items_in_batch is not None:
            processes = self.accelerator.num_processes if self.args.average_tokens_across_devices else 1
            loss = loss * num_items_in_batch / (processes * max(tokens, 1))
        self.note("likelihood_loss", loss, tokens)

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        evaluated = next((key for key in logs if key.endswith("_loss") and key != "train_loss"), None)
        if evaluated or "loss" in logs:
            prefix = evaluated.removesuffix("loss") if evaluated else ""
            for name, sums in self._parts.pop("eval_" if evaluated else "", {}).items():
                total, weight = self.accelerator.reduce(sums, "sum").tolist()
                logs[prefix + name] = total / max(weight, 1e-9)
        super().log(logs, *args, **kwargs)

    def _is_scaled(self, num_items_in_batch: Any) -> bool:
        """Trainer's own rule for whether it leaves the division by accumulated batches to the loss."""
        return bool(self.compute_loss_func or (self.model_accepts_loss_kwargs and num_items_in_batch is not None))
