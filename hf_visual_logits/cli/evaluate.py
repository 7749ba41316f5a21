"""Score stories files side by side, as the papers do and in ways that show whether the photos mattered."""

import argparse
import json
from pathlib import Path
from typing import Any

from ..evaluation.metric_names import METRICS, metric_names
from ..models.defaults import DEFAULT_SCORER
from .messages import print_table, quieten_libraries, say

_SHARES = ("match", "repeat", "photo_order", "reward")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "stories",
        nargs="+",
        type=Path,
        metavar="STORIES",
        help="each later file is tested against the first; a job's shards count as one",
    )
    truth = parser.add_mutually_exclusive_group(required=True).add_argument
    truth("--albums", type=Path, metavar="FILE", help="JSON Lines, or VIST's story-in-sequence file")
    truth("--references", type=Path, metavar="FILE", help="{album_id: [reference, ...]}")
    add("--images", type=Path, metavar="FOLDER", help="where a VIST file's photos are")
    add("--metrics", metavar="M,...", help=f"of {', '.join(METRICS)} (default: all that the albums allow)")
    add("--scorer", default=DEFAULT_SCORER, help="for the photo metrics (default: %(default)s)")
    add("--reward", type=Path, metavar="DIR", help="add this reward model's verdict")
    add("--json", action="store_true")


def run(args: argparse.Namespace) -> None:
    metrics = None if args.metrics is None else metric_names(args.metrics)
    quieten_libraries()
    from ..evaluation.evaluate import evaluate

    options = {name: getattr(args, name) for name in ("albums", "references", "images", "scorer", "reward")}
    results = evaluate(args.stories, metrics=metrics, **options)
    for note in results[0]["notes"]:
        say(f"Note: {note}.")
    if args.json:
        print(json.dumps(results, indent=2))
    else:
        _print(results)


def _print(results: list[dict[str, Any]]) -> None:
    first = results[0]
    names = [name for name, value in first.items() if isinstance(value, float)]
    for number, result in enumerate(results, 1):
        print(f"[{number}] {result['file']}")
    partial = "" if first["comparable"] else ", not comparable with published figures"
    brackets = "; 95% intervals in brackets" * any(any(result["intervals"].values()) for result in results)
    print(f"\n{first['albums']} album{'s' * (first['albums'] > 1)}{partial}{brackets}")
    rows = [[name + "*" * name.startswith("photo_"), *(_value(name, result) for result in results)] for name in names]
    print_table([["", *(f"[{number}]" for number in range(1, len(results) + 1))], *rows])
    if len(results) > 1:
        print("\nPaired differences from [1]")
        rows = [[name, *(_difference(name, result) for result in results[1:])] for name in first["intervals"]]
        print_table([["", *(f"[{number}]" for number in range(2, len(results) + 1))], *rows])
    if "photo_score" in first:
        print("\n* These flatter a method that was steered by the same scorer.")


def _value(name: str, result: dict[str, Any]) -> str:
    return "-" if result[name] is None else _with_interval(name, result[name], result["intervals"].get(name))


def _difference(name: str, result: dict[str, Any]) -> str:
    if not (test := result["versus_first"].get(name)):
        return "-"
    p = "p<0.001" if test["p"] < 0.001 else f"p={test['p']:.3f}"
    return f"{_with_interval(name, test['difference'], test['interval'], '+')} {p}"


def _with_interval(name: str, value: float, interval: list[float] | None, sign: str = "") -> str:
    form = f"{sign}.{2 if name in _SHARES else 1}f"
    return f"{value:{form}}" + (f" ({interval[0]:{form}}, {interval[1]:{form}})" if interval else "")
