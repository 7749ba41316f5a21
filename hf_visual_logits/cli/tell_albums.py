"""`tell --albums`: a long job that can be stopped, resumed and split between processes."""

import argparse
import json
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object
from tqdm.auto import tqdm

from ..data.albums import Album, read_albums, with_whole_photos
from ..data.story_log import check_outputs, locked_log
from ..report.storyboard import storyboard_page
from ..telling.story import Sentence, Story
from .messages import one_line, say
from .telling import Teller

# An album's story, or why it has none.
Outcome = tuple[Album, Story | str]

_FAILURES_NAMED = 20


def tell_albums(args: argparse.Namespace) -> int:
    albums = _albums(args)
    processes = PartialState(cpu=not torch.accelerator.is_available())
    with ExitStack() as stack:
        # The first process alone reads and writes the output. The others hand it their stories.
        log = stack.enter_context(locked_log(args.output)) if processes.is_main_process else None
        teller = Teller(args)
        if log and args.overwrite:
            log.clear()
        (earlier,) = broadcast_object_list([log.resume(teller.made_with) if log else None])
        waiting = [album for album in albums if album.id not in earlier]
        outcomes = _outcomes(waiting, teller, args.batch_size, processes)
        if not log:
            return int(any([isinstance(story, str) for _, story in outcomes]))  # noqa: C419 - all must be told

        told, failed = {}, 0
        for album, story in tqdm(outcomes, total=len(albums), initial=len(albums) - len(waiting), unit="album"):
            if isinstance(story, Story):
                log.append(row := teller.row(album.id, story))
                told[album.id] = story
                if args.json:
                    print(json.dumps(row), flush=True)
            elif (failed := failed + 1) <= _FAILURES_NAMED:
                say(f"\nSkipped album {album.id}: {story}")

    say(f"Told {len(told)} of {len(albums)} albums; {len(albums) - len(waiting)} told before; {failed} skipped.")
    if cut_short := [id for id, story in told.items() if not story.finished]:
        say(f"Cut short by the token limit: {', '.join(cut_short)}.")
    if failed:
        say("This is a partial run, not comparable with published figures. The same command tries the rest again.")
    if args.html:
        args.html.write_text(storyboard_page(dict(_all_stories(albums, told, earlier))), "utf-8")
    return int(failed > 0)


def _albums(args: argparse.Namespace) -> list[Album]:
    if not args.output:
        raise ValueError("--albums needs --output FILE")
    if args.photos or args.by_time:
        raise ValueError("--photos and --by-time are for a folder; an albums file is told as it stands")
    albums = read_albums(args.albums, args.images)
    if not any(album.images for album in albums):
        raise ValueError(f"{args.albums} names no photo files; for a VIST file, give their folder as --images")
    check_outputs([args.output, args.html], [args.albums, *(photo for album in albums for photo in album.images)])
    return albums


def _outcomes(albums: list[Album], teller: Teller, batch_size: int, processes: PartialState) -> Iterator[Outcome]:
    """In the file's order. Each process takes whole batches, so the stories are those of a single process."""
    batches = [albums[at : at + batch_size] for at in range(0, len(albums), batch_size)]
    for at in range(0, len(batches), processes.num_processes):
        with processes.split_between_processes(batches[at : at + processes.num_processes]) as share:
            yield from gather_object([outcome for batch in share for outcome in _tell(batch, teller)])


def _tell(batch: list[Album], teller: Teller) -> list[Outcome]:
    outcomes: dict[str, Story | str] = {}
    whole = []
    for album in batch:
        try:
            whole.append(with_whole_photos(album))
        except (OSError, ValueError) as error:
            outcomes[album.id] = one_line(error)
    if whole:
        outcomes |= zip((album.id for album in whole), teller.tell_many([album.images for album in whole]), strict=True)
    return [(album, outcomes[album.id]) for album in batch]


def _all_stories(
    albums: list[Album], told: dict[str, Story], earlier: dict[str, dict[str, Any]]
) -> Iterator[tuple[str, Story]]:
    """A stories file keeps no record of the decoding, so an earlier run's words cannot be opened."""
    for album in albums:
        if row := earlier.get(album.id):
            photos = with_whole_photos(album).images
            sentences = tuple(
                Sentence(s["text"], s["image"], photos[min(s["image"], len(photos) - 1)]) for s in row["sentences"]
            )
            yield album.id, Story(row["story"], sentences, row["finished"], photos, row["made_with"])
        elif album.id in told:
            yield album.id, told[album.id]
