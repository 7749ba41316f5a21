"""What sequences have in common at their start."""

from collections.abc import Hashable, Sequence


def shared_length(*sequences: Sequence[Hashable]) -> int:
    columns = enumerate(zip(*sequences, strict=False))
    return next((at for at, column in columns if len(set(column)) > 1), min(map(len, sequences)))
