"""The file that a judge saves, and whether two such files belong to one study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Base64Str, BaseModel, NonNegativeInt, ValidationError

from ..data.text_files import read_text
from .judging import ANSWERS_VERSION, QUESTIONS, TURING_QUESTION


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
    if saved.format_version > ANSWERS_VERSION:
        raise ValueError(f"{path}: format {saved.format_version} needs a newer hf-visual-logits")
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
