"""The texts that a writer trained on scenes learns and is prompted with. Saved adapters depend on every character."""

from collections.abc import Sequence

NOTE_MARK = "Note: "


def story_task(
    scenes: Sequence[str],
    *,
    occasion: str | None = None,
    instruction: str | None = None,
    following: tuple[int, str] | None = None,
) -> str:
    """To be continued with `numbered(sentences)`. `following` is a later sentence that stays, with its index."""
    given = {"Owner": instruction, "Occasion": occasion}
    head = "".join(f"{label}: {_one_line(text)}\n" for label, text in given.items() if text)
    kept = f"\nSentence {following[0] + 1}: {_one_line(following[1])}" if following else ""
    return f"{head}Photos:{numbered(scenes)}{kept}\nStory:"


def numbered(lines: Sequence[str]) -> str:
    """Scenes and sentences share their numbers, which is how a small model keeps its place."""
    return "".join(f"\n{number}. {_one_line(line)}".rstrip() for number, line in enumerate(lines, 1))


def title_task(first_sentence: str) -> str:
    """To be continued with a space and the title."""
    return f"Story: {_one_line(first_sentence)}\nTitle:"


def caption_task(scene: str) -> str:
    """To be continued with a space and one literal sentence."""
    return f"Photo: {_one_line(scene)}\nCaption:"


def _one_line(text: str) -> str:
    return " ".join(text.split())
