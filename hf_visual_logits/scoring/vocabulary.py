"""The phrases that scenes are made of, read from indented lists. docs/scenes.md gives the format."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..text.files import numbered_lines, read_text

# What the scorer reads for a phrase of each kind.
TEMPLATES = {
    "who": "a photo of {}",
    "doing": "a photo of people {}",
    "things": "a photo of {}",
    "places": "a photo taken {}",
    "occasions": "a photo of {}",
}
PACKAGED = "packaged"

# A list may be typed with bullets or numbers, and a phrase's marks may stand before or after it.
_LINE = re.compile(
    r"(?P<indent>\s*)(?:(?:[-+–—•◦▪]|\d+[.)](?=\s))\s*)?(?P<before>[~!*\s]*)(?P<text>.*?)"
    r"(?P<after>(?:\s[~!*\s]*)?)[,;]?\s*(?:\s#.*)?"
)
_HEADING = re.compile(r"\[.*|.*:")
_HEADINGS = ", ".join(f"[{kind}]" for kind in TEMPLATES)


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
            where = f"{file}, line {number}"
            parts = _LINE.fullmatch(line.expandtabs(4))
            assert parts
            text, indent = " ".join(parts["text"].split()), len(parts["indent"])
            if (heading := _heading(text)) in TEMPLATES:
                kind, above = heading, []
            elif line.lstrip().startswith("#") or not any(map(str.isalnum, text)):
                continue
            elif kind is None or _HEADING.fullmatch(text) or text.partition(":")[0].lower() in TEMPLATES:
                raise ValueError(f"{where}: expected one of the headings {_HEADINGS}, on a line of its own")
            elif text[-1] in "~!*":
                raise ValueError(f"{where}: put the {text[-1]} before the phrase if it is a mark, or else leave it out")
            elif "*" in parts["before"] + parts["after"] and kind not in ("who", "doing"):
                raise ValueError(f"{where}: * marks one person, under [who] or [doing]; as a bullet, use - instead")
            else:
                above = [(depth, phrase) for depth, phrase in above if depth < indent]
                marks = (mark in parts["before"] + parts["after"] for mark in "~!*")
                above.append((indent, Phrase(kind, text, above[-1][1] if above else None, *marks)))
                yield above[-1][1]


def _heading(text: str) -> str:
    """The word of `[places]`, `Places:`, `**places**` or `## places`. A line with one `#` is a comment."""
    return re.sub(r"^#{2,}", "", text).strip("[]:* ").lower()
