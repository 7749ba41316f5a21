"""A panel's record: the stories under their letters, and every mark that its raters have given so far."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

MARKS = ("good", "false", "off", "odd")
COLUMNS = ("album", "letter", "marks", "true", "reads", "keep", "setting")
SCALES = {"true": "12345", "reads": "12345", "keep": "01", "setting": "01"}

Told = tuple[str, tuple[str, ...]]  # an album's id, and a story's sentences


@dataclass(frozen=True)
class Rating:
    marks: tuple[str, ...]  # one for each sentence
    scales: dict[str, int]


@dataclass(frozen=True)
class Key:
    """What the raters must not see."""

    scales: list[str]
    systems: dict[str, dict[str, list[str]]]  # each one's sentences, by album
    letters: dict[str, dict[str, list[str]]]  # for each sheet's folder, the sentences under "ALBUM LETTER"

    @classmethod
    def load(cls, path: Path) -> "Key":
        return cls(**json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), "utf-8")

    def ratings(self) -> dict[Told, list[Rating]]:
        """From every rater-*.csv in the sheets' folders. A story keeps its marks, whichever system tells it."""
        found = defaultdict(list)
        for folder, letters in self.letters.items():
            for path in sorted(Path(folder).glob("rater-*.csv")):
                for told, rating in self._read(path, letters):
                    found[told].append(rating)
        return dict(found)

    def _read(self, path: Path, letters: dict[str, list[str]]) -> Iterator[tuple[Told, Rating]]:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for line, typed in enumerate(csv.DictReader(file), 2):
                row = {name: (typed.get(name) or "").strip() for name in COLUMNS}
                if not (sentences := letters.get(f"{row['album']} {row['letter'].upper()}")):
                    raise SystemExit(f"{path}, line {line}: the sheet has no such album and letter")
                marks = tuple(row["marks"].lower().split())
                if len(marks) != len(sentences) or not {*marks} <= {*MARKS}:
                    raise SystemExit(f"{path}, line {line}: marks are {len(sentences)} of {', '.join(MARKS)}")
                if wrong := [name for name in self.scales if row[name] not in list(SCALES[name])]:
                    raise SystemExit(f"{path}, line {line}: {wrong[0]} is one of {', '.join(SCALES[wrong[0]])}")
                yield (row["album"], tuple(sentences)), Rating(marks, {name: int(row[name]) for name in self.scales})
