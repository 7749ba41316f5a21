"""Between the owner's words and the model's: names, openings, and the `Story` that a draft becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..data.photos import Photo
from ..data.written_forms import Names, sentences_in_prose, to_vist_form
from ..decoding.prompts import Brief
from .draft import Draft
from .narrator import Narrator
from .story import UNTITLED, Sentence, Story

_NAME_LABELS = {"male": "Names", "female": "Names", "location": "Place", "organization": "With"}


@dataclass(frozen=True)
class Wording:
    narrator: Narrator
    names: Names

    def brief(self, instruction: str | None, opening: str | None, following: tuple[str, str] | None = None) -> Brief:
        """A model without placeholders is given the names as an instruction."""
        opening = " ".join((opening or "").split())
        follows = self.narrator.prompter.follows_instructions
        asked = " ".join(filter(None, (instruction, *self._listed_names()))) if follows else None
        return Brief(asked or None, to_vist_form(opening) if self.narrator.vist_form else opening, (), following)

    def sentences(self, draft: Draft, opening: str | None) -> list[str]:
        texts = [" ".join(line.text.split()) for line in draft.lines]
        if self.narrator.writes_from_cues:
            return sentences_in_prose(texts, self.names, " ".join((opening or "").split()))
        return texts

    def story(self, draft: Draft, photos: Sequence[Photo], made_with: dict[str, Any], record: bool = False) -> Story:
        texts = self.sentences(draft, made_with["opening"])
        sentences = tuple(
            Sentence(text, draft.photo_of(index), photos[draft.photo_of(index)], line.steps * record)
            for index, (text, line) in enumerate(zip(texts, draft.lines, strict=True))
        )
        notes = tuple(scene.text if scene and scene.source == "note" else None for scene in draft.album.given)
        return Story(
            "".join(line.gap + text for text, line in zip(texts, draft.lines, strict=True)).strip(),
            sentences,
            bool(draft.finished),
            tuple(photos),
            made_with,
            title=draft.occasion[0].upper() + draft.occasion[1:] if draft.occasion else UNTITLED,
            scenes=(*draft.scenes, *[""] * (len(photos) - len(draft.scenes))) if any(draft.scenes) else (),
            notes=notes if any(notes) else (),
            occasion=draft.occasion,
        )

    def _listed_names(self) -> list[str]:
        listed: dict[str, list[str]] = {}
        for kind, names in self.names.items():
            listed.setdefault(_NAME_LABELS[kind], []).extend([names] if isinstance(names, str) else names)
        return [f"{label}: {', '.join(names)}." for label, names in listed.items()]
