"""The `metadata.jsonl` or `metadata.csv` of an imagefolder, the datasets library's way to keep captioned photos."""

import csv
import io
from pathlib import Path
from typing import Any

from .text_files import Rows, fold_keys, read_json, read_text

_TEXT_COLUMNS = ("references", "text", "caption", "captions", "story")


def read_rows(path: Path) -> Rows:
    """Of a JSON file, or of an imagefolder's table. Lines above the table's header are titles."""
    if not path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
        return read_json(path)
    lines = io.StringIO(read_text(path)).readlines()
    if (at := next((at for at, line in enumerate(lines) if "file_name" in line.lower()), None)) is None:
        raise ValueError(f'{path}: a table of albums needs the column "file_name"')
    reader = csv.reader(lines[at:], delimiter=max(",;\t", key=lines[at].count), skipinitialspace=True, strict=True)
    rows: Rows = []
    try:
        header = next(reader)
        for cells in reader:
            where = f"{path}, line {at + reader.line_num}"
            if any(cells[len(header) :]):
                raise ValueError(f"{where}: {len(cells)} fields, but the header has {len(header)}")
            if any(map(str.strip, cells)) and cells != header:
                rows.append((where, dict(zip(header, map(str.strip, cells), strict=False))))
    except csv.Error as error:
        raise ValueError(f"{path}, line {at + reader.line_num}: not a valid table ({error})") from error
    return rows


def is_imagefolder(rows: Rows) -> bool:
    return bool(rows) and "images" not in (row := fold_keys(rows[0][1])) and bool(_file_columns(row))


def imagefolder_as_albums(rows: Rows) -> Rows:
    """As rows of an albums file. One without an id goes by its photo, whose further rows are further references."""
    albums: dict[str, tuple[str, dict[str, Any]]] = {}
    for where, raw in rows:
        row = fold_keys(raw)
        images = [name for column in _file_columns(row) for name in _as_list(row[column])]
        if not images or not all(isinstance(name, str) for name in images):
            raise ValueError(f'{where}: "file_name" must name a photo; found {", ".join(map(repr, raw))}')
        id = row["id"] if row.get("id") not in (None, "") else "+".join(name.strip() for name in images)
        _, album = albums.setdefault(repr((id, images)), (where, {"id": id, "images": images, "references": []}))
        album["references"] += next((_as_list(row[column]) for column in _TEXT_COLUMNS if column in row), [])
    return list(albums.values())


def _file_columns(row: dict[str, Any]) -> list[str]:
    return [key for key in row if f"_{key}".endswith(("_file_name", "_file_names"))]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]
