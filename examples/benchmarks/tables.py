"""Results as Markdown tables."""

import os
import platform
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

_TITLES = {"bleu1": "BLEU-1", "bleu4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L", "cider": "CIDEr"}
_SHARES = ("match", "repeat", "reward")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)


def print_results(results: dict[str, dict[str, Any]], keys: Sequence[str], tested: Sequence[str] = ()) -> None:
    """The `tested` figures have their paired difference from the first row beside them, with its 95% interval."""
    first = next(iter(results.values()))
    keys = [key for key in keys if key in first]  # METEOR needs Java.
    print_table(
        [f"{first['albums']} albums", *(_TITLES.get(key, key.replace("_", " ")) for key in keys)],
        ([name, *(_cell(result, key, key in tested) for key in keys)] for name, result in results.items()),
    )


def print_setup() -> None:
    import torch
    import transformers

    processor = f"{platform.machine()} with {torch.backends.cpu.get_cpu_capability()}"
    print(f"{os.cpu_count()} cores, {processor}; torch {torch.__version__}, transformers {transformers.__version__}")


def _cell(result: dict[str, Any], key: str, tested: bool) -> str:
    if result[key] is None:
        return "-"
    digits = f".{3 if key == 'repeat' else 2 if key in _SHARES else 1}f"
    test = result["versus_first"].get(key) if tested else None
    interval = "; {:+{d}}, {:+{d}}".format(*test["interval"], d=digits) if test and test["interval"] else ""
    beside = f" ({test['difference']:+{digits}}{interval})" if test else ""
    return f"{result[key]:{digits}}{beside}"
