"""One sentence told anew between its neighbours, from the story's scenes where it has them."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..formats.story import Story
from ..scoring.album import Album
from ..text.sentences import content_words, typed_sentences
from .draft import Draft, finish
from .news import shown_news, with_news
from .writer import WINDOW, Writer


def retell(story: Story, index: int, note: str | None, writers: Iterable[Writer], read: Callable[..., Album]) -> Story:
    """With nothing new to go by, a search may find the old sentence again, so each of `writers` tries in turn."""
    if not 0 <= index < len(story.sentences):
        raise ValueError(f"there is no sentence {index}: this story has {len(story.sentences)}, counted from 0")
    story = _with_note(story, story.sentences[index].image, note)
    texts = [sentence.text for sentence in story.sentences]
    first = _first_in_prompt(texts, index)
    opening = " ".join([*texts[first:index], _owners_start(story, index)]).strip()
    scenes, notes = story.scenes or [""] * len(story.photos), story.notes or [None] * len(story.photos)
    photos = [sentence.image for sentence in story.sentences[first : index + 2]]
    recalled = Album.of_scenes([scenes[at] for at in photos], story.occasion, [notes[at] for at in photos])
    following = (recalled.scenes[-1], texts[index + 1]) if index + 1 < len(texts) else None
    album, photos = recalled[: index - first + 1], photos[: index - first + 1]
    if not (story.scenes or album.notes[-1]):  # as `paper` tells
        if any(story.photos[at] is None for at in photos):
            raise ValueError("this story has neither scenes nor photos, so retelling needs a note")
        album = read([story.photos[at] for at in photos], album.notes)
    news = shown_news(story)
    is_first = [not at or story.sentences[at - 1].image != photo for at, photo in enumerate(photos, first)]
    album = with_news(album, [news[photo] * is_first[at] for at, photo in enumerate(photos)])

    told = " ".join(texts[:index] + texts[index + 1 :])
    for writer in writers:
        brief = writer.settings.shaped(writer.format.brief(story.made_with.get("instruction"), opening))
        (written,) = finish([Draft(album, replace(brief, following=following, told=told))], writer)
        if written.finished and (text := written.sentences(writer.format, opening)[-1]) != texts[index]:
            return story.with_sentence(index, text)
    return story


def _with_note(story: Story, photo: int, note: str | None) -> Story:
    """An empty note takes an earlier one away. A scene that only stood for that note goes with it."""
    if note is None:
        return story
    notes, scenes = list(story.notes or [None] * len(story.photos)), list(story.scenes)
    old, notes[photo] = notes[photo], " ".join(note.split()) or None
    if old and scenes and content_words(scenes[photo]) == content_words(old):
        scenes[photo] = notes[photo] or ""
    return replace(story, notes=tuple(notes) if any(notes) else (), scenes=tuple(scenes))


def _first_in_prompt(texts: list[str], index: int) -> int:
    """The owner's own sentence may be several, or have no full stop, and the planner would lose count after it."""
    for first in range(max(index - (WINDOW - 2), 0), index):
        if typed_sentences(" ".join(texts[first:index])).finished == texts[first:index]:
            return first
    return index


def _owners_start(story: Story, index: int) -> str:
    """The part of the story's opening with which this sentence begins."""
    typed = typed_sentences(story.made_with.get("opening") or "")
    text = story.sentences[index].text
    return typed.rest if index == len(typed.spans) and text.startswith(typed.rest) and text != typed.rest else ""
