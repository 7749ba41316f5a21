"""The `metadata.jsonl` or `metadata.csv` of an imagefolder, the datasets library's way to keep captioned photos."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .tables import table_rows
from .text_files import Rows, fold_keys, read_json, read_text

_TEXT_COLUMNS = ("references", "text", "caption", "captions", "story")


def read_rows(path: Path) -> Rows:
    """Of a JSON file, or of an imagefolder's table."""
    if not path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
        return read_json(path)
    rows = list(table_rows(read_text(path), path, lambda cells: bool(_file_columns(cells))))
    if rows and not is_imagefolder(rows):
        raise ValueError(f'{rows[0][0]}: a table of albums needs the column "file_name"')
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
        images = [name.strip() for name in images]
        id = row["id"] if row.get("id") not in (None, "") else "+".join(images)
        _, album = albums.setdefault(repr((id, images)), (where, {"id": id, "images": images, "references": []}))
        texts = next((_as_list(row[column]) for column in _TEXT_COLUMNS if column in row), [])
        album["references"] += (" ".join(text.split()) if isinstance(text, str) else text for text in texts)
    return list(albums.values())


def _file_columns(keys: Iterable[str]) -> list[str]:
    return [key for key in keys if f"_{key.strip().lower()}".endswith(("_file_name", "_file_names"))]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]
