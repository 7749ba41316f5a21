"""Telling or captioning every album of a file: a job that can be stopped, resumed and split up."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

from accelerate.utils import broadcast_object_list, gather_object

from ..formats.albums import AlbumRow, photos_digest, read_albums, with_whole_photos
from ..formats.outputs import Output, check_outputs, write_whole
from ..formats.shards import Shard, own_file
from ..formats.story import Sentence, Story
from ..formats.story_file import read_story_row
from ..formats.story_log import StoryLog, is_edited, locked_log, sealed_row
from ..models.processes import processes
from ..photos.images import Photo
from ..photos.library import Place
from .storyteller import Storyteller, each_or_its_error

Row = dict[str, Any]

_CAPTION_TASK = {"task": "caption"}


class Outcome(NamedTuple):
    album: AlbumRow
    story: Story | None = None
    row: Row | None = None  # as the output has it
    error: Exception | None = None


class Job:
    """Use it in a `with` block, which keeps other jobs off the output.

    Args:
        albums: An albums file.
        output: The stories file. It grows a story at a time, and a later job goes on from it.
        images: Where a VIST or COCO file's photos are.
        overwrite: Start the output afresh.
        shard: Such as "2/4", for one of four jobs that share out the albums. Each writes a file of its own.
        also_reads: The caller's other inputs, which no output may replace.
        also_writes: The caller's other outputs, which are checked along with the job's.

    Attributes:
        albums: Those of the file, or of the shard.
        output: The file that is written, such as `stories.shard-2-of-4.jsonl`.
        kept: The rows of an earlier job that still hold, by id. This and the next two are known once the work is set.
        edited: The albums that have changed, and whose stories stay since their owner has edited them.
        changed: The albums that have changed, and are told again.
    """

    def __init__(
        self,
        albums: Place,
        output: Place,
        *,
        images: Place | None = None,
        overwrite: bool = False,
        shard: str | Shard | None = None,
        also_reads: Iterable[Path] = (),
        also_writes: Iterable[Output] = (),
    ) -> None:
        self.shard = None if shard is None else Shard.parse(str(shard))
        self.output = own_file(Path(output), self.shard)
        listed = read_albums(Path(albums), Path(images) if images else None)
        if not any(album.images for album in listed):
            raise ValueError(f"{albums} names no photo files; for a VIST or COCO file, give their folder as --images")
        self.albums = [album for album in listed if not self.shard or self.shard.holds(album.id)]
        photos = (photo for album in listed for photo in chain(album.images, *album.other_sequences))
        stories = Output(self.output, "a job", overwrite=True)  # `StoryLog` judges it row by row.
        check_outputs([stories, *also_writes], [Path(albums), *photos, *also_reads])
        self.kept: dict[str, Row] = {}
        self.edited: list[str] = []
        self.changed: list[str] = []
        self._processes = processes()
        if len(set(gather_object([self.shard]))) > 1:  # They would file each other's stories under the wrong albums.
            raise ValueError("processes that are launched together share one shard; launch each shard by itself")
        self._overwrite, self._held = overwrite, ExitStack()
        self._log: StoryLog | None = None

    @property
    def is_main(self) -> bool:
        """The first process alone reads and writes the output. The others hand it their stories."""
        return bool(self._processes.is_main_process)

    def __enter__(self) -> Self:
        self._log = self._held.enter_context(locked_log(self.output)) if self.is_main else None
        return self

    def __exit__(self, *_: object) -> None:
        self._log = None
        self._held.close()

    def check(self, asked: Row) -> None:
        """Refuse an output that is another job's, by the part of `made_with` that is known before the models load."""
        if self._log and not self._overwrite:
            self._log.check(asked)

    def tell(
        self, teller: Storyteller, *, batch_size: int = 1, record: bool = False, **options: Any
    ) -> Iterator[Outcome]:
        """Each waiting album with its story, once that is saved, or with its error.

        `options` are those of `tell` or, with `reward` and `best_of`, of `tell_best`. An album's own come first.
        """
        reward, best_of = options.pop("reward", None), options.pop("best_of", None)
        if (reward is None) != (best_of is None):
            raise ValueError("give reward and best_of together")
        if reward:
            options["seed"] = options.get("seed") or 0
        one = partial(teller.tell_best, reward=reward, best_of=best_of) if reward else teller.tell

        def told(batch: list[AlbumRow]) -> list[Any]:
            """Each album's story, or its error."""
            if reward or len(batch) == 1:  # Alone, an album's error does not name its place in a batch.
                return [one(album.images, record=record, **options | album.options) for album in batch]
            names = {name for album in batch for name in album.options}
            own: dict[str, Any] = {name: [(options | album.options).get(name) for album in batch] for name in names}
            errors: dict[int, Exception] = {}
            own |= {"record": record, "batch_size": len(batch), "on_error": errors.__setitem__}
            stories = teller.tell_many([album.images for album in batch], **options | own)
            return [errors.get(index, story) for index, story in enumerate(stories)]

        recorded = {name: value for name, value in options.items() if name not in ("notes", "title")}
        return self._run(told, teller.made_with(**recorded) | (reward.record(best_of) if reward else {}), batch_size)

    def caption(self, teller: Storyteller, *, batch_size: int = 1) -> Iterator[Outcome]:
        def told(batch: list[AlbumRow]) -> list[Story]:
            return captioned(teller, [album.images for album in batch])

        return self._run(told, teller.made_with() | _CAPTION_TASK, batch_size)

    def earlier_story(self, album: AlbumRow) -> Story:
        """That of an album in `kept`. A stories file has no record of the decoding."""
        photos = with_whole_photos(album).images
        return Story.of_row(read_story_row(self.kept[album.id], len(photos), self.output), photos)

    def _run(self, tell: Callable[[list[AlbumRow]], list[Story]], made_with: Row, batch_size: int) -> Iterator[Outcome]:
        if self.is_main and not self._log:
            raise ValueError("a Job works inside its `with` block")
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        if self._log and self._overwrite and not self.albums:  # No first story will come to replace the old ones.
            write_whole(self.output, b"")
        earlier = self._log.resume(made_with) if self._log and not self._overwrite else {}
        known = {album.id: album for album in self.albums if album.id in earlier}
        self.kept = {id: earlier[id] for id, album in known.items() if _is_current(earlier[id], album)}
        self.edited = [id for id in known if id not in self.kept and is_edited(earlier[id])]
        (done,) = broadcast_object_list([{*self.kept, *self.edited}])
        self.changed = [id for id in known if id not in done]
        return self._outcomes([album for album in self.albums if album.id not in done], tell, batch_size)

    def _outcomes(
        self, albums: list[AlbumRow], tell: Callable[[list[AlbumRow]], list[Story]], batch_size: int
    ) -> Iterator[Outcome]:
        """In the file's order. Each process takes whole batches, so the stories are those of a single process."""

        def work(batch: list[AlbumRow]) -> list[Any]:
            whole = list(map(with_whole_photos, batch))
            told = zip(list(map(_told_from, whole)), tell(whole), strict=True)
            return [story if isinstance(story, Exception) else (source, story) for source, story in told]

        batches = [albums[at : at + batch_size] for at in range(0, len(albums), batch_size)]
        for at in range(0, len(batches), self._processes.num_processes):
            turn = batches[at : at + self._processes.num_processes]
            with self._processes.split_between_processes(turn) as share:
                own = [each for batch in share for each in each_or_its_error(work, batch, (OSError, ValueError))]
            for album, outcome in zip(chain(*turn), gather_object(own), strict=True):
                if isinstance(outcome, Exception):
                    yield Outcome(album, error=outcome)
                    continue
                source, story = outcome
                row = sealed_row({**story.as_json(album.id), "told_from": source})
                if self._log:
                    self._log.append(row)
                yield Outcome(album, story, row)


def captioned(teller: Storyteller, albums: Sequence[Sequence[Photo]]) -> list[Story]:
    """Each album's captions as its story, a sentence for each photo, so that `evaluate` can score them."""
    texts = iter(teller.caption([photo for album in albums for photo in album]) if albums else [])
    made_with, stories = teller.made_with() | _CAPTION_TASK, []
    for album in albums:
        sentences = tuple(Sentence(next(texts), index, photo) for index, photo in enumerate(album))
        stories.append(Story(" ".join(each.text for each in sentences), sentences, True, tuple(album), made_with))
    return stories


def _is_current(row: Row, album: AlbumRow) -> bool:
    """Whether the story was told from the photos and words that the album has now."""
    if "told_from" not in row:
        return _fits(row, album)
    for images in (album.images, *album.other_sequences):
        with suppress(OSError):
            if row["told_from"] == _told_from(replace(album, images=images)):
                return True
    return False


def _fits(row: Row, album: AlbumRow) -> bool:
    """The first stories files record nothing of an album, and took no words from it. Only its length can be checked."""
    is_paced = row.get("finished") and row["made_with"].get("settings", {}).get("sentences_per_image")
    photos = len({sentence["image"] for sentence in row.get("sentences", [])})
    return album.options.keys() <= {"title"} and not (is_paced and photos not in (0, len(album.images)))


def _told_from(album: AlbumRow) -> Row:
    return {"photos": photos_digest(album), **album.options}
