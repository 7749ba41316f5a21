"""A run's options, and what they mean to `Trainer`."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """The options of `hf-visual-logits train` that decide what model comes out."""

    model: str
    objective: str
    metric: str
    negatives: bool
    reward_warmup_steps: int
    cues: bool
    scorer: str | None  # None is the scorer of the run that is being resumed, or else the default.
    lexicon: str | None
    column: str | None
    words: list[int] | None
    steps: int | None
    minutes: float | None
    epochs: float
    batch_size: int
    accumulate: int
    learning_rate: float
    lora: int | None
    freeze_embeddings: bool
    dropout: bool
    gradient_checkpointing: bool
    validation_size: int
    seed: int
    contrastive_weight: float | None = None
    lora_layers: int | None = None
    adapter: bool = False
    preference_weight: float | None = None
    eight_bit: bool = False

    def differences(self, recorded: dict[str, Any]) -> list[str]:
        """An option that is newer than the record counts as left at its default."""
        return [f.name for f in fields(self) if recorded.get(f.name, f.default) != getattr(self, f.name)]

    def arguments(self) -> dict[str, Any]:
        arguments = {
            "cues": self.cues,
            "max_steps": self.steps or -1,
            "num_train_epochs": self.epochs,
            "per_device_train_batch_size": self.batch_size,
            "per_device_eval_batch_size": self.batch_size,
            "gradient_accumulation_steps": self.accumulate,
            "learning_rate": self.learning_rate,
            "lr_scheduler_type": "constant_with_warmup" if self.minutes else "linear",
            "warmup_steps": min(15, (self.steps or 150) // 10),
            "train_sampling_strategy": "group_by_length",
            "ddp_find_unused_parameters": True,  # Such as a vision tower, which text never reaches.
            "logging_steps": 10 if self.objective in ("contrastive", "mle") else 1,
            "seed": self.seed,
            "report_to": "none",
            "disable_tqdm": False,
        }
        for name in ("contrastive_weight", "preference_weight"):
            if (weight := getattr(self, name)) is not None:
                arguments[name] = weight
        of_rewards = (
            () if self.objective == "contrastive" else ("objective", "metric", "negatives", "reward_warmup_steps")
        )
        return arguments | {name: getattr(self, name) for name in of_rewards}
