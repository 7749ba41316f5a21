"""Learning from corrections: a corrected sentence should become likelier than the one that it replaced."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.nn.utils.rnn import pad_sequence

from ..decoding.lookahead.masked_pass import longest_masked
from ..prompts.scene_writer import lesson_in
from ..text.prefixes import shared_length
from .collator import IGNORED, Row, StoryCollator
from .contrastive import ContrastiveTrainer, ContrastiveTrainingArguments
from .losses import preference_margins

# The columns of a sequence [tokens, columns], and what each is padded with. `sides` are as in `preference_margins`.
# A token sees the earlier ones that have its own fork, and all that stand before the place of that fork.
_COLUMNS = {"input_ids": 0, "attention_mask": 0, "labels": IGNORED, "position_ids": 0, "forks": 0, "sides": 0}


@dataclass
class CorrectionTrainingArguments(ContrastiveTrainingArguments):
    """`ContrastiveTrainingArguments`, with `preference_weight`."""

    preference_weight: float = field(default=0.003, metadata={"help": "0 learns from the corrected stories alone."})

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.preference_weight >= 0:
            raise ValueError(f"preference_weight must be 0 or more, not {self.preference_weight}")


@dataclass
class CorrectionCollator(StoryCollator):
    """A replaced sentence is a branch off its story. It goes at the end of the story's row, and costs only its tokens.

    Without `shares_rows` it gets a row of its own, which repeats the story so far.
    """

    shares_rows: bool = False

    def __call__(self, rows: Sequence[Row]) -> dict[str, Tensor]:
        numbers = count(1)
        sequences = [sequence for row in rows for sequence in self._sequences(row, numbers)]
        return {
            name: pad_sequence([sequence[:, at] for sequence in sequences], batch_first=True, padding_value=padding)
            for at, (name, padding) in enumerate(_COLUMNS.items())
        }

    def _sequences(self, row: Row, numbers: Iterator[int]) -> list[Tensor]:
        ids, labels = (part[: self.max_length] for part in self.example(row))
        lesson, sides, branches = lesson_in(row), [0] * len(ids), []
        for corrected, rejected in lesson.encode_pairs(self.tokenizer) if lesson else ():
            if max(len(corrected), len(rejected)) > self.max_length:
                break
            # Where one text is the start of the other, its last token is where the two part.
            parting, number = shared_length(corrected[:-1], rejected[:-1]), next(numbers)
            sides[parting : len(corrected)] = [number] * (len(corrected) - parting)
            fork = parting - 1 if self.shares_rows else 0  # The last shared token predicts the first of the branch.
            against = [0] * parting + [-number] * (len(rejected) - parting)
            branches.append(_sequence(rejected, [IGNORED] * len(rejected), against, fork))
        sequences = [_sequence(ids, labels, sides, 0), *branches]
        return [torch.cat(sequences)] if self.shares_rows else sequences


def _sequence(ids: list[int], labels: list[int], sides: list[int], fork: int) -> Tensor:
    return torch.tensor([ids, [1] * len(ids), labels, range(len(ids)), [fork] * len(ids), sides]).T[fork:]


class CorrectionTrainer(ContrastiveTrainer):
    """A `ContrastiveTrainer` whose rows of scenes may also carry `rejected`: the sentences before their correction.

    The loss on a pair is that of CPO (Xu et al., 2024): DPO's, without a reference model, beside the likelihood.
    """

    arguments_class = CorrectionTrainingArguments
    collator_class = CorrectionCollator

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not isinstance(self.data_collator, CorrectionCollator):
            raise ValueError("CorrectionTrainer needs the tokenizer as processing_class, and no data_collator")
        self.data_collator.shares_rows = longest_masked(self.model) >= self.data_collator.max_length

    def loss_of_tokens(
        self, model: nn.Module, inputs: dict[str, Any], story: Tensor, num_items_in_batch: Any
    ) -> tuple[Tensor, Any]:
        inputs = dict(inputs)
        positions, forks, sides = (inputs.pop(name) for name in ("position_ids", "forks", "sides"))
        if forks.any():
            inputs |= {"position_ids": positions, "attention_mask": _branching_mask(forks, self.model.dtype)}
        loss, outputs = super().loss_of_tokens(model, inputs, story, num_items_in_batch)

        scored = min(outputs["logits"].shape[1], sides.shape[1]) - 1  # The prompt's logits may have been skipped.
        logits = outputs["logits"][:, -scored - 1 : -1]
        margins = preference_margins(logits, inputs["input_ids"][:, -scored:], sides[:, -scored:])
        self.note("corrections_preferred", (margins > 0).sum() / max(len(margins), 1), len(margins))
        stories = int(story.any(1).sum())
        preference = softplus(-margins).sum() / stories
        self.note("preference_loss", preference, stories)
        share = self.share_of_step(stories, num_items_in_batch)
        return loss + self.args.preference_weight * share * preference, outputs


def _branching_mask(forks: Tensor, dtype: torch.dtype) -> Tensor:
    """[rows, 1, queries, keys], to be added to the attention's scores."""
    keys = torch.arange(forks.shape[1], device=forks.device)
    visible = (keys <= keys[:, None]) & ((forks[:, :, None] == forks[:, None, :]) | (keys < forks[:, :, None]))
    return torch.zeros_like(visible, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)[:, None]
