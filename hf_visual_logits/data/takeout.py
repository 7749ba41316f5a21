"""What a Google Takeout export keeps beside its photos: a JSON sidecar for each, and edited copies."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from .text_files import read_text

# Takeout marks an edited copy in the account's language.
_EDITED = (
    *("edited", "bearbeitet", "bewerkt", "edytowane", "modifié", "modificato"),
    *("ha editado", "editado", "editat", "編集済み"),
)
_APPLE_EDIT = re.compile(r"(?<=^img_)e(?=\d{4})")  # IMG_E1234 is what an iPhone calls the edited IMG_1234.
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_LONGEST_STEM = 46  # Takeout cuts a name after this many characters, but not its number or its ".json".
_CAMERAS_OWN = re.compile(r".*DIGITAL CAMERA|SONY DSC")  # Some cameras write this as every photo's description.


@dataclass(frozen=True)
class Sidecar:
    """The default stands for a photo that has none."""

    time: datetime | None = None
    description: str | None = None
    favourite: bool = False


def without_edited_originals(photos: Sequence[Path]) -> list[Path]:
    """Of an original and its edited copy in one folder, only the copy."""
    replaced = {(photo.parent, stem) for photo in photos if (stem := _original_stem(photo)) != _folded(photo.stem)}
    return [photo for photo in photos if (photo.parent, _folded(photo.stem)) not in replaced]


def sidecars_of(photos: Sequence[Path]) -> list[Sidecar]:
    folders = {folder: _Folder(folder) for folder in {photo.parent for photo in photos}}
    return [folders[photo.parent].sidecar_of(photo) for photo in photos]


class _Folder:
    def __init__(self, path: Path) -> None:
        self._sidecars: dict[str, Path] = {}
        self._suffixes: dict[str, list[str]] = defaultdict(list)  # by stem
        with suppress(OSError):  # It is for the photo's reader to say that the folder is missing.
            for file in sorted(path.iterdir()):
                if file.suffix.lower() == ".json":
                    self._sidecars[_folded(file.stem)] = file
                else:
                    self._suffixes[_folded(file.stem)].append(file.suffix.lower())

    def sidecar_of(self, photo: Path) -> Sidecar:
        """An edited copy shares its original's, and the copy of a HEIC may be a JPEG."""
        own, original = _folded(photo.stem), _original_stem(photo)
        files = [(own, photo.suffix.lower())]
        if original != own:
            files += [(original, suffix) for suffix in (photo.suffix.lower(), *self._suffixes[original])]
        names = (name for stem, suffix in files for name in _sidecar_stems(stem, suffix))
        return next((_read(self._sidecars[name]) for name in names if name in self._sidecars), Sidecar())


def _sidecar_stems(stem: str, suffix: str) -> Iterator[str]:
    """`a(1).jpg` has `a.jpg.supplemental-metadata(1).json`, cut short anywhere, or in older exports `a.jpg(1).json`."""
    for base, number in dict.fromkeys([(stem, ""), _without_number(stem)]):
        whole = f"{base}{suffix}.supplemental-metadata"
        shortest = min(len(base + suffix), _LONGEST_STEM)
        yield from (whole[:length] + number for length in range(len(whole), shortest - 1, -1))
    yield stem  # A photo that was uploaded without an extension.


def _original_stem(photo: Path) -> str:
    stem, number = _without_number(_folded(photo.stem))
    base, _, mark = stem.rpartition("-")
    is_cut = len(stem) > _LONGEST_STEM and mark
    if base and any(mark == word or (is_cut and word.startswith(mark)) for word in _EDITED):
        return base + number
    return _APPLE_EDIT.sub("", stem) + number


def _without_number(stem: str) -> tuple[str, str]:
    parts = _NUMBERED.fullmatch(stem)
    return (parts[1], parts[2] or "") if parts else (stem, "")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _read(path: Path) -> Sidecar:
    """A file that is damaged, or is another program's, says nothing about the photo."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError):
        fields = json.loads(read_text(path))
        seconds = int(fields["photoTakenTime"]["timestamp"])
        description = " ".join((fields.get("description") or "").split())
        return Sidecar(
            datetime.fromtimestamp(seconds, UTC) if seconds else None,
            description if description and not _CAMERAS_OWN.fullmatch(description) else None,
            fields.get("favorited") is True,
        )
    return Sidecar()
