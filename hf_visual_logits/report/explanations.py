"""Why a word was chosen, in plain language and as a small table."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..formats.steps import Candidate, Step
from .words import Word

_CHOICES_SHOWN = 6
_LEAST_NUDGE = 0.05  # Anything less would be printed as 0.0.
_MARKS = {".": "a full stop", ",": "a comma", "!": "an exclamation mark", "?": "a question mark"}


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    value: Callable[[Candidate], float | None]  # None where it played no part
    form: str = "{:.0%}"
    advantage: str = ""  # what is said of a choice that this favoured
    less_is_better: bool = False

    def cell(self, candidate: Candidate) -> str:
        return "–" if (value := self.value(candidate)) is None else _number(value, self.form)

    def favours(self, one: Candidate, other: Candidate) -> bool:
        lead = (self.value(one) or 0) - (self.value(other) or 0)
        return lead < 0 if self.less_is_better else lead > 0


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[str]
    total: str
    is_chosen: bool


@dataclass(frozen=True)
class Explanation:
    reason: str
    columns: list[Column]
    rows: list[Row]
    weights: str  # of the photos, where the scorer was asked


_MODEL = Column("Model alone", "How likely the language model found it.", lambda c: c.probability)
_STEERING = [
    Column(
        "Nudge",
        "A push for words that a photo suggests, or against repeats and endings that come too soon.",
        lambda c: c.bonus if abs(c.bonus) >= _LEAST_NUDGE else None,
        "{:+.1f}",
        "was nudged ahead",
    ),
    Column(
        "Photo fit",
        "How well the text fits the photos with this choice, as a share of all that were checked.",
        lambda c: c.photo_score,
        advantage="fitted the photos better",
    ),
    Column(
        "Echo",
        "How much it resembles what was written before, from 0 to 1. Less is better.",
        lambda c: c.penalty,
        "{:.2f}",
        "was less like what came before",
        less_is_better=True,
    ),
]


def explain(word: Word, step: Step, previous: str) -> Explanation:
    """`step` began the word, and `previous` is the word before it."""
    labels = {c.token: word.text if c is step.chosen else _label(c, step, previous) for c in step.candidates}
    favourite = max(step.candidates, key=lambda c: c.probability)
    shown = [c for at, c in enumerate(step.candidates) if at < _CHOICES_SHOWN or c is step.chosen or c is favourite]
    columns = [_MODEL, *(column for column in _STEERING if any(column.value(c) is not None for c in shown))]
    rows = [
        Row(labels[c.token], [column.cell(c) for column in columns], _number(share), c is step.chosen)
        for c, share in zip(shown, _shares([c.score for c in shown]), strict=True)
    ]
    weights = [f"photo {number} for {w:.0%}" for number, w in enumerate(step.weights, 1) if w >= 0.005]
    asked = any(c.photo_score is not None for c in shown)
    return Explanation(_reason(step, favourite, labels[favourite.token]), columns, rows, ", ".join(weights) * asked)


def _reason(step: Step, favourite: Candidate, label: str) -> str:
    chosen = step.chosen
    if chosen is favourite:
        return "It was the language model’s own first choice."
    quoted = label[1:-1] if label.startswith("(") and label.endswith(")") else f"“{label}”"
    preferred = f"On its own, the language model preferred {quoted}."
    if chosen is None or chosen.score < step.candidates[0].score:
        return f"{preferred} This word did not have the best total: it was picked by chance or by beam search."
    *others, last = [c.advantage for c in _STEERING if c.favours(chosen, favourite)] or ["had the better total"]
    return f"{preferred} This word {', '.join(others)}{' and ' if others else ''}{last}."


def _label(candidate: Candidate, step: Step, previous: str) -> str:
    """A token as a reader would name it. One that has no space before it would have lengthened the previous word."""
    text = candidate.text.strip()
    if not text:
        return "(a new line)" if "\n" in candidate.text else "(a space)" if candidate.text else "(the end)"
    if "\ufffd" in text:
        return "(another character)"
    if all(unicodedata.category(character)[0] == "P" for character in text):
        return f"({_MARKS.get(text, f'the mark {text}')})"
    return previous + text if step.text[:1].isspace() and not candidate.text[0].isspace() else text


def _shares(scores: Sequence[float]) -> list[float]:
    """Scores are logarithms."""
    best = max(scores)
    sizes = [1.0 if score == best else math.exp(score - best) for score in scores]
    return [size / sum(sizes) for size in sizes]


def _number(value: float, form: str = "{:.0%}") -> str:
    return "<1%" if (text := form.format(value)) == "0%" else text
