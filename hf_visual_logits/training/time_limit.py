"""Training for a number of minutes."""

from time import monotonic
from typing import Any

import torch
from accelerate.utils import broadcast
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer_callback import ExportableState


class TimeLimit(TrainerCallback, ExportableState):
    """Lowers the learning rate to zero as the time or the steps run out, and stops before the time does.

    Use it with a constant schedule. A resumed run counts the time already spent.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.spent = 0.0
        self._began = monotonic()

    def state(self) -> dict[str, Any]:
        return {"args": {"seconds": self.seconds}, "attributes": {"spent": self.spent}}

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: Any, **_: Any) -> None:
        self.spent = state.stateful_callbacks[type(self).__name__]["attributes"]["spent"]
        self._began = monotonic() - self.spent

    def on_pre_optimizer_step(self, args: Any, state: TrainerState, control: Any, **parts: Any) -> None:
        left = 1 - max(self.spent / self.seconds, state.global_step / state.max_steps)
        for group in parts["optimizer"].param_groups:  # The schedule sets the full rate again after each step.
            group["lr"] *= max(left, 0.0)

    def on_step_end(self, args: TrainingArguments, state: Any, control: TrainerControl, **_: Any) -> None:
        # Every process goes by the first one's clock, so that all stop at the same step.
        now = float(broadcast(torch.tensor([monotonic() - self._began], device=args.device)))
        last_step, self.spent = now - self.spent, now
        if self.spent + 2 * last_step >= self.seconds:
            control.should_training_stop = True
