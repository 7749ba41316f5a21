"""The page on which a person compares two stories of each album, not knowing where either came from."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Sequence
from random import Random

from ..data.albums import Album
from ..data.written_forms import to_prose, to_vist_form
from .pages import render, small_copy

ANSWERS_VERSION = 1

QUESTIONS = {
    "relevance": "Which story is truer to what happens in the photos, and covers their main subjects?",
    "expressiveness": "Which story is better told: coherent, correct, lively and free of repetition?",
    "concreteness": "Which story says more of what is in these photos, and less that would fit any?",
}
TURING_QUESTION = {"human": "Which story did a person write?"}


def judging_page(
    albums: Sequence[Album], pairs: Sequence[tuple[str, str]], sources: tuple[str, str], *, turing: bool, seed: int
) -> str:
    """`pairs` has each album's two stories, in the order of `sources`. Each source comes first half the time."""
    random = Random(seed)
    start = random.randrange(2)
    swapped = random.sample([(start + index) % 2 for index in range(len(albums))], len(albums))
    items = [
        {
            "photos": [small_copy(photo) for photo in album.images],
            "stories": [to_prose(to_vist_form(story)) for story in (pair[::-1] if swap else pair)],
        }
        for album, pair, swap in zip(albums, pairs, swapped, strict=True)
    ]
    # The answers file must be enough for a tally, so the page carries the key, in a form that no glance can read.
    key = json.dumps({"sources": sources, "albums": [album.id for album in albums], "swapped": swapped})
    study = {
        "format_version": ANSWERS_VERSION,
        "study": hashlib.sha256(json.dumps([key, items, turing]).encode()).hexdigest()[:16],
        "key": b64encode(key.encode()).decode(),
    }
    questions = TURING_QUESTION if turing else QUESTIONS
    return render("judging.html", items=items, questions=questions, study=study, tie="Can’t tell" if turing else "Tie")
