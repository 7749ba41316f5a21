"""Which albums are scored: those that can be, and that every stories file has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..formats.albums import AlbumRow, with_whole_photos
from ..formats.shards import Shard, System, shard_in, shards_beside
from ..formats.stories import Matched, match_stories

VIST_TEST_ALBUMS = 1010


@dataclass(frozen=True)
class ScoredSet:
    albums: list[AlbumRow]
    files: list[Matched]
    skipped: dict[str, str]  # why, by album's id
    notes: list[str]

    @property
    def is_whole_vist(self) -> bool:
        return len(self.albums) >= VIST_TEST_ALBUMS and not self.skipped and not any(f.missing for f in self.files)


def gather(systems: Sequence[System], albums: Sequence[AlbumRow], *, references: bool, photos: bool) -> ScoredSet:
    """CIDEr and match depend on the set of albums, so all files are scored on the same one."""
    files = [match_stories(path, albums, shards) for path, shards in systems]
    usable, skipped = [], {}
    for album in albums:
        try:
            if references and not album.references:
                raise ValueError("it has no references")
            usable.append(with_whole_photos(album) if photos else album)
        except (OSError, ValueError) as error:
            skipped[album.id] = str(error)
    kept = [album for album in usable if all(album.id in file.stories for file in files)]
    why = "; ".join(f"{id}: {reason}" for id, reason in list(skipped.items())[:1])
    if not kept and usable and sum(bool(system.shards) for system in systems) > 1:
        raise ValueError(
            f"no album is in all of {', '.join(str(system.path) for system in systems)}; "
            "shards are taken together only if they are in one folder, and their names differ in the shard alone"
        )
    if not kept:
        raise ValueError(f"no album can be scored in every file{why and f' (album {why})'}")

    notes = [f"{len(skipped)} of {len(albums)} albums skipped, such as {why}"] if skipped else []
    for system, file in zip(systems, files, strict=True):
        cut_short = [id for id, story in file.stories.items() if not story.finished]
        empty = [id for id, story in file.stories.items() if not story.text.strip()]
        kinds = {"missing": file.missing, "extra (not scored)": file.extra, "cut short": cut_short, "empty": empty}
        notes += [f"{system.path}: {len(ids)} {kind}: {_some(ids)}" for kind, ids in kinds.items() if ids]
        notes += _about_shards(system, file.missing)
    return ScoredSet(kept, files, skipped, notes)


def _about_shards(system: System, missing: list[str]) -> Iterator[str]:
    """Which shards are to be fetched or resumed."""
    if not system.shards and shards_beside(system.path):
        yield f"{system.path} is scored, and not the shards beside it; to score those, name their files"
    if given := set(filter(None, map(shard_in, system.shards))):
        count = max(shard.count for shard in given)
        lacking = {Shard.of_album(id, count) for id in missing}
        for kind, shards in (("not there", lacking - given), ("unfinished", lacking & given)):
            if shards:
                yield f"{system.path}: shards that are {kind}: {', '.join(map(str, sorted(shards)))}"


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else "")
