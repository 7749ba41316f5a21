"""The wording that the formats share, and examples, which a small model follows far better than a description."""

from collections.abc import Sequence
from typing import NamedTuple


class Example(NamedTuple):
    scenes: tuple[str, ...]
    occasion: str | None
    instruction: str | None
    story: str


# Between them they have a wrong part to pass over, a scene that says little, a repeated one, and names to use.
EXAMPLES = (
    Example(
        ("trees, on a farm", "apples, a basket", "people riding a tractor, a cannon", "a pie, in a kitchen"),
        None,
        None,
        "We spent the day at an orchard on a farm. It did not take long to fill a basket with apples. "
        "After that, we all went for a tractor ride. Back home, the best apples went into a pie.",
    ),
    Example(
        ("a building", "a crowd", "a woman giving a speech", "a woman giving a speech", "two people smiling, books"),
        "a book signing",
        "Nadia and I went to Leeds.",
        "Nadia and I went to a book signing in Leeds. The place was already crowded when we got there. "
        "The author began by telling us about her book. I could have listened to her for hours. "
        "We both left smiling, with new books to read.",
    ),
)

# Without these, a model makes a verb of a thin scene: "a girl, rocks" is "A girl is rocking."
CAPTIONS = {
    "a woman, ferns": "A woman is next to some ferns.",
    "a harbor": "There is a harbor.",
    "a boy flying a kite, in a field": "A boy is flying a kite in a field.",
}


def caption_task(scene: str) -> str:
    """To be continued with a space and one literal sentence."""
    return f"Photo: {on_one_line(scene)}\nCaption:"


def numbered(lines: Sequence[str]) -> str:
    """Scenes and sentences share their numbers, which is how a small model keeps its place."""
    return "".join(f"\n{number}. {on_one_line(line)}".rstrip() for number, line in enumerate(lines, 1))


def on_one_line(text: str) -> str:
    return " ".join(text.split())


def photos_show(scenes: Sequence[str], occasion: str | None) -> str:
    return f"My photos{f' of {occasion}' if occasion else ''} show:{numbered(scenes)}"
