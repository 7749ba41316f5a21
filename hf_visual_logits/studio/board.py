"""A story as the studio holds it: a card for each photo. A board never changes, so undoing is going back to one.

These classes' fields are a stored format: see `store.FORMAT_VERSION`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from secrets import token_hex
from typing import Any, Literal, Self

from ..formats import chapters
from ..formats.fingerprints import fingerprint
from ..formats.story import UNTITLED, Origin, Sentence, Story
from ..text.sentences import content_words
from . import limits

TextBox = Literal["who", "where", "wishes", "title", "chapter", "scene", "sentence"]
PageSize = Literal["a4", "letter", "square"]

_INSTRUCTION = re.compile(r"(?P<wishes>.*?) ?(?:Names: (?P<who>.*?)\.)? ?(?:Place: (?P<where>.*)\.)?", re.DOTALL)


@dataclass(frozen=True)
class Card:
    """A photo with all that is said of it, which goes wherever the photo is moved."""

    name: str
    photo: Path | None  # None if a saved story came without it
    is_upload: bool = False  # Otherwise the file is the owner's, who may replace it.
    fingerprint: str | None = None  # of the picture that the words were written for
    chapter: str = ""
    date: str | None = None
    place: str | None = None
    scene: str | None = None  # None until the photo has been looked at
    note: str | None = None
    sentences: tuple[str, ...] = ("",)  # An empty one is a place to type.
    id: str = field(default_factory=lambda: token_hex(8))

    @property
    def file(self) -> Path | None:
        """The photo, unless it is missing."""
        return self.photo if self.photo and self.photo.is_file() else None

    def fingerprinted(self) -> Self:
        if self.fingerprint or self.is_upload or not self.photo:
            return self
        return replace(self, fingerprint=fingerprint(self.photo))

    def as_it_is_now(self) -> Self:
        """With the picture that its file has come to hold."""
        return replace(self, fingerprint=None, scene=None).fingerprinted()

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
class Telling:
    """What is kept of the last whole telling, or of the story file that was opened."""

    title: str = UNTITLED
    text: str = ""
    sentences: tuple[str, ...] = ()
    occasion: str | None = None
    made_with: dict[str, Any] = field(default_factory=dict)
    id: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, story: Story) -> Self:
        sentences = tuple(sentence.text for sentence in story.sentences)
        return cls(story.title, story.text, sentences, story.occasion, story.made_with, story.id, story.origin.extra)

    def in_paragraphs(self, story: Story) -> Story:
        """They are kept for as long as the story has the same number of sentences."""
        if len(story.sentences) != len(self.sentences):
            return story
        told = tuple(replace(now, text=then) for now, then in zip(story.sentences, self.sentences, strict=True))
        laid_out = replace(story, text=self.text, sentences=told)
        for index, sentence in enumerate(story.sentences):
            laid_out = laid_out.with_sentence(index, sentence.text)
        return laid_out


@dataclass(frozen=True)
class Board:
    cards: tuple[Card, ...] = ()
    spare: tuple[Card, ...] = ()  # not picked, or removed
    who: str = ""
    where: str = ""
    wishes: str = ""
    title: str = ""  # the owner's, which outlasts a new telling
    cover: str | None = None  # a card's id
    show_dates: bool = True
    show_places: bool = True
    page: PageSize = "square"
    bleed: float = 0  # millimetres
    told: Telling | None = None

    @classmethod
    def of(cls, story: Story, photos: Sequence[Card]) -> Self:
        """`photos` has a card for each of the story's, of which only the name and the file count."""
        cards = []
        for at, card in enumerate(photos):
            lists = {"chapter": story.chapters, "date": story.dates, "place": story.places, "note": story.notes}
            own: dict[str, Any] = {name: entries[at] for name, entries in lists.items() if entries}
            cards.append(replace(card, **own).as_told_in(story, at))
        said = _who_and_where(story.made_with)
        if story.made_with.get("names"):  # They are in `said` now.
            story = replace(story, made_with={**story.made_with, "names": {}})
        return cls(
            tuple(cards),
            who=said["who"],
            where=said["where"],
            wishes=said["wishes"],
            title=story.title,
            cover=None if story.cover is None else cards[story.cover].id,
            show_dates=story.show_dates,
            show_places=story.show_places,
            told=Telling.of(story),
        )

    def story(self) -> Story:
        """The cards as they stand now, in one paragraph."""
        cards, told = self.cards, self.told or Telling()
        photos = tuple(card.file for card in cards)
        sentences = tuple(
            Sentence(text, at, photos[at]) for at, card in enumerate(cards) for text in card.sentences if text
        )
        return Story(
            text=" ".join(sentence.text for sentence in sentences),
            sentences=sentences,
            finished=all(any(card.sentences) for card in cards),
            photos=photos,
            made_with={**told.made_with, "instruction": self.instruction},
            title=self.shown_title,
            scenes=_or_nothing(card.scene or card.note or "" for card in cards),
            notes=_or_nothing(card.note for card in cards),
            chapters=self.chapters if len(set(self.chapters)) > 1 else (),
            occasion=told.occasion,
            id=told.id,
            origin=Origin(told.extra),
            dates=_or_nothing(card.date for card in cards),
            places=_or_nothing(card.place for card in cards),
            show_dates=self.show_dates,
            show_places=self.show_places,
            cover=next((at for at, card in enumerate(cards) if card.id == self.cover), None),
        )

    @property
    def instruction(self) -> str | None:
        """In the form that `Storyteller` gives to `names`, which the bundled writer was trained on."""
        labelled = [f"{label}: {text}." for label, text in (("Names", self.who), ("Place", self.where)) if text]
        return " ".join([self.wishes, *labelled]).strip() or None

    @property
    def shown_title(self) -> str:
        return self.title or (self.told.title if self.told else UNTITLED)

    @property
    def chapters(self) -> tuple[str, ...]:
        return tuple(card.chapter for card in self.cards)

    @property
    def all_cards(self) -> tuple[Card, ...]:
        return (*self.cards, *self.spare)

    def card(self, id: str) -> Card:
        if card := next((card for card in self.all_cards if card.id == id), None):
            return card
        raise ValueError("That photo is no longer here.")

    def index(self, id: str) -> int:
        if (index := next((at for at, card in enumerate(self.cards) if card.id == id), None)) is None:
            raise ValueError("That photo is no longer in the story.")
        return index

    def with_cards(self, *changed: Card) -> Self:
        """Each in place of the card with its id."""
        by_id = {card.id: card for card in changed}
        cards, spare = (tuple(by_id.get(card.id, card) for card in each) for each in (self.cards, self.spare))
        return replace(self, cards=cards, spare=spare)

    def with_text(self, kind: TextBox, text: str, id: str = "", line: int = 0) -> Self:
        """`id` and `line` say which chapter, scene or sentence. A corrected scene becomes the photo's note."""
        if kind == "sentence":
            card = self.card(id)
            return self.with_cards(card.with_sentence(line, _within_limit(text, card.sentence(line))))
        if kind == "scene":
            card = self.card(id)
            note = _within_limit(text, card.note or card.scene or "")
            return self.with_cards(replace(card, note=note if note and note != card.scene else None))
        if kind == "chapter":
            name = _within_limit(text, self.card(id).chapter)
            return self.with_chapters(chapters.renamed(self.chapters, self.index(id), name))
        changes: dict[str, Any] = {kind: _within_limit(text, getattr(self, kind))}
        return replace(self, **changes)

    def with_chapters(self, names: Sequence[str]) -> Self:
        """A spare photo follows the start of the chapter that it would be added to."""
        pairs = list(zip(self.cards, names or [""] * len(self.cards), strict=True))
        now_called = {card.chapter: name for card, name in reversed(pairs) if card.chapter}
        spare = (replace(card, chapter=now_called.get(card.chapter, card.chapter)) for card in self.spare)
        return replace(self, cards=tuple(replace(card, chapter=name) for card, name in pairs), spare=tuple(spare))

    def moved(self, id: str, by: int) -> Self:
        """A photo joins the chapter of the one that it passes, unless each is a chapter by itself."""
        cards, at = list(self.cards), self.index(id)
        if not 0 <= (to := at + by) < len(cards):
            return self
        card, passed = cards[at], cards[to]
        if max(map(self.chapters.count, (card.chapter, passed.chapter))) > 1:
            card = replace(card, chapter=passed.chapter)
        cards[at], cards[to] = passed, card
        return replace(self, cards=tuple(cards))

    def without(self, id: str) -> Self:
        at = self.index(id)
        return replace(self, cards=self.cards[:at] + self.cards[at + 1 :], spare=(self.cards[at], *self.spare))

    def including(self, wanted: Iterable[Card]) -> Self:
        """Those of these that are spare, each at the end of its chapter or else of the story."""
        by_id, cards = {card.id: card for card in wanted}, list(self.cards)
        for card in filter(None, (by_id.get(spare.id) for spare in self.spare)):
            chapter = card.chapter or (cards[-1].chapter if cards else "")
            ends = (at + 1 for at, other in enumerate(cards) if other.chapter == chapter)
            cards.insert(max(ends, default=len(cards)), replace(card, chapter=chapter))
        if len(cards) > limits.STORY_PHOTOS:
            raise ValueError(f"A story holds up to {limits.STORY_PHOTOS} photos. Remove one to make room.")
        return replace(self, cards=tuple(cards), spare=tuple(card for card in self.spare if card.id not in by_id))


def explain(error: Exception, cards: Iterable[Card]) -> str:
    """The error's message, with the names that the person knows in place of the server's paths."""
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        known = next((card.name for card in cards if card.photo and str(card.photo) == str(error.filename)), None)
        return f"{known}: {error.strerror}" if known else f"The studio cannot use its disk: {error.strerror}."
    for card in cards:
        message = message.replace(str(card.photo), card.name) if card.photo else message
    return message


def _or_nothing(entries: Iterable[Any]) -> tuple[Any, ...]:
    return listed if any(listed := tuple(entries)) else ()


def _within_limit(text: str, old: str) -> str:
    """A longer text from a saved story can still be shortened."""
    if len(text) > max(limits.CHARACTERS, len(old)):
        raise ValueError(f"A text can have up to {limits.CHARACTERS} characters.")
    return text


def _who_and_where(made_with: dict[str, Any]) -> dict[str, str]:
    """`Board.instruction` read backwards, with the names that a command line gave."""
    match = _INSTRUCTION.fullmatch(str(made_with.get("instruction") or "")[: 4 * limits.CHARACTERS])
    assert match  # Every part but the first is optional.
    fields = match.groupdict("")
    if isinstance(names := made_with.get("names"), dict):
        for kind, given in names.items():
            name = "where" if kind == "location" else "who"
            listed = map(str, given if isinstance(given, list) else [given])
            fields[name] = ", ".join(filter(None, [fields[name], *listed]))
    return fields
