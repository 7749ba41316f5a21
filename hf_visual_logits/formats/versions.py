"""The one check of a stored file's format version."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from ..text.files import read_text

Content = TypeVar("Content")


def check_version(found: int, newest: int, where: object) -> None:
    if found > newest:
        raise ValueError(f"{where}: format {found} needs a newer hf-visual-logits")


@dataclass(frozen=True)
class _Versioned:
    format_version: int = 1


def read_versioned(path: Path, kind: type[Content], newest: int, what: str) -> Content:
    """A JSON file as a dataclass. The version is read first, since a newer format may differ in anything."""
    text = read_text(path)
    try:
        check_version(TypeAdapter(_Versioned).validate_json(text).format_version, newest, path)
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(
            f"{path}: not {what} ({': '.join(map(str, (*problem['loc'][:1], problem['msg'])))})"
        ) from error
