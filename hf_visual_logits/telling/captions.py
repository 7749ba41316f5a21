"""One literal sentence for each photo."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ..prompts.format import Brief
from ..scoring.album import Album
from ..text.languages import is_foreign
from ..text.sentences import split_sentences
from .draft import Draft, finish
from .writer import Writer

CAPTIONING: dict[str, Any] = {"sentences_per_image": 1, "min_sentence_words": 1, "merge_photos": False}

_NOTHING_SEEN = "A photo."
_PER_PASS = 8


def captions(album: Album, writer: Writer) -> list[str]:
    """Each photo is read by itself. A captioner's sentence is a caption already, if English is wanted."""
    if translates := is_foreign(writer.format.language):
        scenes = (replace(s, source="scorer") if s and s.source == "captioner" else s for s in album.given)
        album = replace(album, given=tuple(scenes))
    photos = [album[at : at + 1] for at, given in enumerate(album.given) if not given or given.source == "scorer"]
    is_described = album.reading.lexicon is not False or album.reading.vocabulary
    if is_described and (prompts := list(filter(None, map(writer.format.caption, photos)))):
        # Photos with the same scene share their caption.
        distinct = {
            prompt.text: prompt
            for prompt, photo in zip(prompts, photos, strict=True)
            if str(photo.scenes[0]) or translates
        }
        lines = dict(zip(distinct, _in_passes(writer.lines, list(distinct.values())), strict=True))
        written = (next(iter(split_sentences(lines.get(prompt.text, ""))), "") for prompt in prompts)
    else:  # Where there are no scenes, or the model cannot read them, a caption is a story of one photo.
        drafts = _in_passes(
            partial(finish, writer=writer), [Draft(photo, writer.settings.shaped(Brief())) for photo in photos]
        )
        written = (" ".join(draft.sentences(writer.format, None)) for draft in drafts)
    return [
        str(given) if given and given.source != "scorer" else next(written) or _NOTHING_SEEN for given in album.given
    ]


def _in_passes(write: Callable[[list[Any]], list[Any]], items: list[Any]) -> list[Any]:
    return [result for at in range(0, len(items), _PER_PASS) for result in write(items[at : at + _PER_PASS])]
