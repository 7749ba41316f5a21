"""What a tab shows: a card for each photo. A board never changes, so undoing is going back to an earlier one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Any, Literal, Self

from ..formats.story import UNTITLED, Sentence, Story
from ..photos.library import in_runs
from ..text.sentences import content_words
from . import limits

Field = Literal["who", "where", "wishes", "title", "scene", "sentence"]


@dataclass(frozen=True)
class Card:
    """A photo with all that is said of it, which goes wherever the photo is moved."""

    name: str
    photo: os.PathLike[str] | None  # None if a saved story came without it
    chapter: str = ""
    scene: str | None = None  # None until the photo has been looked at
    note: str | None = None
    sentences: tuple[str, ...] = ("",)  # An empty one is a place to type.
    id: str = field(default_factory=lambda: token_hex(8))

    def sentence(self, line: int) -> str:
        if not 0 <= line < len(self.sentences):
            raise ValueError("That sentence is no longer in the story.")
        return self.sentences[line]

    def with_sentence(self, line: int, text: str) -> Self:
        return replace(self, sentences=(*self.sentences[:line], text, *self.sentences[line + 1 :]))

    def as_told_in(self, story: Story, index: int) -> Self:
        sentences = tuple(sentence.text for sentence in story.sentences if sentence.image == index)
        seen = story.scenes[index] if story.scenes else ""
        # A story's scene repeats the note, and what was seen must come back if the note is taken away.
        is_note = self.note and content_words(seen) == content_words(self.note)
        return replace(self, scene=self.scene if is_note else seen, sentences=sentences or ("",))


@dataclass(frozen=True)
class Board:
    cards: tuple[Card, ...] = ()
    spare: tuple[Card, ...] = ()  # not picked, or removed
    who: str = ""
    where: str = ""
    wishes: str = ""
    title: str = ""  # the owner's, which outlasts a new telling
    told: Story | None = None  # the last whole telling, for its title, occasion, paragraphs and record

    @property
    def instruction(self) -> str | None:
        """In the form that `Storyteller` gives to `names`, which the bundled writer was trained on."""
        labelled = [f"{label}: {text}." for label, text in (("Names", self.who), ("Place", self.where)) if text]
        return " ".join([self.wishes, *labelled]).strip() or None

    @property
    def shown_title(self) -> str:
        return self.title or (self.told.title if self.told else UNTITLED)

    def card(self, id: str) -> Card:
        for card in (*self.cards, *self.spare):
            if card.id == id:
                return card
        raise ValueError("That photo is no longer here.")

    def with_cards(self, *changed: Card) -> Self:
        """Each in place of the card with its id."""
        by_id = {card.id: card for card in changed}
        cards, spare = (tuple(by_id.get(card.id, card) for card in each) for each in (self.cards, self.spare))
        return replace(self, cards=cards, spare=spare)

    def with_text(self, kind: Field, text: str, id: str = "", line: int = 0) -> Self:
        """`id` and `line` say which scene or sentence. A corrected scene becomes the photo's note."""
        if kind == "sentence":
            card = self.card(id)
            return self.with_cards(card.with_sentence(line, _within_limit(text, card.sentence(line))))
        if kind == "scene":
            card = self.card(id)
            note = _within_limit(text, card.note or card.scene or "")
            return self.with_cards(replace(card, note=note if note and note != card.scene else None))
        changes: dict[str, Any] = {kind: _within_limit(text, getattr(self, kind))}
        return replace(self, **changes)

    def moved(self, id: str, by: int) -> Self:
        if (card := self.card(id)) not in self.cards:
            return self
        others = [other for other in self.cards if other is not card]
        others.insert(max(self.cards.index(card) + by, 0), card)
        return replace(self, cards=tuple(others))

    def without(self, id: str) -> Self:
        if (card := self.card(id)) not in self.cards:
            return self
        return replace(self, cards=tuple(other for other in self.cards if other is not card), spare=(card, *self.spare))

    def including(self, ids: Sequence[str]) -> Self:
        wanted = set(ids)
        cards = (*self.cards, *(card for card in self.spare if card.id in wanted))
        if len(cards) > limits.STORY_PHOTOS:
            raise ValueError(f"A story holds up to {limits.STORY_PHOTOS} photos. Remove one to make room.")
        return replace(self, cards=cards, spare=tuple(card for card in self.spare if card.id not in wanted))

    def story(self) -> Story:
        """The cards as they stand now."""
        cards, told = self.cards, self.told or Story("", (), True, (), {})
        sentences = tuple(
            Sentence(text, index, card.photo) for index, card in enumerate(cards) for text in card.sentences if text
        )
        notes, scenes = tuple(card.note for card in cards), tuple(card.scene or card.note or "" for card in cards)
        chapters = tuple(card.chapter for card in cards)
        return replace(
            told,
            text=_text_of(sentences, told),
            sentences=sentences,
            finished=all(any(card.sentences) for card in cards),
            photos=tuple(card.photo for card in cards),
            made_with={**told.made_with, "instruction": self.instruction},
            title=self.shown_title,
            scenes=scenes if any(scenes) else (),
            notes=notes if any(notes) else (),
            chapters=chapters if len(set(chapters)) > 1 and in_runs(chapters) else (),
        )


def _within_limit(text: str, old: str) -> str:
    """A longer text from a saved story can still be shortened."""
    if len(text) > max(limits.CHARACTERS, len(old)):
        raise ValueError(f"A text can have up to {limits.CHARACTERS} characters.")
    return text


def _text_of(sentences: Sequence[Sentence], told: Story) -> str:
    """The telling's paragraphs are kept for as long as it has the same number of sentences."""
    if len(sentences) != len(told.sentences):
        return " ".join(sentence.text for sentence in sentences)
    for index, sentence in enumerate(sentences):
        told = told.with_sentence(index, sentence.text)
    return told.text
