"""Reading text, JSON and JSON Lines, with errors that name the file and the line."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Rows = list[tuple[str, dict[str, Any]]]
FENCE = "```"  # What is left around a table that was copied from a chat or a README.


def read_text(path: Path) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: not a whole gzip file ({error})") from error
    if "\0" in text:
        raise ValueError(f"{path}: not UTF-8 text; save the file as UTF-8")
    return text


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Unlike `splitlines`, this leaves U+2028 inside its line."""
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def read_json(path: Path) -> Rows:
    """The objects of a JSON Lines file, a JSON array or a lone JSON object, each with its place in the file."""
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path) -> Rows:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    values: list[tuple[str, Any]] = []
    at, line, counted = 0, 1, 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # A line that was cut short only fails on the next one, so name where the value began too.
            begun = "" if error.lineno == line else f", found on line {error.lineno}"
            raise ValueError(f"{path}, line {line}: not valid JSON ({error.msg}{begun})") from error
        except ValueError as error:
            raise ValueError(f"{path}, line {line}: {error}") from error
        values.append((f"{path}, line {line}", value))

    if len(values) == 1 and isinstance(values[0][1], list):
        values = [(f"{path}, item {number}", value) for number, value in enumerate(values[0][1], 1)]
    for where, value in values:
        if not isinstance(value, dict):
            raise ValueError(f"{where}: expected a JSON object, found {type(value).__name__}")
    return values


def fold_keys(row: dict[str, Any]) -> dict[str, Any]:
    """The row with its keys trimmed and in lower case."""
    return {key.strip().lower(): value for key, value in row.items()}


def rows_by_id(rows: Rows) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each row, with folded keys and its place, under an id that no other row has."""
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for where, raw in rows:
        row = fold_keys(raw)
        if (id := read_id(row, where)) in found:
            raise ValueError(f"{where}: the id {id!r} is repeated from {found[id][0].rpartition(', ')[2]}")
        found[id] = where, row
    return found


def read_id(row: dict[str, Any], where: str, key: str = "id") -> str:
    """A row's id as text, so that 7 and "7" name the same album."""
    value = row.get(key)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise ValueError(f'{where}: "{key}" must be text or a whole number, found {value!r}')
    return str(value).strip()


def read_texts(value: Any, name: str, where: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f'{where}: "{name}" must be a list of texts')
    return tuple(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in pairs:
        if key in row:
            raise ValueError(f"the key {key!r} is repeated")
        row[key] = value
    return row
