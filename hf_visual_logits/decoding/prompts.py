"""Prompts that ask a language model for a story, and what the planner is told of each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..data.profile import ModelProfile, find_profile
from ..data.sentences import split_sentences
from .album import SeenAlbum
from .chat import Messages, adds_bos, chat_prompt, chats
from .tokens import end_tokens, spell
from .worked_examples import EXAMPLES
from .writer_tasks import NOTE_MARK, numbered, story_task


@dataclass(frozen=True)
class Prompt:
    text: str
    given: str  # all that it says of this album, without the worked examples
    holds: Literal["scenes", "cues"] | None = None  # what the model can be trusted to write from
    numbered: bool = False  # The answer has a numbered line for each sentence.
    scenes: tuple[str, ...] = ()  # what it says of each photo
    occasion: str | None = None
    owners_words: tuple[str | None, ...] = ()  # the instruction, and then each photo's note
    told: str = ""  # as in `Brief`
    examples: Mapping[tuple[int, ...], list[int]] = field(default_factory=dict)  # what follows each pair of tokens
    tokens: tuple[int, ...] = ()  # in place of the text, for a tokenizer that could not read it back

    @property
    def input(self) -> str | list[int]:
        """For `tokenizer(...)` with its default options."""
        return list(self.tokens) or self.text


@dataclass(frozen=True)
class Brief:
    """What is asked for, besides the photos."""

    instruction: str | None = None
    opening: str = ""
    messages: Messages = ()
    following: tuple[str, str] | None = None  # the scene and the sentence that come next, and stay as they are
    told: str = ""  # the parts of the story that the prompt does not hold


class Prompter:
    """Writes prompts in the way that one model needs them."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer = tokenizer
        self.profile = profile_of(model, tokenizer)
        self.is_writer = bool(self.profile and self.profile.scenes)
        self.chats = not self.profile and chats(tokenizer, end_tokens(model, tokenizer))

    @property
    def follows_instructions(self) -> bool:
        return self.is_writer or self.chats

    def __call__(self, album: SeenAlbum | None, brief: Brief) -> Prompt:
        if (brief.messages or brief.instruction) and not self.follows_instructions:
            raise ValueError("this model cannot follow instructions or chat messages; use an instruction-tuned one")
        if self.profile and not self.is_writer:
            return self._from_cues(album, self.profile, brief)
        told = album is not None and album.settings.cues
        scenes = tuple(map(str, album.scenes)) if album and told else ("",) * len(album or ())
        notes = [scene.text if scene and scene.source == "note" else None for scene in (album.given if album else ())]
        occasion = album.occasion if album and told else None
        each = (album.settings.sentences_per_image or 0) if album else 0
        tokens: tuple[int, ...] = ()
        if self.is_writer:
            lines = [NOTE_MARK + note if note else scene for scene, note in zip(scenes, notes, strict=True)]
            text = self._for_writer([line for line in lines for _ in range(each or 1)], occasion, brief)
        elif self.chats:
            chat = self._for_chat(scenes, occasion, len(scenes) * each, brief)
            text, tokens = chat_prompt(self._tokenizer, chat, brief.opening)
        else:
            text = self._for_base(scenes, occasion, brief)

        holds: Literal["scenes", "cues"] | None = None
        if album and told and self.follows_instructions:  # A base model heeds its worked example more than these.
            holds = "scenes" if album.has_scenes else "cues" if any(scenes) else None
        given = [brief.instruction, occasion, *scenes, brief.opening, brief.told, _said(brief.messages)]
        owners_words = (brief.instruction, *notes)
        examples = self._pairs([example.story for example in EXAMPLES if example.story in text])
        return Prompt(
            text,
            "\n".join(filter(None, given)),
            holds,
            self.is_writer,
            scenes,
            occasion,
            owners_words,
            brief.told,
            examples,
            tokens,
        )

    def _from_cues(self, album: SeenAlbum | None, profile: ModelProfile, brief: Brief) -> Prompt:
        cues = album.cues if album and album.settings.cues else []
        listed = profile.cue_template.render(cues) if profile.cue_template and any(cues) else ""
        text = listed + (brief.opening and f" {brief.opening}")
        holds: Literal["cues"] | None = "cues" if listed else None
        return Prompt(start_of_text(self._tokenizer) + text, text, holds, scenes=tuple(map(", ".join, cues)))

    def _for_writer(self, scenes: list[str], occasion: str | None, brief: Brief) -> str:
        instruction = " ".join(filter(None, (_said(brief.messages), brief.instruction)))
        following = brief.following and (len(scenes), brief.following[1])
        scenes = [*scenes, *(brief.following or ())[:1]]
        task = story_task(scenes, occasion=occasion, instruction=instruction, following=following)
        return start_of_text(self._tokenizer) + task + numbered(split_sentences(brief.opening, as_typed=True) or [""])

    def _for_base(self, scenes: Sequence[str], occasion: str | None, brief: Brief) -> str:
        text = "My photo diary\n\nWhat a day we had! Here is how it went, picture by picture."
        if any(scenes):
            shown = (f"{_photos(e.scenes, e.occasion)}\nStory: {e.story}\n\n" for e in EXAMPLES if not e.instruction)
            text = f"{''.join(shown)}{_photos(scenes, occasion)}\nStory:"
        return start_of_text(self._tokenizer) + text + (brief.opening and f" {brief.opening}")

    def _for_chat(self, scenes: Sequence[str], occasion: str | None, sentences: int, brief: Brief) -> Messages:
        chat = [dict(message) for message in brief.messages]
        if chat and chat[-1]["role"] == "user":  # The task is the user's own, and need not be a story.
            added = "\n\n".join(filter(None, (brief.instruction, _photos(scenes, occasion) if any(scenes) else None)))
            if isinstance(content := chat[-1]["content"], str):
                chat[-1]["content"] = f"{content}\n\n{added}".rstrip()
            elif added:
                chat[-1]["content"] = [*content, {"type": "text", "text": added}]
        else:
            for example in EXAMPLES if any(scenes) else ():
                request = _request(example.scenes, example.occasion, len(example.scenes), example.instruction)
                chat += [{"role": "user", "content": request}, {"role": "assistant", "content": example.story}]
            leads_to = brief.following and f"Stop just before this sentence: {brief.following[1]}"
            instruction = " ".join(filter(None, (brief.instruction, leads_to)))
            chat.append({"role": "user", "content": _request(scenes, occasion, sentences, instruction)})
        return chat

    def _pairs(self, stories: list[str]) -> dict[tuple[int, ...], list[int]]:
        following = defaultdict(list)
        for ids in (spell(self._tokenizer, f" {story}") for story in stories):
            for at in range(2, len(ids)):
                following[ids[at - 2 : at]].append(ids[at])
        return dict(following)


def profile_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> ModelProfile | None:
    """A loader or a trainer leaves it on the model. Else an adapter's folder is known only to its tokenizer."""
    if hasattr(model, "storyteller_profile"):
        return model.storyteller_profile
    return find_profile(model.name_or_path, tokenizer.name_or_path)


def start_of_text(tokenizer: PreTrainedTokenizerBase) -> str:
    """The token that opens a text, unless the tokenizer adds it unasked."""
    return "" if adds_bos(tokenizer) else tokenizer.bos_token or tokenizer.eos_token or ""


def _request(scenes: Sequence[str], occasion: str | None, sentences: int, instruction: str | None) -> str:
    length = f" in {sentences} short sentence{'s' * (sentences > 1)}" if sentences else ""
    task = f"Tell the story of a day out{length}."
    if any(scenes):
        task = f"{_photos(scenes, occasion)}\nTell their story{length}, in order."
    return f"{instruction}\n{task}" if instruction else task


def _photos(scenes: Sequence[str], occasion: str | None) -> str:
    return f"My photos{f' of {occasion}' if occasion else ''} show:{numbered(scenes)}"


def _said(messages: Messages) -> str:
    """The words of a chat, but for the model's own."""
    contents = [message["content"] for message in messages if message["role"] != "assistant"]
    parts = [part for content in contents for part in ([{"text": content}] if isinstance(content, str) else content)]
    return " ".join(part["text"] for part in parts if "text" in part)
