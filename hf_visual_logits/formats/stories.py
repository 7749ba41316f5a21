"""The stories of albums: a system's in a stories file, and people's in an albums file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..text.files import Rows, fold_keys, read_json, read_texts, rows_by_id
from ..text.sentences import split_sentences
from .albums import AlbumRow
from .annotations import is_coco, is_coco_results, is_vist, read_rows, results_as_stories, vist_stories
from .story_log import differences

_KEY = "sequence_references"


@dataclass(frozen=True)
class ToldStory:
    text: str
    placed: tuple[tuple[str, int], ...] = ()  # each sentence with its photo, where the file says
    finished: bool = True

    def sentences(self, photos: int) -> list[tuple[str, int]]:
        """Each sentence with its photo. Where the file does not say, they are spread evenly."""
        if self.placed and all(0 <= image < photos for _, image in self.placed):
            return list(self.placed)
        return spread(split_sentences(self.text), photos)


@dataclass(frozen=True)
class Matched:
    """A stories file held against the albums."""

    stories: dict[str, ToldStory]  # by album's id
    missing: list[str]
    extra: list[str]


def spread(sentences: Sequence[str], photos: int) -> list[tuple[str, int]]:
    """One photo each, in order. Only where there are more sentences than photos do they share."""
    return [(text, index * photos // max(len(sentences), photos)) for index, text in enumerate(sentences)]


def read_stories(path: Path, shards: Sequence[Path] = ()) -> dict[str, ToldStory]:
    """Those of the file or, in its place, of its shards."""
    rows = _joined(shards) if shards else read_json(path)
    if is_coco_results(rows):
        rows = results_as_stories(rows)
    if len(rows) == 1 and not {"id", "story"} & set(fold_keys(rows[0][1])):
        stories = {id.strip(): _from_arel(value, f"{path}, album {id}") for id, value in rows[0][1].items()}
    else:
        stories = {id: _from_row(row, where) for id, (where, row) in rows_by_id(rows).items()}
    if not stories:
        raise ValueError(f"{path}: no stories in this file")
    return stories


def match_stories(path: Path, albums: Sequence[AlbumRow], shards: Sequence[Path] = ()) -> Matched:
    stories = read_stories(path, shards)
    names = {album.id: album.id if album.id in stories else album.album_id for album in albums}
    found = {id: stories[name] for id, name in names.items() if name in stories}
    if not found:
        raise ValueError(f"{path}: none of its ids, such as {next(iter(stories))!r}, names one of the albums")
    used = set(names.values())
    return Matched(found, [id for id in names if id not in found], [id for id in stories if id not in used])


def _joined(shards: Sequence[Path]) -> Rows:
    """They are held to what one job holds its file to: each album once, and all told in the same way."""
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for shard in shards:
        for id, (where, row) in rows_by_id(read_json(shard)).items():
            if id in found:
                raise ValueError(
                    f"album {id} is told twice, in {found[id][0]} and in {where}; "
                    "give each shard once, and only those of one split"
                )
            found[id] = where, row
    _check_made_alike([(where, row) for where, row in found.values() if isinstance(row.get("made_with"), dict)])
    return list(found.values())


def _check_made_alike(rows: Rows) -> None:
    # An album's own instruction or opening hides the job's, so the rest are held against a story with neither.
    rows = sorted(rows, key=lambda placed: len({"instruction", "opening"} & _own_words(placed[1])))
    for where, row in rows[1:]:
        there, other = rows[0]
        if changed := differences(row["made_with"], other["made_with"], _own_words(row) | _own_words(other)):
            raise ValueError(
                f"{where}: this story was made with other {', '.join(changed)} than that in {there}; "
                "tell one of the two shards again, or join the files yourself to score them as they are"
            )


def _own_words(row: dict[str, Any]) -> set[str]:
    return set(row["told_from"]) if isinstance(row.get("told_from"), dict) else set()


def _from_arel(value: Any, where: str) -> ToldStory:
    text = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not isinstance(text, str):
        raise ValueError(f"{where}: expected one story")
    return ToldStory(text)


def _from_row(row: dict[str, Any], where: str) -> ToldStory:
    if not isinstance(row.get("story"), str):
        raise ValueError(f'{where}: "story" must be text; found {", ".join(map(repr, row))}')
    try:
        placed = tuple((str(sentence["text"]), int(sentence["image"])) for sentence in row.get("sentences", []))
    except (TypeError, KeyError, ValueError, OverflowError):  # Readers need only "id" and "story".
        placed = ()
    # Someone who edits a story seldom edits its sentences too.
    agree = "".join(word for text, _ in placed for word in text.split()) == "".join(row["story"].split())
    return ToldStory(row["story"], placed if agree else (), row.get("finished") is not False)


def human_stories(path: Path, albums: Sequence[AlbumRow]) -> dict[str, Sequence[str]]:
    """By album's id, from the file that the albums were read from."""
    rows = read_rows(path)
    if is_vist(rows) and not is_coco(rows):
        told = defaultdict(list)
        for story in vist_stories(rows[0][1], path):
            told[story.album_id, story.photo_ids].append(" ".join(story.sentences))
        return {album.id: told[album.id, tuple(photo.stem for photo in album.images)] for album in albums}
    listed = {
        id: [" ".join(read_texts([story] if isinstance(story, str) else story, _KEY, where)) for story in _listed(row)]
        for id, (where, row) in rows_by_id([(where, row) for where, row in rows if _KEY in fold_keys(row)]).items()
    }
    return {album.id: listed.get(album.id, album.references) for album in albums}


def _listed(row: dict[str, Any]) -> list[Any]:
    return row[_KEY] if isinstance(row[_KEY], list) else [row[_KEY]] * bool(row[_KEY])
