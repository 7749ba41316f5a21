"""`tell --albums` and `caption --albums`: a long job that can be stopped, resumed and split between processes."""

import argparse
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object
from tqdm.auto import tqdm

from ..data.albums import Album, photos_digest, read_albums, with_whole_photos
from ..data.outputs import Output, check_outputs
from ..data.story_log import is_edited, locked_log, sealed_row
from ..report.storyboard import storyboard_page
from ..telling.story import Story
from ..telling.story_file import story_of_row
from .messages import one_line, say
from .options import output_of
from .telling import asked_for, model_inputs

Row = dict[str, Any]

_FAILURES_NAMED = 20


class AlbumTeller(Protocol):
    made_with: dict[str, Any]

    def tell_many(self, albums: list[Album]) -> list[Story]: ...


@dataclass(frozen=True)
class _Told:
    story: Story
    told_from: Row  # what the albums file gave, so that a later run can see whether it has changed


# An album's story, or why it has none.
Outcome = tuple[Album, _Told | str]


def tell_albums(args: argparse.Namespace, load_teller: Callable[[argparse.Namespace], AlbumTeller]) -> int:
    albums = _albums(args)
    processes = PartialState(cpu=not torch.accelerator.is_available())
    with ExitStack() as stack:
        # The first process alone reads and writes the output. The others hand it their stories.
        log = stack.enter_context(locked_log(args.output)) if processes.is_main_process else None
        if log and not args.overwrite:
            log.check(asked_for(args))
        teller = load_teller(args)
        earlier = log.resume(teller.made_with) if log and not args.overwrite else {}
        kept = {album.id: row for album in albums if (row := earlier.get(album.id)) and _is_current(row, album)}
        edited = [a.id for a in albums if a.id in earlier and a.id not in kept and is_edited(earlier[a.id])]
        (done,) = broadcast_object_list([{*kept, *edited}])
        waiting = [album for album in albums if album.id not in done]
        outcomes = _outcomes(waiting, teller, args.batch_size, processes)
        if not log:
            return int(any([isinstance(outcome, str) for _, outcome in outcomes]))  # noqa: C419 - all must be told

        _say_what_is_odd(albums, changed=[album.id for album in waiting if album.id in earlier], edited=edited)
        told, failed = {}, 0
        for album, outcome in tqdm(outcomes, total=len(albums), initial=len(done), unit="album"):
            if isinstance(outcome, _Told):
                log.append(row := sealed_row({**outcome.story.as_json(album.id), "told_from": outcome.told_from}))
                told[album.id] = outcome.story
                if args.json:
                    print(json.dumps(row), flush=True)
            elif (failed := failed + 1) <= _FAILURES_NAMED:
                say(f"\nSkipped album {album.id}{', whose old story stays' * (album.id in earlier)}: {outcome}")

    say(f"Told {len(told)} of {len(albums)} albums; {len(done)} told before; {failed} skipped.")
    if cut_short := [id for id, story in told.items() if not story.finished]:
        say(f"Cut short by the token limit: {', '.join(cut_short)}.")
    if failed:
        say("This is a partial run, not comparable with published figures. The same command tries the rest again.")
    if page := output_of(args, "html"):
        page.write_page(storyboard_page(dict(_all_stories(albums, told, kept, args.output))))
    return int(bool(failed or edited))


def _albums(args: argparse.Namespace) -> list[Album]:
    albums = read_albums(args.albums, args.images)
    if not any(album.images for album in albums):
        raise ValueError(f"{args.albums} names no photo files; for a VIST or COCO file, give their folder as --images")
    stories = Output(args.output, f"{args.command} --output", overwrite=True)  # `StoryLog` judges it row by row.
    photos = [photo for album in albums for sequence in (album.images, *album.other_sequences) for photo in sequence]
    page = output_of(args, "html")
    check_outputs([stories, page and replace(page, overwrite=True)], [args.albums, *photos, *model_inputs(args)])
    if page and not page.may_replace():  # The usual advice would cost the job its stories.
        raise ValueError(
            f"{page.path} is already there, and is not the unedited output of {page.writer}; remove it or name "
            f"another file, since --overwrite also starts {args.output} afresh"
        )
    return albums


def _is_current(row: Row, album: Album) -> bool:
    """Whether the story was told from the photos and words that the album has now."""
    if "told_from" not in row:
        return _fits(row, album)
    for images in (album.images, *album.other_sequences):
        with suppress(OSError):
            if row["told_from"] == _told_from(replace(album, images=images)):
                return True
    return False


def _fits(row: Row, album: Album) -> bool:
    """Version 0.1 recorded nothing of an album, and took no words from it. Only the number of photos can be checked."""
    is_paced = row.get("finished") and row["made_with"].get("settings", {}).get("sentences_per_image")
    photos = len({sentence["image"] for sentence in row.get("sentences", [])})
    return album.options.keys() <= {"title"} and not (is_paced and photos not in (0, len(album.images)))


def _told_from(album: Album) -> Row:
    return {"photos": photos_digest(album), **album.options}


def _say_what_is_odd(albums: list[Album], changed: list[str], edited: list[str]) -> None:
    if edited:
        say(
            f"These albums have changed, but their stories were edited and stay: {', '.join(edited)}. "
            "Remove a story's line to have it told again."
        )
    if changed:
        say(f"These albums have changed since they were told, and are told again: {', '.join(changed)}.")
    for album in [album for album in albums if album.ignored][:_FAILURES_NAMED]:
        for key in album.ignored:
            form = "a text or null for each photo, or texts by file name or number" if key == "notes" else "text"
            say(f'Album {album.id}: "{key}" is not used, since it is not {form}.')


def _outcomes(albums: list[Album], teller: AlbumTeller, batch_size: int, processes: PartialState) -> Iterator[Outcome]:
    """In the file's order. Each process takes whole batches, so the stories are those of a single process."""
    batches = [albums[at : at + batch_size] for at in range(0, len(albums), batch_size)]
    for at in range(0, len(batches), processes.num_processes):
        with processes.split_between_processes(batches[at : at + processes.num_processes]) as share:
            yield from gather_object([outcome for batch in share for outcome in _tell(batch, teller)])


def _tell(batch: list[Album], teller: AlbumTeller) -> list[Outcome]:
    """A batch that fails is told an album at a time, so that only the bad one is lost."""
    try:
        whole = list(map(with_whole_photos, batch))
        sources = list(map(_told_from, whole))
        return list(zip(batch, map(_Told, teller.tell_many(whole), sources), strict=True))
    except (OSError, ValueError) as error:
        if len(batch) == 1:
            return [(batch[0], one_line(error))]
    return [outcome for album in batch for outcome in _tell([album], teller)]


def _all_stories(
    albums: list[Album], told: dict[str, Story], kept: dict[str, Row], path: Path
) -> Iterator[tuple[str, Story]]:
    """A stories file keeps no record of the decoding, so an earlier run's words cannot be opened."""
    for album in albums:
        if row := kept.get(album.id):
            yield album.id, story_of_row(row, with_whole_photos(album).images, path)
        elif album.id in told:
            yield album.id, told[album.id]
