"""Several judges' answers as the papers' table of wins, ties and losses."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist, fmean
from typing import Any, Literal

from pydantic import Base64Str, BaseModel, NonNegativeInt, ValidationError

from ..data.text_files import read_text
from .judging import ANSWERS_VERSION

OUTCOMES = ("win", "tie", "loss")


class _Answers(BaseModel):
    format_version: int
    study: str
    judge: str
    key: Base64Str
    answers: dict[NonNegativeInt, dict[str, Literal["1", "2", "tie"]]]  # by album's place, then by question


class _Key(BaseModel):
    sources: tuple[str, str]
    albums: list[str]
    swapped: list[bool]


def tally(paths: Sequence[Path]) -> dict[str, Any]:
    """For each question, the percent of judgments in which the first source won, tied and lost."""
    files = [(path, *_read(path)) for path in paths]
    sources = files[0][2].sources
    judges: dict[tuple[str, str], Path] = {}
    outcomes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))  # by question and album
    for path, saved, key in files:
        if sorted(key.sources) != sorted(sources):
            raise ValueError(
                f"{path} compares {' and '.join(key.sources)}, but {paths[0]} compares {' and '.join(sources)}"
            )
        if (saved.study, saved.judge) in judges:
            raise ValueError(f"{path} and {judges[saved.study, saved.judge]} are one judge's; keep the later one")
        judges[saved.study, saved.judge] = path
        for place, answers in saved.answers.items():
            first_side = "2" if key.swapped[place] == (key.sources == sources) else "1"
            for question, side in answers.items():
                outcome = "tie" if side == "tie" else "win" if side == first_side else "loss"
                outcomes[question][key.albums[place]].append(outcome)
    if not outcomes:
        raise ValueError("these files hold no answers")
    questions = {question: _summary(list(albums.values())) for question, albums in outcomes.items()}
    return {"first": sources[0], "second": sources[1], "judges": len(judges), "questions": questions}


def wilson_interval(share: float, count: int) -> list[float]:
    """At 95%, in percent."""
    z2 = NormalDist().inv_cdf(0.975) ** 2 / count
    spread = (z2 * share * (1 - share) + z2**2 / 4) ** 0.5
    return [100 * min(max((share + z2 / 2 + sign * spread) / (1 + z2), 0), 1) for sign in (-1, 1)]


def _summary(albums: list[list[str]]) -> dict[str, Any]:
    """Judges of one album tend to agree, so the intervals count albums, not judgments."""
    judgments = [outcome for album in albums for outcome in album]
    shares = {wanted: fmean(outcome == wanted for outcome in judgments) for wanted in OUTCOMES}
    return {
        "albums": len(albums),
        "judgments": len(judgments),
        **{outcome: 100 * share for outcome, share in shares.items()},
        "intervals": {outcome: wilson_interval(share, len(albums)) for outcome, share in shares.items()},
    }


def _read(path: Path) -> tuple[_Answers, _Key]:
    try:
        saved = _Answers.model_validate_json(read_text(path))
        key = _Key.model_validate_json(saved.key)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise ValueError(f"{path}: not the answers that a judging page saves ({cause})") from error
    if saved.format_version > ANSWERS_VERSION:
        raise ValueError(f"{path}: format {saved.format_version} needs a newer hf-visual-logits")
    if len(key.swapped) != len(key.albums) or any(place >= len(key.albums) for place in saved.answers):
        raise ValueError(f"{path}: it answers for an album that its page did not have")
    return saved, key
