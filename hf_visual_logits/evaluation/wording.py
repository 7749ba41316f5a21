"""Metrics of the stories alone: how varied, how repetitive and how long they are."""

from collections.abc import Sequence

from ..text.sentences import repeated_share
from ..text.written_forms import to_vist_form
from .intervals import Measure, of_means


def distinct(stories: Sequence[str]) -> dict[str, Measure]:
    """Distinct n-grams per 100 tokens. There is no interval, since any resample repeats stories."""
    tokens = [to_vist_form(story).split() for story in stories]
    total = max(sum(map(len, tokens)), 1)
    grams = {n: {tuple(row[at : at + n]) for row in tokens for at in range(len(row) - n + 1)} for n in (1, 2)}
    return {f"distinct{n}": Measure(100 * len(seen) / total) for n, seen in grams.items()}


def repeat(stories: Sequence[str]) -> dict[str, Measure]:
    """The share of a story's word pairs that it has used before. Marks count as words, as in VIST form."""
    return {"repeat": of_means([repeated_share(to_vist_form(story).split(), 2) for story in stories])}


def length(stories: Sequence[str]) -> dict[str, Measure]:
    return {"words": of_means([len(to_vist_form(story).split()) for story in stories])}
