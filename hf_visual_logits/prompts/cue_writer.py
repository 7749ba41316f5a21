"""A model that was trained on plain stories, perhaps after their cues, and perhaps in VIST form."""

from collections.abc import Sequence
from dataclasses import replace

from ..models.tokens import start_of_text, token_table
from ..scoring.album import Album
from ..text.written_forms import sentences_in_prose, to_vist_form
from .format import Brief, Prompt, PromptFormat


class CueWriter(PromptFormat):
    follows_instructions = False

    def suits(self, end_ids: Sequence[int]) -> bool:
        return self.profile is not None

    def listing(self, cues: Sequence[Sequence[str]]) -> str:
        """What stands before a story, in training and in telling."""
        template = self.profile and self.profile.cue_template
        return start_of_text(self.tokenizer) + (template.render(cues) if template and any(cues) else "")

    def described(self, album: Album, prompt: Prompt) -> Prompt:
        is_listed = self.profile and self.profile.cue_template and any(album.cues)
        return replace(prompt, scenes=tuple(map(", ".join, album.cues)), holds="cues" if is_listed else None)

    def ask(self, prompt: Prompt) -> Prompt:
        opening = prompt.brief.opening and f" {prompt.brief.opening}"
        return replace(prompt, text=self.listing(prompt.album.cues if prompt.album and prompt.holds else []) + opening)

    def story(self, album: Album | None, brief: Brief) -> Prompt:
        """It knows nothing but its prompt, so no word of the owner's is pressed on it."""
        prompt = super().story(album, brief)
        given = prompt.text.removeprefix(start_of_text(self.tokenizer))
        return replace(prompt, given=given, owners_words=())

    def brief(self, instruction: str | None, opening: str | None) -> Brief:
        brief = super().brief(instruction, opening)
        return replace(brief, opening=to_vist_form(brief.opening)) if self._writes_vist_form else brief

    def caption(self, photo: Album) -> None:
        return None

    def unwanted_tokens(self) -> list[int]:
        """With no names to give, a story is better without placeholders."""
        has_blanks = self._writes_vist_form and not self.names
        return token_table(self.tokenizer).matching(r".*[\[\]]").tolist() if has_blanks else []

    def in_prose(self, sentences: list[str], opening: str) -> list[str]:
        return sentences_in_prose(sentences, self.names, opening)

    @property
    def _writes_vist_form(self) -> bool:
        return bool(self.profile and self.profile.vist_form)
