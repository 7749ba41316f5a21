"""Lists of picturable words, each with how often stories use it."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from ..data.text_files import numbered_lines, read_text

# A file, a list of words, or words with their counts. True is the packaged list.
WordSource = bool | str | os.PathLike[str] | Iterable[str] | Mapping[str, int]
WordList = tuple[tuple[str, int], ...]

_ENTRY = re.compile(r'\s*"?(?P<word>[^\t,;"]+?)"?(?:[\s,;]+"?(?P<count>\d+)"?)?[\s,;]*')
_HEADER = re.compile(r'\s*"?words?"?[\s,;]+"?(?:count|frequency)', re.IGNORECASE)


def word_list(source: WordSource = True) -> WordList:
    if isinstance(source, bool):
        return _packaged()
    if isinstance(source, str | os.PathLike):
        entries = _read(Path(source))
    else:
        entries = list(source.items()) if isinstance(source, Mapping) else [(word, 1) for word in source]
    words = {" ".join(word.lower().split()): max(count, 1) for word, count in entries if word.strip()}
    if len(words) < 2:
        raise ValueError("lexicon: a word list needs at least two words")
    return tuple(words.items())


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


@cache
def _packaged() -> WordList:
    return tuple(_read(Path(__file__).with_name("words.tsv")))


def _read(path: Path) -> list[tuple[str, int]]:
    lines = list(numbered_lines(read_text(path)))
    header = next((number for number, line in lines if _HEADER.match(line)), 0)  # Above it there are only titles.
    entries = []
    for number, line in lines:
        if number <= header or _HEADER.match(line) or line.startswith("#") or not line.strip(",;\t "):
            continue
        if not (entry := _ENTRY.fullmatch(line)):
            raise ValueError(f"{path}, line {number}: expected a word and, optionally, its count")
        entries.append((entry["word"], int(entry["count"] or 1)))
    return entries
