"""BLEU, ROUGE-L and CIDEr-D by AREL's protocol: texts in VIST form, no tokenizer, scores times 100."""

import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial, reduce
from importlib.resources import files
from operator import and_, or_
from tempfile import TemporaryFile
from typing import Self

import numpy as np

from ..extras import from_extra
from ..text.written_forms import to_vist_form
from .intervals import Floats, Measure, Summed, of_means, of_sums

with from_extra("eval", "scoring by BLEU, METEOR, ROUGE-L or CIDEr"):
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

References = Sequence[Sequence[str]]


def scored_form(text: str) -> str:
    """VIST form on one line, without the mark that separates METEOR's fields."""
    return to_vist_form(text.replace("|", " "))


def bleu(stories: Sequence[str], references: References) -> dict[str, Measure]:
    counts = _bleu_counts(stories, references)
    return {f"bleu{order}": of_sums(counts, partial(_bleu_of, order=order)) for order in range(1, 5)}


def rouge_l(stories: Sequence[str], references: References) -> dict[str, Measure]:
    return {"rouge_l": of_means(rouge_l_of_each(stories, references))}


def cider(stories: Sequence[str], references: References) -> dict[str, Measure]:
    """The word weights come from all the albums, and stay the same in each resample."""
    return {"cider": of_means(cider_of_each(stories, references))}


def bleu_of_each(stories: Sequence[str], references: References) -> Floats:
    """BLEU-4 with one added to each count, as most single stories share no four words with a reference."""
    counts = _bleu_counts(stories, references)
    counts[:, 2:] += 1
    return _bleu_of(counts, 4)


def rouge_l_of_each(stories: Sequence[str], references: References) -> Floats:
    return 100 * Rouge().compute_score(*_by_index(stories, references))[1]


def cider_of_each(stories: Sequence[str], references: References) -> Floats:
    return 100 * Cider().compute_score(*_by_index(stories, references))[1]


def _by_index(stories: Sequence[str], references: References) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    return dict(enumerate(map(list, references))), {index: [story] for index, story in enumerate(stories)}


def _bleu_counts(stories: Sequence[str], references: References) -> Floats:
    """[stories, 10]. pycocoevalcap gives only BLEU's final score, and intervals and tests need the counts behind it."""
    pairs = zip(stories, references, strict=True)
    return np.array([_counts(story.split(), [text.split() for text in texts]) for story, texts in pairs], dtype=float)


def _counts(story: list[str], references: list[list[str]]) -> list[int]:
    """The length, the nearest reference's length, the n-grams of each order, and those that a reference has."""
    nearest = min(map(len, references), key=lambda length: (abs(length - len(story)), length))
    said = [_grams(story, order) for order in range(1, 5)]
    allowed = [reduce(or_, (_grams(words, order) for words in references)) for order in range(1, 5)]
    return [len(story), nearest, *map(Counter.total, said), *(g.total() for g in map(and_, said, allowed))]


def _grams(words: list[str], order: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[at : at + order]) for at in range(len(words) - order + 1))


def _bleu_of(counts: Floats, order: int) -> Floats:
    precisions = counts[:, 6 : 6 + order] / counts[:, 2 : 2 + order].clip(min=1)
    brevity = np.exp(np.minimum(0, 1 - counts[:, 1] / counts[:, 0].clip(min=1)))
    return 100 * brevity * precisions.prod(1) ** (1 / order)


def has_java() -> bool:
    return shutil.which("java") is not None


class Meteor:
    """One Java process. pycocoevalcap's own wrapper fixes other options, and hangs if the process dies."""

    def __init__(self) -> None:
        if not has_java():
            raise OSError("METEOR needs Java, and there is no `java` on the PATH")
        jar = str(files("pycocoevalcap.meteor") / "meteor-1.5.jar")
        self._errors = TemporaryFile()  # noqa: SIM115 - closed with the process
        self._java = subprocess.Popen(
            ["java", "-Xmx2G", "-Dfile.encoding=UTF-8", "-jar", jar, "-", "-", "-stdio", "-t", "hter"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            encoding="utf-8",
            errors="replace",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._java.kill()
        with suppress(OSError, ValueError):
            self._java.communicate()
        self._errors.close()

    def measure(self, stories: Sequence[str], references: References) -> dict[str, Measure]:
        """Its interval and its test ask the process again, so they must be taken before it is closed."""
        statistics = self._statistics(stories, references)
        value = float(self._scores(statistics)[-1])
        return {"meteor": Summed(value, statistics, self._of_rows)}

    def of_each(self, stories: Sequence[str], references: References) -> Floats:
        return self._of_rows(self._statistics(stories, references))

    def _of_rows(self, statistics: Floats) -> Floats:
        return self._scores(statistics)[:-1]

    def _statistics(self, stories: Sequence[str], references: References) -> Floats:
        # Java drops an empty last field, and would take the last reference for the story.
        lines = (["SCORE", *texts, story or "∅"] for story, texts in zip(stories, references, strict=True))
        return np.array([self._ask(fields, 1)[0] for fields in lines])

    def _scores(self, statistics: Floats) -> Floats:
        """One for each row, and last one for their sum."""
        fields = ["EVAL", *(" ".join(map(str, row)) for row in statistics.tolist())]
        return 100 * np.array(self._ask(fields, len(statistics) + 1))[:, 0]

    def _ask(self, fields: list[str], answers: int) -> list[list[float]]:
        assert self._java.stdin and self._java.stdout
        with suppress(OSError, ValueError):
            print(" ||| ".join(fields), file=self._java.stdin, flush=True)
            rows = [[float(number) for number in self._java.stdout.readline().split()] for _ in range(answers)]
            if all(rows):
                return rows
        self._errors.seek(0)
        said = self._errors.readline().decode(errors="replace").strip()
        raise OSError(f"the METEOR process stopped answering{said and f': {said}'}")
