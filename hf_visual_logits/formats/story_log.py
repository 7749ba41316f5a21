"""The output of a long job: a stories file that grows a story at a time, and survives a kill."""

import gzip
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..text.files import fold_keys, parse_json, read_id, rows_by_id
from .outputs import SEAL_KEY, blank_seal, is_unedited, sealed, write_whole

_LINE_START = b'{"id": '
_WRITER = "--albums"
_CHUNK = 1 << 16
# A story that records none of these was made without them. Any other key that it lacks is newer than its file.
_ONLY_IF_USED = ("reward", "best_of", "captioner", "task", "language", "served")


class StoryLog:
    """Open it with `locked_log`. Unless `resume` is called, the first `append` replaces what the file held."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_gzip = path.suffix.lower() == ".gz"
        self._ids: set[str] | None = None

    def check(self, asked: dict[str, Any]) -> None:
        """Refuse a file that is not this job's, by the part of `made_with` that is known before the models load."""
        for where, row in self._rows(self._readable()[0]).values():
            theirs = {name: value for name, value in row["made_with"].items() if name in asked}
            if isinstance(settings := theirs.get("settings"), dict):
                theirs["settings"] = {name: value for name, value in settings.items() if name in asked["settings"]}
            _check_same(theirs, asked, row, where)

    def resume(self, made_with: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """The stories so far, by id. A torn last line is dropped, once the rest is known to be this job's."""
        text, length = self._readable()
        rows = self._rows(text)
        for where, row in rows.values():
            _check_same(row["made_with"], made_with, row, where)
        with self.path.open("ab") as file:
            file.truncate(length)
            file.write(self._stored("\n") if text and not text.endswith("\n") else b"")
        self._ids = set(rows)
        return {id: row for id, (_, row) in rows.items()}

    def append(self, row: dict[str, Any]) -> None:
        """A row whose id is already there takes that one's place. The old text stays until the new is safe."""
        if self._ids is None:
            self._ids = set()
            self._rewrite([row])
        elif row["id"] in self._ids:
            rows = parse_json(self._whole_part()[0], self.path)
            self._rewrite(row if read_id(fold_keys(old), where) == row["id"] else old for where, old in rows)
        else:
            with self.path.open("ab") as file:
                file.write(self._stored(json.dumps(row) + "\n"))
                file.flush()
                os.fsync(file.fileno())
        self._ids.add(row["id"])

    def _readable(self) -> tuple[str, int]:
        with self._or_refused():
            return self._whole_part()

    def _rows(self, text: str) -> dict[str, tuple[str, dict[str, Any]]]:
        with self._or_refused():
            rows = rows_by_id(parse_json(text, self.path))
            for where, row in rows.values():
                if not isinstance(row.get("made_with"), dict) or "format_version" in row:  # A saved story has one.
                    raise ValueError(f"{where}: not a story that a job wrote")
        return rows

    @contextmanager
    def _or_refused(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"cannot add to {self.path} ({error}); choose another file, or pass --overwrite") from None

    def _rewrite(self, rows: Iterable[dict[str, Any]]) -> None:
        write_whole(self.path, self._stored("".join(json.dumps(row) + "\n" for row in rows)))

    def _stored(self, text: str) -> bytes:
        """Gzip files can be joined end to end, so each story is one of its own."""
        return gzip.compress(text.encode(), mtime=0) if self._is_gzip else text.encode()

    def _whole_part(self) -> tuple[str, int]:
        """The text without what a kill tore, and how many of the file's bytes hold it."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if self._is_gzip:
            whole, length = _without_torn_member(content)
        else:
            length = len(whole := _without_torn_line(content))
        return whole.decode("utf-8-sig"), length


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


def sealed_row(row: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(sealed(json.dumps({**row, SEAL_KEY: blank_seal(_WRITER)}).encode()))
    return result


def is_edited(row: dict[str, Any]) -> bool:
    """A row without a seal shows an edit only where its two forms of the text disagree."""
    if SEAL_KEY in row:
        return not is_unedited(json.dumps(row).encode(), _WRITER)
    told = "".join(str(sentence.get("text")) for sentence in row.get("sentences") or ())
    return "".join(told.split()) != "".join(str(row.get("story")).split())


def _without_torn_line(content: bytes) -> bytes:
    head, newline, last = content.rpartition(b"\n")
    try:
        json.loads(last)
    except ValueError:
        if _may_be_torn(last):
            return head + newline
    return content


def _without_torn_member(content: bytes) -> tuple[bytes, int]:
    """What the whole gzip members hold, and where the last of them ends."""
    whole, end = [], 0
    while member := _first_member(memoryview(content)[end:]):
        whole.append(member[0])
        end += member[1]
    try:
        torn = zlib.decompressobj(wbits=31).decompress(content[end:].rstrip(b"\0"))
    except zlib.error as error:
        raise ValueError(f"not a whole gzip file: {error}") from error
    if b"\n" in torn[:-1] or not _may_be_torn(torn):
        raise ValueError("not a whole gzip file")
    return b"".join(whole), end


def _first_member(content: memoryview) -> tuple[bytes, int] | None:
    """What it holds and how long it is, if it is whole."""
    reader, parts = zlib.decompressobj(wbits=31), []
    with suppress(zlib.error):
        for at in range(0, len(content), _CHUNK):
            parts.append(reader.decompress(chunk := content[at : at + _CHUNK]))
            if reader.eof:
                return b"".join(parts), at + len(chunk) - len(reader.unused_data)
    return None


def _may_be_torn(line: bytes) -> bool:
    """A crash can leave zeros in place of what was being written. Anything else is not ours to drop."""
    return _LINE_START.startswith(line.rstrip(b"\0")[: len(_LINE_START)])


def _check_same(theirs: dict[str, Any], ours: dict[str, Any], row: dict[str, Any], where: str) -> None:
    if changed := differences(theirs, json.loads(json.dumps(ours)), row.get("told_from") or ()):
        raise ValueError(
            f"{where}: this story was made with other {', '.join(changed)}; choose another file, or pass --overwrite"
        )


def differences(theirs: dict[str, Any], ours: dict[str, Any], albums_own: Iterable[str]) -> list[str]:
    """What an album set for itself, such as its opening, is not the job's to match."""
    compared = [name for name in dict.fromkeys([*theirs, *_ONLY_IF_USED]) if name not in ("version", *albums_own)]
    names = [name for name in compared if theirs.get(name) != ours.get(name)]
    if "settings" in names and isinstance(old := theirs.get("settings"), dict):
        # A setting that is newer than the file is no difference.
        changed = [f"{name}={value}" for name, value in old.items() if value != ours.get("settings", {}).get(name)]
        names.remove("settings")
        names += [f"settings ({', '.join(changed)})"] if changed else []
    return [name.replace("word_lists", "word lists") for name in names]
