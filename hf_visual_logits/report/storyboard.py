"""Each photo beside its sentence, with what the planner weighed for each word."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from ..telling.story import Story
from .pages import name_of, render, small_copy
from .words import words_of

_CANDIDATES_SHOWN = 8


def storyboard_page(stories: Mapping[str, Story]) -> str:
    """A whole page for stories, by their titles."""
    boards = [_board(title, story, f"s{number}") for number, (title, story) in enumerate(stories.items())]
    return render("storyboard.html", boards=boards, shown=_CANDIDATES_SHOWN)


def notebook_view(story: Story) -> str:
    """A fragment whose styles and ids leave the rest of the notebook alone."""
    return render("boards.html", boards=[_board("", story, f"s{uuid4().hex[:8]}")], shown=_CANDIDATES_SHOWN)


def _board(title: str, story: Story, id: str) -> dict[str, Any]:
    frames = [
        {
            "photo": small_copy(photo),
            "name": name_of(photo),
            "sentences": [words_of(sentence) for sentence in story.sentences if sentence.image == index],
        }
        for index, photo in enumerate(story.photos)
    ]
    recorded = any(step.candidates for sentence in story.sentences for step in sentence.steps)
    return {"id": id, "title": title, "frames": frames, "finished": story.finished, "recorded": recorded}
