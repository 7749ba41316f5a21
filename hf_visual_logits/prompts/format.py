"""What is asked of a model, the prompt that asks it, and what each kind of model has to say for itself."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from transformers import PreTrainedTokenizerBase

from ..formats.profile import ModelProfile
from ..models.tokens import spell, start_of_text
from ..scoring.album import Album
from ..scoring.scenes import Scene
from ..scoring.verdicts import Verdict
from ..text.languages import is_foreign, story_language, without_language
from ..text.written_forms import Names
from .chats import Messages, said
from .wording import CAPTIONS, EXAMPLES, caption_task

_NAME_LABELS = {"male": "Names", "female": "Names", "location": "Place", "organization": "With"}


@dataclass(frozen=True)
class Brief:
    """What is asked for, besides the photos."""

    instruction: str | None = None
    opening: str = ""
    messages: Messages = ()
    following: tuple[Scene, str] | None = None  # the scene and the sentence that come next, and stay as they are
    told: str = ""  # the parts of the story that the prompt does not hold
    sentences_per_image: int | None = 1
    describes: bool = True  # Whether the prompt says anything of the photos.
    language: str | None = None
    kept: tuple[str, ...] = ()  # the opening's sentences, where they come from an earlier window
    ends: bool = True  # Whether the last of these photos is the story's last.


@dataclass(frozen=True)
class Prompt:
    """A text for the model, with what the planner and the reader of the answer need to know of it."""

    text: str
    given: str = ""  # all that it says of this album, without the worked examples
    holds: Literal["scenes", "cues"] | None = None  # what the model can be trusted to write from
    album: Album | None = None
    brief: Brief = Brief()
    numbered: bool = False  # The answer has a numbered line for each sentence.
    scenes: tuple[str, ...] = ()  # what it says of each photo
    news: tuple[str, ...] = ()  # what it adds of a new day or place, which is kept apart since the owner may hide it
    occasion: str | None = None
    owners_words: tuple[str | None, ...] = ()  # the instruction, and then each photo's note
    examples: Mapping[tuple[int, ...], list[int]] = field(default_factory=dict)  # what follows each pair of tokens
    verdicts: tuple[Verdict, ...] | None = None  # on the questions in the caller's own task. None for a story.
    tokens: tuple[int, ...] = ()  # in place of the text, for a tokenizer that could not read it back
    chat: Messages = ()  # in place of the text, for a served model

    @property
    def input(self) -> str | list[int]:
        """For `tokenizer(...)` with its default options."""
        return list(self.tokens) or self.text

    def with_news(self, scenes: Sequence[str]) -> list[str]:
        """Each scene after its news, which a small writer heeds less at the line's end or in the instruction."""
        lines = zip(scenes, self.news or [""] * len(scenes), strict=True)
        return [", ".join(filter(None, (news, scene))) for scene, news in lines]


@dataclass(frozen=True)
class PromptFormat(ABC):
    """How one kind of model is asked for a story, a caption or a title, and how its answer is read."""

    tokenizer: PreTrainedTokenizerBase
    profile: ModelProfile | None = None
    names: Names = field(default_factory=dict)
    language: str | None = None

    follows_instructions: ClassVar[bool] = True  # Such a model also heeds the scenes in its prompt.
    takes_names: ClassVar[bool] = True
    takes_language: ClassVar[bool] = False
    searches_with_beams: ClassVar[bool] = False
    caption_examples: ClassVar[Sequence[tuple[str, str]]] = tuple(CAPTIONS.items())

    @abstractmethod
    def suits(self, end_ids: Sequence[int]) -> bool:
        """Whether the model, which stops at `end_ids`, is of this kind."""

    @abstractmethod
    def ask(self, prompt: Prompt) -> Prompt:
        """The prompt with its text, which asks for what its other fields say."""

    def brief(self, instruction: str | None, opening: str | None) -> Brief:
        """The owner's words, and the names, as the model takes them."""
        listed: dict[str, list[str]] = {}
        for kind, names in self.names.items():
            listed.setdefault(_NAME_LABELS[kind], []).extend([names] if isinstance(names, str) else names)
        language = self.language_for(instruction)
        asked = [instruction, *(f"{label}: {', '.join(names)}." for label, names in listed.items())]
        instruction = " ".join(filter(None, asked)) if self.follows_instructions else None
        return Brief(instruction or None, " ".join((opening or "").split()), language=language)

    def language_for(self, instruction: str | None) -> str | None:
        """The one that was given, or that the instruction asks for."""
        if is_foreign(language := story_language(self.language, instruction)) and not self.takes_language:
            raise ValueError(
                f"this writer cannot write in {language}; choose a multilingual chat model as the model, "
                "here or behind a base URL"
            )
        return language

    def story(self, album: Album | None, brief: Brief) -> Prompt:
        """For a whole story or, where the brief has the sentences around it, for one sentence."""
        if (brief.messages or brief.instruction) and not self.follows_instructions:
            raise ValueError("this model cannot follow instructions or chat messages; use an instruction-tuned one")
        brief = replace(brief, language=brief.language or self.language_for(brief.instruction))
        owners_words = (without_language(brief.instruction), *(album.notes if album else ()))
        prompt = Prompt("", album=album, brief=brief, scenes=("",) * len(album or ()), owners_words=owners_words)
        prompt = self.ask(self.described(album, prompt) if album and brief.describes else prompt)
        scenes = prompt.with_news(prompt.scenes)
        asked = "" if prompt.verdicts else said(brief.messages)  # What a question names is not thereby there.
        given = (brief.instruction, prompt.occasion, *scenes, brief.opening, brief.told, asked)
        return replace(prompt, given="\n".join(filter(None, given)), examples=self._examples_in(prompt.text))

    def described(self, album: Album, prompt: Prompt) -> Prompt:
        """The prompt with what it is to say of the photos."""
        prompt = replace(prompt, scenes=tuple(map(str, album.scenes)), occasion=album.occasion)
        if self.follows_instructions and (album.has_scenes or any(prompt.scenes)):
            return replace(prompt, holds="scenes" if album.has_scenes else "cues", news=album.news)
        return prompt

    def caption(self, photo: Album) -> Prompt | None:
        """For one literal line. None if the model cannot write it from a scene."""
        examples = "".join(f"{caption_task(scene)} {caption}\n\n" for scene, caption in self.caption_examples)
        scene = str(photo.scenes[0])
        return Prompt(start_of_text(self.tokenizer) + examples + caption_task(scene), scene, "scenes", photo)

    def title(self, sentences: Sequence[str], brief: Brief) -> Prompt | None:
        """None unless the model has learned to write titles."""
        return None

    def unwanted_tokens(self) -> list[int]:
        return []

    def in_prose(self, sentences: list[str], opening: str) -> list[str]:
        """The model's sentences as the owner reads them."""
        return sentences

    def _examples_in(self, text: str) -> dict[tuple[int, ...], list[int]]:
        following = defaultdict(list)
        for ids in (spell(self.tokenizer, f" {example.story}") for example in EXAMPLES if example.story in text):
            for at in range(2, len(ids)):
                following[ids[at - 2 : at]].append(ids[at])
        return dict(following)
