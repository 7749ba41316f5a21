"""`tell --albums` and `caption --albums`: what is said of a `Job` while it runs."""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import replace

from tqdm.auto import tqdm

from ..formats.albums import AlbumRow
from ..formats.outputs import Output
from ..formats.shards import own_file
from ..report.storyboard import storyboard_page
from ..telling.job import Job, Outcome
from .messages import one_line, say
from .telling import asked_for, model_inputs

_FAILURES_NAMED = 20


def run_job(args: argparse.Namespace, start: Callable[[Job], Iterator[Outcome]]) -> int:
    """`start` loads the models, and sets the job its work."""
    page = args.html and Output(own_file(args.html, args.shard), f"{args.command} --html", args.overwrite)
    job = Job(
        args.albums,
        args.output,
        images=args.images,
        overwrite=args.overwrite,
        shard=args.shard,
        also_reads=model_inputs(args),
        also_writes=[replace(page, overwrite=True)] if page else [],
    )
    if page and not page.may_replace():  # The usual advice would cost the job its stories.
        raise ValueError(
            f"{page.path} is already there, and is not the unedited output of {page.writer}; remove it or name "
            f"another file, since --overwrite also starts {job.output} afresh"
        )
    with job:
        job.check(asked_for(args))
        outcomes = start(job)
        if not job.is_main:
            errors = [outcome.error for outcome in outcomes]  # This process tells its share as they are read.
            return int(any(errors))
        _say_what_is_odd(job.albums, job.changed, job.edited)
        told, failed, done = {}, 0, len(job.kept) + len(job.edited)
        for album, story, row, error in tqdm(outcomes, total=len(job.albums), initial=done, unit="album"):
            if story:
                told[album.id] = story
                if args.json:
                    print(json.dumps(row), flush=True)
            elif (failed := failed + 1) <= _FAILURES_NAMED:
                stays = ", whose old story stays" * (album.id in job.changed)
                say(f"\nSkipped album {album.id}{stays}: {one_line(error)}")

    say(f"Told {len(told)} of {len(job.albums)} albums; {done} told before; {failed} skipped.")
    if job.shard:
        say(f"Shard {job.shard} is in {job.output}.")
    if cut_short := [id for id, story in told.items() if not story.finished]:
        say(f"Cut short by the token limit: {', '.join(cut_short)}.")
    if failed:
        say("This is a partial run, not comparable with published figures. The same command tries the rest again.")
    if page:
        shown = [album for album in job.albums if album.id in told or album.id in job.kept]
        page.write_page(storyboard_page({album.id: told.get(album.id) or job.earlier_story(album) for album in shown}))
    return int(bool(failed or job.edited))


def _say_what_is_odd(albums: list[AlbumRow], changed: list[str], edited: list[str]) -> None:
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
