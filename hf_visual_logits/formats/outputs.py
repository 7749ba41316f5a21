"""The one rule for what a write may replace.

An input or a photo is never replaced. Any other file is replaced only if it is the same writer's unedited output, or
if the user asked to overwrite it. A file shows that it is such an output by its seal: its writer's name, and a digest
of all its other bytes.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from ..photos.file_names import PICTURE_SUFFIXES, File
from ..photos.takeout import Sidecars

SEAL_KEY = "written_by"  # where a JSON object keeps its seal

_BLANK = "0" * 16
_TAIL = 1024  # A seal is within this many bytes of its file's end.
_SEAL = re.compile(rb"hf-visual-logits ([\w. -]{1,40}) #([0-9a-f]{16})")


@dataclass(frozen=True)
class Output:
    """A file that is to be written."""

    path: Path
    writer: str  # such as "tell --html"
    overwrite: bool = False

    def may_replace(self) -> bool:
        if self.overwrite or not self.path.exists() or not (size := self.path.stat().st_size):
            return True
        with self.path.open("rb") as file:  # A film is not read whole to find that it has no seal.
            file.seek(max(size - _TAIL, 0))
            return bool(_SEAL.search(file.read())) and is_unedited(self.path.read_bytes(), self.writer)

    def check(self) -> None:
        if not self.may_replace():
            raise refusal(self.path, self.writer)

    def write(self, content: bytes) -> None:
        """`content` holds `blank_seal(writer)`. The file is checked again, as it may have changed while models ran."""
        self.check()
        write_whole(self.path, sealed(content))

    def write_page(self, html: str) -> None:
        self.write(f"{html}\n<!-- {blank_seal(self.writer)} -->\n".encode())


def check_outputs(outputs: Iterable[Output | None], inputs: Iterable[Path]) -> None:
    """The whole rule, to be applied before any slow work. An input is known under any of its names."""
    inputs = list(inputs)
    taken = {_identity(path) for path in inputs}
    for output in filter(None, outputs):
        path = output.path
        if _identity(path) in taken or _is_sidecar(path, inputs):
            raise ValueError(f"{path} is also an input, or another output; write to another file")
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"{path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a device or a pipe; write to a file")
        if path.exists() and is_photo(path.resolve()):  # The shell makes the first of `--html *.jpg` the output.
            raise ValueError(f"{path} is a photo, and {output.writer} never replaces one; name the file to write")
        output.check()
        taken.add(_identity(path))


def refusal(what: object, writer: str) -> ValueError:
    return ValueError(
        f"{what} is already there, and is not the unedited output of {writer}; "
        "write somewhere else, or pass --overwrite (overwrite=True in Python) to replace it"
    )


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def blank_seal(writer: str) -> str:
    """It goes at the file's end, after all of the user's text, which might quote a seal."""
    return f"hf-visual-logits {writer} #{_BLANK}"


def sealed(content: bytes) -> bytes:
    """The content with its last seal filled in."""
    *_, seal = _SEAL.finditer(content)
    before, after = memoryview(content)[: seal.start(2)], content[seal.end(2) :]  # A PDF is too large to copy often.
    (digest := hashlib.sha256(before)).update(after)
    return b"".join([before, digest.hexdigest()[: len(_BLANK)].encode(), after])


def is_unedited(content: bytes, writer: str) -> bool:
    seals = _SEAL.findall(content)
    return bool(seals) and seals[-1][0] == writer.encode() and sealed(content) == content


def _is_sidecar(path: Path, photos: Sequence[Path]) -> bool:
    """Whether it is read along with one of the photos, for its time and description."""
    if not path.is_file() or path.suffix.lower() not in (".json", ".xmp"):
        return False
    path, photos = path.resolve(), [photo.resolve() for photo in photos if is_photo(photo)]
    if path.suffix.lower() == ".xmp":
        return any(path.with_suffix("") in (photo, photo.with_suffix("")) for photo in photos)
    found = map(Sidecars([File(path, path)]).of, photos)
    return any(sidecar and not sidecar.damaged for sidecar in found)


def _identity(path: Path) -> Any:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def write_whole(path: Path, content: bytes) -> None:
    """A file that is already there keeps its permissions, and a link stays a link."""
    target = path.resolve()
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # The draft's name would tell nobody anything.
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def staging(folder: Path, prefix: str = ".saving-", last: str = "") -> Iterator[Path]:
    """An empty folder to write into. Only if the block ends well are its files moved into `folder`, `last` last."""
    with TemporaryDirectory(prefix=prefix, dir=folder) as place:
        yield (stage := Path(place))
        for name in sorted(files_in(stage), key=lambda name: name == last):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).replace(folder / name)


def files_in(folder: Path) -> list[str]:
    """With those of its subfolders, by their paths from it."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
