"""The files that judges save, and what they add up to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

from pydantic import Base64Str, BaseModel, NonNegativeInt, ValidationError

from ..formats.versions import check_version
from ..text.files import read_text
from .judging import ANSWERS_VERSION, QUESTIONS, TURING_QUESTION

OUTCOMES = ("win", "tie", "loss")


class _Saved(BaseModel):
    format_version: int
    study: str
    judge: str
    key: Base64Str
    answers: dict[NonNegativeInt, dict[str, Literal["1", "2", "tie"]]]  # by album's place, then by question


class _Key(BaseModel):
    sources: tuple[str, str]  # as they were typed
    digests: tuple[str, str] | None = None  # of their stories; format 1 has none
    albums: list[str]
    swapped: list[bool]


class Judgment(NamedTuple):
    album: str
    question: str
    winner: int | None  # an index into the sources, or None for a tie


@dataclass(frozen=True)
class Answers:
    path: Path
    study: str  # a digest of all that the page showed
    judge: str
    key: _Key
    judgments: list[Judgment]

    @property
    def asked(self) -> int:
        is_turing = any(judgment.question in TURING_QUESTION for judgment in self.judgments)
        return len(self.key.albums) * len(TURING_QUESTION if is_turing else QUESTIONS)

    @property
    def is_finished(self) -> bool:
        return len(self.judgments) >= self.asked

    def is_reverse_of(self, other: "Answers") -> bool:
        """Whether it has the other's two sources in the opposite order. Other sources are an error."""
        ours, theirs = self.key, other.key
        if ours.digests and theirs.digests:
            same, reverse = ours.digests == theirs.digests, ours.digests[::-1] == theirs.digests
        elif ours == theirs and self.study != other.study:  # The same names and order, yet another page.
            same = reverse = False
        elif sorted(ours.sources) == sorted(theirs.sources):
            same, reverse = ours.sources == theirs.sources, ours.sources[::-1] == theirs.sources
        else:
            same = all(map(_may_be_one_file, ours.sources, theirs.sources))
            reverse = all(map(_may_be_one_file, ours.sources[::-1], theirs.sources))
        if not (same or reverse):
            raise ValueError(
                f"{self.path} ({' against '.join(ours.sources)}) judges other stories than "
                f"{other.path} ({' against '.join(theirs.sources)}); tally each study on its own"
            )
        return not same


def read_answers(path: Path) -> Answers:
    try:
        saved = _Saved.model_validate_json(read_text(path))
        key = _Key.model_validate_json(saved.key)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise ValueError(f"{path}: not the answers that a judging page saves ({cause})") from error
    check_version(saved.format_version, ANSWERS_VERSION, path)
    if len(key.swapped) != len(key.albums) or any(place >= len(key.albums) for place in saved.answers):
        raise ValueError(f"{path}: it answers for an album that its page did not have")
    judgments = [
        Judgment(key.albums[place], question, None if side == "tie" else int((side == "2") != key.swapped[place]))
        for place, answers in saved.answers.items()
        for question, side in answers.items()
    ]
    return Answers(path, saved.study, saved.judge, key, judgments)


def _may_be_one_file(one: str, other: str) -> bool:
    """As "ours.jsonl" and "../study/ours.jsonl" may, but not "first/ours.jsonl" and "second/ours.jsonl"."""
    ends = [[part for part in Path(name).parts[::-1] if part != ".."] for name in (one, other)]
    return all(ours == theirs for ours, theirs in zip(*ends, strict=False))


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
