"""The page on which a person compares two stories of each album, not knowing where either came from."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from ..formats.albums import AlbumRow
from ..photos.side_by_side import side_by_side
from ..text.written_forms import as_read, evened, has_placeholders
from .pages import render, small_copy

ANSWERS_VERSION = 2

QUESTIONS = {
    "relevance": "Which story is truer to what happens in the photos, and covers their main subjects?",
    "expressiveness": "Which story is better told: coherent, correct, lively and free of repetition?",
    "concreteness": "Which story says more of what is in these photos, and less that would fit any?",
}
TURING_QUESTION = {"human": "Which story did a person write?"}


@dataclass(frozen=True)
class Side:
    """One side of a comparison. A tally knows it by `digest`, wherever its file lies and whatever it is called."""

    name: str
    digest: str
    stories: Mapping[str, str]  # by album's id


def human_side(people: Mapping[str, Sequence[str]], machine: Side, seed: int) -> Side:
    """One of the people's stories for each album that allows a fair pair.

    A placeholder gives its side away, and filling it in would change the story, so neither side may have one.
    """
    random = Random(seed)
    stories = {
        id: random.choice(usable)
        for id, told in people.items()
        if (usable := [text for text in told if text.strip() and not has_placeholders(text)])
        and not has_placeholders(machine.stories[id])
    }
    return Side("human", "human", stories)


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def judging_page(albums: Sequence[AlbumRow], sides: tuple[Side, Side], *, turing: bool, seed: int) -> str:
    """Each side comes first half the time."""
    random = Random(seed)
    start = random.randrange(2)
    swapped = random.sample([(start + index) % 2 for index in range(len(albums))], len(albums))
    shown = evened if turing else as_read
    items = [
        {
            "photos": side_by_side(small_copy, album.images),
            "stories": [shown(side.stories[album.id]) for side in (sides[::-1] if swap else sides)],
        }
        for album, swap in zip(albums, swapped, strict=True)
    ]
    # The answers file must be enough for a tally, so the page carries the key, in a form that no glance can read.
    key = {"digests": [side.digest for side in sides], "albums": [a.id for a in albums], "swapped": swapped}
    study = {
        "format_version": ANSWERS_VERSION,
        "study": digest_of([key, items, turing]),
        "key": b64encode(json.dumps({"sources": [side.name for side in sides], **key}).encode()).decode(),
    }
    questions = TURING_QUESTION if turing else QUESTIONS
    return render("judging.html", items=items, questions=questions, study=study, turing=turing)
