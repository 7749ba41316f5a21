"""One sentence told anew between its neighbours, from the story's scenes where it has them."""

from dataclasses import replace

from ..data.sentences import content_words, typed_sentences
from ..decoding.album import SeenAlbum
from ..decoding.writer_tasks import NOTE_MARK
from ..scoring.scenes import Scene
from .draft import WINDOW, Draft
from .options import Manner
from .story import Story
from .viewer import Viewer
from .wording import Wording

_TRIES = 4  # at a sentence that differs from the old one


def retell(story: Story, index: int, note: str | None, seed: int | None, viewer: Viewer, wording: Wording) -> Story:
    if not 0 <= index < len(story.sentences):
        raise ValueError(f"there is no sentence {index}: this story has {len(story.sentences)}, counted from 0")
    story = _with_note(story, story.sentences[index].image, note)
    texts = [sentence.text for sentence in story.sentences]
    first = _first_in_prompt(texts, index)
    opening = " ".join([*texts[first:index], _owners_start(story, index)]).strip()
    brief = wording.brief(story.made_with.get("instruction"), opening, _following(story, index))
    photos = [sentence.image for sentence in story.sentences[first : index + 1]]
    album = _album(story, photos, viewer.with_settings(sentences_per_image=1))
    draft = Draft(album, replace(brief, told=" ".join(texts[:index] + texts[index + 1 :])))

    # With nothing new to go by, the search may find the old sentence again.
    seeds = [seed, *(_TRIES * (seed or 0) + more for more in range(1, _TRIES))]
    for each in seeds:
        (written,) = wording.narrator.write([draft], Manner(each))
        if written.finished and (text := wording.sentences(written, opening)[-1]) != texts[index]:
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


def _following(story: Story, index: int) -> tuple[str, str] | None:
    if index + 1 == len(story.sentences):
        return None
    sentence = story.sentences[index + 1]
    scene = _scene(story, sentence.image)
    return NOTE_MARK * (scene.source == "note") + str(scene), sentence.text


def _album(story: Story, photos: list[int], viewer: Viewer) -> SeenAlbum:
    """A story that was told without scenes, as `paper` and the first release tell, needs its photos again."""
    scenes = [_scene(story, photo) for photo in photos]
    if story.scenes or scenes[-1].source == "note":
        return viewer.recall(scenes, story.occasion)
    if any(story.photos[photo] is None for photo in photos):
        raise ValueError("this story has neither scenes nor photos, so retelling needs a note")
    return viewer.see([story.photos[photo] for photo in photos], [scene.text for scene in scenes])


def _scene(story: Story, photo: int) -> Scene:
    if story.notes and (note := story.notes[photo]):
        return Scene(text=note, source="note")
    return Scene(text=story.scenes[photo] if story.scenes else "")
