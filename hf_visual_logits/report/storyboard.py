"""Each photo beside its scene and its sentence, with the reason for each word."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any
from uuid import uuid4

from ..formats.story import Sentence, Story
from ..photos.side_by_side import side_by_side
from .explanations import Explanation, explain
from .pages import has_pixels, name_of, render, small_copy
from .words import Word, words_of


def storyboard_page(stories: Mapping[str, Story]) -> str:
    """A whole page for stories, by their titles."""
    boards = [_board(title, story, f"s{number}") for number, (title, story) in enumerate(stories.items())]
    return render("storyboard.html", boards=boards)


def notebook_view(story: Story) -> str:
    """A fragment whose styles and ids leave the rest of the notebook alone."""
    return render("boards.html", boards=[_board("", story, f"s{uuid4().hex[:8]}")])


def _board(title: str, story: Story, id: str) -> dict[str, Any]:
    said = [note or scene or "" for note, scene in zip_longest(story.notes, story.scenes)]
    copies = side_by_side(lambda photo: small_copy(photo) if has_pixels(photo) else None, story.photos)
    frames = [
        {
            "photo": copies[index],
            "name": name_of(photo),
            "chapter": story.chapters[index] if len(set(story.chapters)) > 1 else "",
            "scene": story.scenes[index] if story.scenes else "",
            "note": story.notes[index] if story.notes else None,
            "sentences": [_explained(sentence, said) for sentence in story.sentences if sentence.image == index],
        }
        for index, photo in enumerate(story.photos)
    ]
    recorded = any(step.candidates for sentence in story.sentences for step in sentence.steps)
    state = {"finished": story.finished, "recorded": recorded, "changed": list(map(name_of, story.changed_photos()))}
    return {"id": id, "title": title, "frames": frames, **state}


def _explained(sentence: Sentence, scenes: list[str]) -> list[tuple[Word, Explanation | None]]:
    words, previous = [], ""
    for word in words_of(sentence, scenes):
        words.append((word, explain(word, word.step, previous) if word.step else None))
        previous = (word.text + word.after).strip() or previous
    return words
