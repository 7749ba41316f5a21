"""Several judges' answers as the papers' table of wins, ties and losses."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import NormalDist
from typing import Any

from .answers import Answers, read_answers

OUTCOMES = ("win", "tie", "loss")


def tally(paths: Sequence[Path]) -> dict[str, Any]:
    """For each question, how often the first source won, tied and lost. Only a judge who finished counts as one."""
    everything = list(map(read_answers, paths))
    if not (files := [file for file in everything if file.judgments]):
        raise ValueError("these files hold no answers")
    for one, other in combinations(files, 2):
        if (one.study, one.judge) == (other.study, other.judge):
            raise ValueError(f"{other.path} and {one.path} are one judge's; keep the later one")
        other.is_reverse_of(one)  # This refuses another study.

    outcomes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))  # by question and album
    for file in files:
        first = int(file.is_reverse_of(files[0]))
        for album, question, winner in file.judgments:
            outcomes[question][album].append("tie" if winner is None else "win" if winner == first else "loss")
    finished = sum(file.is_finished for file in files)
    return {
        "first": files[0].key.sources[0],
        "second": files[0].key.sources[1],
        "judges": finished,
        "unfinished": len(files) - finished,
        "questions": {question: _summary(list(albums.values())) for question, albums in outcomes.items()},
        "notes": _notes(everything),
    }


def wilson_interval(share: float, count: int) -> list[float]:
    """At 95%, in percent."""
    z2 = NormalDist().inv_cdf(0.975) ** 2 / count
    spread = (z2 * share * (1 - share) + z2**2 / 4) ** 0.5
    return [100 * min(max((share + z2 / 2 + sign * spread) / (1 + z2), 0), 1) for sign in (-1, 1)]


def _summary(albums: list[list[str]]) -> dict[str, Any]:
    """Judges of one album tend to agree, so the intervals count albums, not judgments."""
    judgments = [outcome for album in albums for outcome in album]
    counts = {outcome: judgments.count(outcome) for outcome in OUTCOMES}
    shares = {outcome: count / len(judgments) for outcome, count in counts.items()}
    return {
        "albums": len(albums),
        "judgments": len(judgments),
        "counts": counts,
        **{outcome: 100 * share for outcome, share in shares.items()},
        "intervals": {outcome: wilson_interval(share, len(albums)) for outcome, share in shares.items()},
    }


def _notes(files: list[Answers]) -> list[str]:
    notes = [
        f"{file.path} is unfinished, with {len(file.judgments)} of {file.asked} answers; those are counted"
        if file.judgments
        else f"{file.path} holds no answers, and is left out"
        for file in files
        if not file.is_finished
    ]
    if len({file.study for file in files}) > 1 and (old := [str(file.path) for file in files if not file.key.digests]):
        notes.append(f"format 1 does not record the stories, so only file names were compared for {', '.join(old)}")
    return notes
