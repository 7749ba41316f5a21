"""The phrases that scenes are made of, read from indented lists. docs/scenes.md gives the format."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..data.text_files import numbered_lines, read_text

# What the scorer reads for a phrase of each kind.
TEMPLATES = {
    "who": "a photo of {}",
    "doing": "a photo of people {}",
    "things": "a photo of {}",
    "places": "a photo taken {}",
    "occasions": "a photo of {}",
}
PACKAGED = "packaged"

_LINE = re.compile(r"(?P<indent>\s*)(?P<marks>[~!*\s]*)(?P<text>.*?)\s*(?:\s#.*)?")


@dataclass(frozen=True)
class Phrase:
    kind: str
    text: str
    broader: "Phrase | None" = None  # true wherever this one is
    silent: bool = False  # It takes a match that would else go to a wrong phrase, and is never said.
    grave: bool = False
    single: bool = False  # It is one person, or what only one person in a photo does.

    @property
    def prompt(self) -> str:
        return TEMPLATES[self.kind].format(self.text.lower())

    @property
    def lineage(self) -> list["Phrase"]:
        """The phrase, and the ever broader ones that it entails."""
        return [self, *self.broader.lineage] if self.broader else [self]


Vocabulary = tuple[Phrase, ...]


def read_vocabulary(sources: Iterable[str | os.PathLike[str]] = (PACKAGED,)) -> Vocabulary:
    """The phrases of these files and folders. A phrase that is given twice keeps its last place."""
    phrases = [phrase for source in sources for phrase in (_packaged() if source == PACKAGED else _read(Path(source)))]
    if not phrases:
        raise ValueError("vocabulary: it has no phrases")
    return tuple({(phrase.kind, phrase.text.lower()): phrase for phrase in phrases}.values())


@cache
def _packaged() -> Vocabulary:
    return tuple(_read(Path(__file__).with_name("phrases")))


def _read(path: Path) -> Iterator[Phrase]:
    for file in sorted(path.glob("[!.]*.txt")) if path.is_dir() else [path]:
        kind = None
        above: list[tuple[int, Phrase]] = []  # the phrases that the next may be under, with their indents
        for number, line in numbered_lines(read_text(file)):
            if line.lstrip().startswith("#"):
                continue
            parts = _LINE.fullmatch(line.expandtabs(4))
            assert parts
            text, indent = " ".join(parts["text"].split()), len(parts["indent"])
            if text.startswith("["):
                kind, above = text.strip("[] ").lower(), []
            if kind not in TEMPLATES:
                raise ValueError(f"{file}, line {number}: expected one of the headings [{'], ['.join(TEMPLATES)}]")
            if text and not text.startswith("["):
                above = [(depth, phrase) for depth, phrase in above if depth < indent]
                broader = above[-1][1] if above else None
                above.append((indent, Phrase(kind, text, broader, *(mark in parts["marks"] for mark in "~!*"))))
                yield above[-1][1]
