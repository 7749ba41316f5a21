"""Where a story stands: which sentence is being written, and for which photo."""

from dataclasses import dataclass

from ..data.sentences import Sentences, find_sentences
from .tokens import THINK_END, THINK_START


@dataclass(frozen=True)
class Position:
    sentences: Sentences
    photo: int
    sentences_left: int | None  # None in free-length mode


def locate(story: str, photos: int, sentences_per_image: int | None) -> Position:
    sentences = find_sentences(story)
    finished = len(sentences.spans)
    photo = min(finished // (sentences_per_image or 1), photos - 1)
    return Position(sentences, photo, sentences_per_image and max(photos * sentences_per_image - finished, 0))


def answer_in(text: str, prompt: str) -> str | None:
    """The text after the model's thinking aloud, or None while that goes on."""
    if THINK_END in text:
        return text.partition(THINK_END)[2]
    return None if text.lstrip().startswith(THINK_START) or prompt.rstrip().endswith(THINK_START) else text
