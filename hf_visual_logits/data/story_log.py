"""The output of a long job: a stories file that grows a story at a time, and survives a kill."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .text_files import parse_json, rows_by_id

_LINE_START = b'{"id": '


class StoryLog:
    """Open it with `locked_log`, then call `resume` or `clear` before the first `append`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def resume(self, made_with: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """The stories so far, by id. A torn last line is dropped, once the rest is known to be this job's."""
        content = self.path.read_bytes() if self.path.exists() else b""
        whole = _without_torn_line(content)
        try:
            rows = rows_by_id(parse_json(whole.decode("utf-8-sig"), self.path))
        except ValueError as error:
            raise ValueError(f"cannot add to {self.path} ({error}); choose another file, or pass --overwrite") from None
        for where, row in rows.values():
            if changed := _differences(row.get("made_with"), json.loads(json.dumps(made_with))):
                raise ValueError(
                    f"{where}: this story was made with other {', '.join(changed)}; "
                    "choose another file, or pass --overwrite"
                )
        with self.path.open("ab") as file:
            file.truncate(len(whole))
            file.write(b"\n" if whole and not whole.endswith(b"\n") else b"")
        return {id: row for id, (_, row) in rows.items()}

    def clear(self) -> None:
        self.path.write_bytes(b"")

    def append(self, row: dict[str, Any]) -> None:
        with self.path.open("ab") as file:
            file.write(json.dumps(row).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def locked_log(path: Path) -> Iterator[StoryLog]:
    """The system releases the lock if the process is killed."""
    real = path.resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(f"{path}: another job is writing to this file") from None
    try:
        yield StoryLog(path)
    finally:
        lock.release()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input or another output under any name, or that cannot be written."""
    taken = {_identity(path) for path in inputs}
    for output in filter(None, outputs):
        if _identity(output) in taken:
            raise ValueError(f"{output} is also an input, or another output; write to another file")
        if output.is_dir() or not output.parent.is_dir():
            raise ValueError(f"{output}: {'it is a folder' if output.is_dir() else 'its folder does not exist'}")
        taken.add(_identity(output))


def _identity(path: Path) -> Any:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def _without_torn_line(content: bytes) -> bytes:
    head, newline, last = content.rpartition(b"\n")
    try:
        json.loads(last)
    except ValueError:
        # A crash can leave zeros in place of what was being written. Anything else is not ours to drop.
        if _LINE_START.startswith(last.rstrip(b"\0")[: len(_LINE_START)]):
            return head + newline
    return content


def _differences(theirs: Any, ours: dict[str, Any]) -> list[str]:
    if not isinstance(theirs, dict):
        return ["settings"]
    names = [name for name in {**ours, **theirs} if name != "version" and theirs.get(name) != ours.get(name)]
    if "settings" in names and isinstance(old := theirs.get("settings"), dict):
        # A setting that is newer than the file is no difference.
        changed = [f"{name}={value}" for name, value in old.items() if value != ours.get("settings", {}).get(name)]
        names.remove("settings")
        names += [f"settings ({', '.join(changed)})"] if changed else []
    return names
