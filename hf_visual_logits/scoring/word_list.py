"""Lists of picturable words, each with how often stories use it."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from ..text.files import FENCE, numbered_lines, read_text

# A file, a list of words, or words with their counts. True is the packaged list.
WordSource = bool | str | os.PathLike[str] | Iterable[str] | Mapping[str, int]
WordList = tuple[tuple[str, int], ...]
Row = tuple[int, list[str]]  # a line's number and its cells

_WORD_COLUMNS = {"word", "words", "phrase", "phrases", "term", "terms", "token", "lemma"}
_COUNT_COLUMNS = {"count", "counts", "frequency", "freq", "n"}
# 1200, 1,200 and pandas' 1200.0, but not 1.000, which is one in some countries and a thousand in others.
_COUNT = re.compile(r"(?!\d{1,3}\.000$)(?:\d+|\d{1,3}(?:[,'\s]\d{3})+)(?:\.0+)?")
_LARGE_COUNT = re.compile(r"\d(?:[.,]\d+)?E\+\d\d", re.IGNORECASE)  # as a spreadsheet shortens it
_OPEN_QUOTE = re.compile(r'(?:^|[\t;,]) *"[^"]*$')


def word_list(source: WordSource = True) -> WordList:
    """In lower case. The counts of a word that is listed twice are added up."""
    if isinstance(source, bool):
        return _packaged()
    if isinstance(source, str | os.PathLike):
        entries = _read(Path(source))
    else:
        entries = list(source.items()) if isinstance(source, Mapping) else [(word, 1) for word in source]
    words: Counter[str] = Counter()
    for word, count in entries:
        if word.strip():
            words[" ".join(word.lower().split())] += max(count, 1)
    if len(words) < 2:
        raise ValueError("lexicon: a word list needs at least two words")
    return tuple(words.items())


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


@cache
def _packaged() -> WordList:
    return tuple(_read(Path(__file__).with_name("words.tsv")))


def _read(path: Path) -> list[tuple[str, int]]:
    """A word a line, or a table as spreadsheets and pandas save it."""
    lines = [(number, line) for number, line in numbered_lines(read_text(path)) if not line.startswith(("#", FENCE))]
    if unclosed := [number for number, line in lines if line.count('"') % 2 and _OPEN_QUOTE.search(line)]:
        raise ValueError(f"{path}, line {unclosed[0]}: a quotation mark is not closed; keep each entry on one line")
    delimiters = sorted("\t;,", key=lambda mark: -sum(mark in line for _, line in lines))
    rows = [(number, _cells(line, delimiters)) for number, line in lines]
    rows = _with_spaced_counts([(number, cells) for number, cells in rows if any(cells)])
    at = next((at for at, (_, cells) in enumerate(rows) if _is_header(cells, is_first=at == 0)), None)
    header = [] if at is None else rows[at][1]
    body = rows if at is None else [row for row in rows[at:] if row[1] != header]  # Above it there are only titles.
    word_at, count_at = _columns(header)
    entries = []
    for number, cells in body:
        word, count = (cells[column] if column < len(cells) else "" for column in (word_at, count_at))
        if not word or any(cells[max(len(header), 2) :]):
            raise ValueError(f"{path}, line {number}: expected a word and, optionally, its count")
        if _LARGE_COUNT.fullmatch(count):
            count = f"{float(count.replace(',', '.')):.0f}"
        if count and not _COUNT.fullmatch(count):
            raise ValueError(f"{path}, line {number}: a count is a whole number, such as 1200, not {count!r}")
        entries.append((word, int(re.sub(r"\D", "", count.partition(".")[0]) or 1)))
    if entries and "total" in words_in(entries[-1][0]) and 2 * entries[-1][1] == sum(count for _, count in entries) > 2:
        entries.pop()  # A spreadsheet's sum.
    if 2 * sum(not words_in(word) for word, _ in entries) > len(entries):
        raise ValueError(f'{path}: most entries are numbers; put the words first, or name their column "word"')
    return entries


def _cells(line: str, delimiters: list[str]) -> list[str]:
    """Split at the file's commonest delimiter that the line has, since a list that was typed may mix them."""
    delimiter = next((mark for mark in delimiters if mark in line), ",")
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(f"lexicon: not a list of words, one a line ({error})") from error


def _with_spaced_counts(rows: list[Row]) -> list[Row]:
    """A number after a space is part of the phrase, as in "Route 66", unless it reads as a count on every line."""
    if any(len(cells) > 1 for _, cells in rows):
        return rows
    split = [(number, cells[0].rsplit(None, 1)) for number, cells in rows]
    body = [cells for _, cells in split if not _is_header(cells, is_first=False)]
    are_counts = all(len(cells) == 2 and cells[1].isdecimal() for cells in body)
    return split if are_counts and len({cells[0] for cells in body}) == len(body) else rows


def _is_header(cells: list[str], is_first: bool) -> bool:
    names = {cell.lower() for cell in cells}
    if names & _WORD_COLUMNS and names & _COUNT_COLUMNS:
        return True
    # pandas leaves its index's column without a name.
    return is_first and (not cells[0] or bool(names & _WORD_COLUMNS and not any(map(_COUNT.fullmatch, cells))))


def _columns(header: list[str]) -> tuple[int, int]:
    """Where the words and the counts are. The column for counts may lie beyond the table."""
    names = [name.lower() for name in header]
    word_at = next((at for at, name in enumerate(names) if name in _WORD_COLUMNS), 0)
    unnamed = word_at + 1 if len(names) <= word_at + 2 else len(names)
    return word_at, next((at for at, name in enumerate(names) if name in _COUNT_COLUMNS), unnamed)
