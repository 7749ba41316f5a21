"""From rows of stories to padded batches, with the loss on the story alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerBase, TrainerCallback, TrainerState

from ..formats.profile import CueTemplate, ModelProfile
from ..prompts.cue_writer import CueWriter
from ..prompts.scene_writer import lesson_in
from ..text.sentences import split_sentences
from .cue_noise import CueNoise

IGNORED = -100

Row = Mapping[str, Any]


@dataclass
class StoryCollator(TrainerCallback):
    """Takes rows with `sentences`, `text`, `story`, `input_ids` or scenes. As a callback, it follows the epoch."""

    tokenizer: PreTrainedTokenizerBase
    max_length: int
    noise: CueNoise | None = None
    cue_dropout: float = 0.0
    seed: int = 0
    epoch: int = 0

    def __post_init__(self) -> None:
        if self.tokenizer.eos_token_id is None:
            raise ValueError("the tokenizer has no end-of-text token, so the model could not learn to stop")
        self.template = CueTemplate() if self.noise else None
        self._format = CueWriter(self.tokenizer, ModelProfile(self.template))

    def on_epoch_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self.epoch = int(state.epoch or 0)

    def __call__(self, rows: Sequence[Row]) -> dict[str, Tensor]:
        return self.pad(list(map(self.example, rows)))

    def example(self, row: Row) -> tuple[list[int], list[int]]:
        """Token ids and labels."""
        return self._from_ids(row) if "input_ids" in row else self._from_text(row)

    def cues(self, sentences: Sequence[str]) -> list[list[str]] | None:
        """New in each epoch, yet the same in any process, batch or resumed run."""
        random = Random(f"{self.seed} {self.epoch} {sentences}")
        return self.noise(sentences, random) if self.noise and random.random() >= self.cue_dropout else None

    def prompt(self, cues: list[list[str]] | None) -> str:
        return self._format.listing(cues or [])

    def encode(self, prompt: str, sentences: Sequence[str]) -> tuple[list[int], list[int]]:
        """Token ids and labels."""
        skipped = len(self.tokenizer(prompt).input_ids)
        ids = self.tokenizer(" ".join([prompt, *sentences]), verbose=False).input_ids
        ids = ids if ids[-1] == self.tokenizer.eos_token_id else [*ids, self.tokenizer.eos_token_id]
        return ids, [IGNORED] * skipped + ids[skipped:]

    def pad(self, examples: Sequence[tuple[list[int], list[int]]]) -> dict[str, Tensor]:
        # Padding is told by its place, not its id: the pad token is often the end token, which must be learned.
        ids, labels = ([torch.tensor(row[: self.max_length]) for row in rows] for rows in zip(*examples, strict=True))
        return {
            "input_ids": pad_sequence(ids, batch_first=True, padding_value=self.tokenizer.eos_token_id),
            "attention_mask": pad_sequence([torch.ones_like(row) for row in ids], batch_first=True),
            "labels": pad_sequence(labels, batch_first=True, padding_value=IGNORED),
        }

    def _from_text(self, row: Row) -> tuple[list[int], list[int]]:
        if lesson := lesson_in(row):
            ids, given = lesson.encode(self.tokenizer)
            if given >= self.max_length:
                raise ValueError(
                    f"a prompt of {given} tokens leaves no room within {self.max_length}: {lesson.prompt!r}"
                )
            return ids, [IGNORED] * given + ids[given:]
        sentences = story_sentences(row)
        example = self.encode(self.prompt(self.cues(sentences)), sentences)
        # Cues for sentences that are cut off would crowd out the story.
        return example if len(example[0]) <= self.max_length else self.encode(self.prompt(None), sentences)

    def _from_ids(self, row: Row) -> tuple[list[int], list[int]]:
        if self.noise:
            raise ValueError("cues are drawn from text, but this data set is tokenized already")
        ids = torch.as_tensor(row["input_ids"])
        kept = torch.as_tensor(row.get("attention_mask", [1] * len(ids))).bool()
        return ids[kept].tolist(), torch.as_tensor(row.get("labels", ids))[kept].tolist()


def story_sentences(row: Row) -> list[str]:
    for column in ("sentences", "text", "story"):
        if column in row:
            return split_sentences(row[column]) if isinstance(row[column], str) else list(row[column])
    raise ValueError(f"a data set needs a column sentences, text, story or input_ids; found {', '.join(row)}")
