"""METEOR 1.5 with the `hter` weights that AREL used, from the jar that pycocoevalcap ships."""

import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from tempfile import TemporaryFile
from typing import Self

import numpy as np

from .intervals import Floats, Measure, Summed
from .overlap import References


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
