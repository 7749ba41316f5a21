"""One sentence told anew between its neighbours, from the story's scenes, without its photos."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..data.sentences import find_sentences
from ..decoding.album import SeenAlbum
from ..scoring.scenes import Scene
from .draft import WINDOW, Draft
from .narrator import Manner
from .story import Story
from .wording import Wording

_TRIES = 4  # at a sentence that differs from the old one


def retell(
    story: Story,
    index: int,
    note: str | None,
    seed: int | None,
    wording: Wording,
    album_of: Callable[[Sequence[Scene], str | None], SeenAlbum],
) -> Story:
    """`album_of` makes an album with one sentence for each of these scenes, and this occasion."""
    story = _with_note(story, story.sentences[index].image, note)
    scenes = [_scene(story, sentence.image) for sentence in story.sentences]
    first = max(index - (WINDOW - 2), 0)
    # A sentence of the owner's own may be several, or have no full stop, so the planner is given none that is such.
    while not all(_is_one_sentence(sentence.text) for sentence in story.sentences[first:index]):
        first += 1
    opening = " ".join(sentence.text for sentence in story.sentences[first:index])
    if index == 0 and _is_unfinished(typed := story.made_with.get("opening") or ""):
        opening = typed
    following = (str(scenes[index + 1]), story.sentences[index + 1].text) if index + 1 < len(scenes) else None
    brief = wording.brief(story.made_with.get("instruction"), opening, following)
    draft = Draft(album_of(scenes[first : index + 1], story.occasion), replace(brief, told=_others(story, index)))

    text = old = story.sentences[index].text
    seeds = [seed if note or seed is not None else 0, *(_TRIES * (seed or 0) + more for more in range(1, _TRIES))]
    for each in seeds:
        (written,) = wording.narrator.write([draft], Manner(each, record=False, options={}))
        if written.finished and (text := wording.sentences(written, opening)[-1]) != old:
            break
    return story.with_sentence(index, text)


def _with_note(story: Story, photo: int, note: str | None) -> Story:
    """An empty note takes an earlier one away."""
    if note is None:
        return story
    notes = list(story.notes or [None] * len(story.photos))
    notes[photo] = " ".join(note.split()) or None
    return replace(story, notes=tuple(notes))


def _scene(story: Story, photo: int) -> Scene:
    if story.notes and (note := story.notes[photo]):
        return Scene(text=note, source="note")
    return Scene(text=story.scenes[photo] if story.scenes else "")


def _others(story: Story, index: int) -> str:
    return " ".join(sentence.text for at, sentence in enumerate(story.sentences) if at != index)


def _is_one_sentence(text: str) -> bool:
    return find_sentences(text, skip_preamble=False).finished == [text]


def _is_unfinished(text: str) -> bool:
    return not find_sentences(text, skip_preamble=False).spans
