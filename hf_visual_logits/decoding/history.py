"""Telling, from `input_ids` alone, where each row's prompt ends and which album it belongs to."""

from dataclasses import dataclass, field

from torch import Tensor
from transformers import PreTrainedTokenizerBase

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Row:
    index: int = field(compare=False)  # Beams swap rows, so a row is known by its tokens.
    album: int
    prompt: Tokens  # without its padding
    story: Tokens


class History:
    """A call continues the story if each row, less its last token, was seen in it. Any other begins a new one."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, albums: int | None, attention_mask: Tensor | None) -> None:
        """`albums` is their number where there is one per prompt, and None where one serves all prompts."""
        self._tokenizer = tokenizer
        self._albums = albums
        self._mask = attention_mask
        self.reset()

    def reset(self) -> None:
        self._seen: set[int] = set()
        self._prompts: list[Tokens] = []
        self._padded: list[Tokens] = []

    def follow(self, input_ids: Tensor) -> tuple[list[Row], bool]:
        """The rows, and whether they begin a new story."""
        sequences = [tuple(sequence) for sequence in input_ids.tolist()]
        new = len(sequences) != len(self._prompts) or any(hash(ids[:-1]) not in self._seen for ids in sequences)
        if new:
            self._begin(sequences)
        self._seen.update(map(hash, sequences))
        return [self._row(index, ids) for index, ids in enumerate(sequences)], new

    def row_of(self, sequence: list[int], album: int) -> Row:
        """The row that a sequence of the last story's output stands for."""
        for index, padded in enumerate(self._padded):
            row = self._row(index, tuple(sequence))
            if row.album == album and tuple(sequence[: len(padded)]) == padded:
                return row
        raise ValueError(f"this sequence is not one that the planner last steered for album {album}")

    def _row(self, index: int, ids: Tokens) -> Row:
        album = index * (self._albums or 1) // len(self._prompts)
        return Row(index, album, self._prompts[index], ids[len(self._padded[index]) :])

    def _begin(self, sequences: list[Tokens]) -> None:
        self.reset()
        if not sequences[0]:
            raise ValueError("the planner needs a prompt of at least one token, given as input_ids")
        if self._albums:
            # Beams and num_return_sequences repeat each prompt in adjacent rows.
            each, extra = divmod(len(sequences), self._albums)
            if extra or any(ids != sequences[index - index % each] for index, ids in enumerate(sequences)):
                raise ValueError(
                    f"the planner has {self._albums} albums, one per prompt, but generate() was given "
                    f"{len(sequences)} rows that do not make {self._albums} prompts"
                )
        paddings = self._masked_padding(sequences) if self._mask is not None else self._evident_padding(sequences)
        self._prompts = [ids[padding:] for ids, padding in zip(sequences, paddings, strict=True)]
        self._padded = sequences

    def _masked_padding(self, sequences: list[Tokens]) -> list[int]:
        assert self._mask is not None
        if self._mask.ndim != 2 or self._mask.shape[1] != len(sequences[0]) or len(sequences) % len(self._mask):
            raise ValueError(f"attention_mask has shape {tuple(self._mask.shape)}, which is not these prompts' shape")
        if not self._mask[:, -1].all():
            raise ValueError("attention_mask shows padding on the right; pad the prompts on the left")
        return self._mask.int().argmax(1).repeat_interleave(len(sequences) // len(self._mask)).tolist()

    def _evident_padding(self, sequences: list[Tokens]) -> list[int]:
        tokenizer = self._tokenizer
        pad = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        padded_right = [ids[-1] == pad and len(set(ids)) > 1 for ids in sequences]
        if any(padded_right) and not all(ids[-1] == pad for ids in sequences):
            raise ValueError("the prompts are padded on the right; pad them on the left, or pass attention_mask=")
        runs = [next((at for at, token in enumerate(ids) if token != pad), len(ids)) for ids in sequences]
        # GPT-2 pads with the token that also opens a text. If even the longest prompt has it, it is no padding.
        opening = int(min(runs) > 0 and pad in (tokenizer.bos_token_id, tokenizer.eos_token_id))
        return [min(run - opening, len(sequences[0]) - 1) for run in runs]
