"""Reading CSV and TSV files as spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path

from ..text.files import FENCE


def table_rows(
    text: str, path: Path, is_header: Callable[[list[str]], bool], delimiters: str = ",;\t"
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row with its place. Titles above the header are passed over.

    If the header is not one that `is_header` knows, it comes as an empty row, for the caller to refuse.
    """
    lines = io.StringIO(text).readlines()
    skipped = _header_at(lines, is_header, delimiters)
    delimiter = max(delimiters, key=next((line for line in lines[skipped:] if line.strip(",;\t \n")), "").count)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    line = skipped + 1
    try:
        for cells in reader:
            where, line = f"{path}, line {line}", skipped + reader.line_num + 1
            if not any(cell.strip() for cell in cells) or cells == header or cells == [FENCE]:
                continue
            if not header:
                header = cells
                if not is_header(header):
                    yield where, dict.fromkeys(header, "")
            elif any(cells[len(header) :]) or any(header[len(cells) :]):
                raise ValueError(f"{where}: {len(cells)} fields, but the header has {len(header)}")
            else:
                yield where, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise ValueError(f"{path}, line {line}: not a valid table ({error})") from error


def _header_at(lines: list[str], is_header: Callable[[list[str]], bool], delimiters: str) -> int:
    """A title fills one cell at most. 0 if no known header comes before the first line that is none."""
    for at, line in enumerate(lines):
        cells = [cell.strip('" \n') for cell in line.split(max(delimiters, key=line.count))]
        if is_header(cells):
            return at
        if sum(map(bool, cells)) > 1:
            break
    return 0
