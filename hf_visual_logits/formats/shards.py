"""A job that is split between machines: which shard an album is in, and which files hold the shards."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

_IN_A_NAME = re.compile(r"\.shard-([0-9]+)-of-([0-9]+)(?=\.|$)")


@dataclass(frozen=True, order=True)
class Shard:
    number: int  # from 1
    count: int

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    @classmethod
    def parse(cls, text: str) -> Self:
        number, _, count = (part.strip() for part in text.partition("/"))
        if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
            raise ValueError(f"a shard is I/N, such as 1/4, with I from 1 to N; not {text!r}")
        return cls(int(number), int(count))

    @classmethod
    def of_album(cls, id: str, count: int) -> Self:
        """By its id alone, so that other albums may come, go or move. Stored shards rely on this very rule."""
        digest = hashlib.sha256(id.encode(errors="surrogatepass")).digest()
        return cls(int.from_bytes(digest) % count + 1, count)

    def holds(self, id: str) -> bool:
        return self == self.of_album(id, self.count)


class System(NamedTuple):
    """One system's stories: the file at `path` or, in its place, those of its shards."""

    path: Path
    shards: tuple[Path, ...] = ()

    @property
    def files(self) -> tuple[Path, ...]:
        return self.shards or (self.path,)


def own_file(path: Path, shard: Shard | None) -> Path:
    """Where a shard writes what a whole job would write to `path`.

    No two shards have the same file, so they need neither a shared disk nor locks that work across one.
    """
    if (named := shard_in(path)) not in (None, shard):
        raise ValueError(f"{path} is the file of shard {named}; pass --shard {named}, or write to another file")
    if named == shard or shard is None or path.is_dir():  # A folder is for `check_outputs` to refuse.
        return path
    stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    return path.with_name(f"{stem}.shard-{shard.number}-of-{shard.count}{path.name.removeprefix(stem)}")


def shard_in(path: Path) -> Shard | None:
    """The shard whose file this is, by its name."""
    found = _IN_A_NAME.search(path.name)
    return Shard(int(found[1]), int(found[2])) if found and 1 <= int(found[1]) <= int(found[2]) else None


def shards_beside(path: Path) -> tuple[Path, ...]:
    """The files that shards have written in place of `path`."""
    return tuple(sorted(file for file in path.parent.glob("*.shard-*") if shard_in(file) and _whole(file) == path))


def systems_in(paths: Iterable[Path]) -> list[System]:
    """The files of one job's shards make one system. So does the job's output, where only its shards are there."""
    systems: list[System] = []
    places: dict[Path, int] = {}
    for path in paths:
        if not shard_in(path):
            systems.append(System(path, () if path.exists() else shards_beside(path)))
        elif (at := places.setdefault(_whole(path), len(systems))) == len(systems):
            systems.append(System(_whole(path), (path,)))
        else:
            systems[at] = System(_whole(path), (*systems[at].shards, path))
    return systems


def _whole(path: Path) -> Path:
    return path.parent / _IN_A_NAME.sub("", path.name, count=1)
