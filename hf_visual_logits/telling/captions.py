"""One literal sentence for each photo."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ..prompts.format import Brief, Prompt
from ..scoring.album import Album
from ..text.languages import is_foreign
from ..text.sentences import split_sentences
from .draft import Draft, finish
from .writer import Writer

CAPTIONING: dict[str, Any] = {"sentences_per_image": 1, "min_sentence_words": 1, "merge_photos": False}

_NOTHING_SEEN = "A photo."
_PER_PASS = 16  # They share one reading of the worked examples.


def captions(album: Album, writer: Writer) -> list[str]:
    """Each photo is read by itself. A captioner's sentence is a caption already, if English is wanted."""
    if translates := is_foreign(writer.format.language):
        scenes = (replace(s, source="scorer") if s and s.source == "captioner" else s for s in album.given)
        album = replace(album, given=tuple(scenes))
    photos = [album[at : at + 1] for at, given in enumerate(album.given) if not given or given.source == "scorer"]
    is_described = album.reading.lexicon is not False or album.reading.vocabulary
    if is_described and (prompts := list(filter(None, map(writer.format.caption, photos)))):
        written = iter(_from_scenes(prompts, photos, writer, translates))
    else:  # Where there are no scenes, or the model cannot read them, a caption is a story of one photo.
        drafts = _in_passes(
            partial(finish, writer=writer), [Draft(photo, writer.settings.shaped(Brief())) for photo in photos]
        )
        written = (" ".join(draft.sentences(writer.format, None)) for draft in drafts)
    return [
        str(given) if given and given.source != "scorer" else next(written) or _NOTHING_SEEN for given in album.given
    ]


def _from_scenes(prompts: list[Prompt], photos: list[Album], writer: Writer, translates: bool) -> list[str]:
    """Photos with the same scene share a caption. One whose photo fails to show a word of it gets its own."""

    def sentences(write: Callable[[list[Any]], list[str]], asked: list[Any]) -> list[str]:
        return [next(iter(split_sentences(line)), "") for line in _in_passes(write, asked)]

    distinct = {p.text: p for p, photo in zip(prompts, photos, strict=True) if str(photo.scenes[0]) or translates}
    shared = dict(zip(distinct, sentences(writer.lines, list(distinct.values())), strict=True))
    lines = [shared.get(prompt.text, "") for prompt in prompts]
    doubted = [at for at, photo in enumerate(photos) if not translates and photo.doubted(lines[at], 0)]
    for at, line in zip(doubted, sentences(writer.truer, [(prompts[at], lines[at]) for at in doubted]), strict=True):
        lines[at] = line
    return lines


def _in_passes(write: Callable[[list[Any]], list[Any]], items: list[Any]) -> list[Any]:
    return [result for at in range(0, len(items), _PER_PASS) for result in write(items[at : at + _PER_PASS])]
