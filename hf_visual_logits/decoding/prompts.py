"""Prompts that ask a language model for a story, with each photo's cues where there are any."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..data.profile import ModelProfile, find_profile

Cues = Sequence[Sequence[str]]
Messages = Sequence[Mapping[str, Any]]

# A small model follows examples far better than it follows a description. It also copies their phrases, so they
# have few words besides their cues.
_EXAMPLES = {
    "orchard farm trees; apples basket fruit; tractor ride field; pie baking kitchen": (
        "We visited an orchard on a farm. The apples soon filled our basket. "
        "A tractor gave us a ride across the field. In the end we baked a pie in the kitchen."
    ),
    "library reading building; crowd line waiting; author speaker stage; books table signing; train station rain": (
        "I went to a reading at the library. A crowd was already waiting in line. The author spoke from a small "
        "stage. Then she signed my books at a table. I took the train home in the rain."
    ),
}


@dataclass(frozen=True)
class Prompt:
    """What the planner makes of the prompt that `generate()` was given."""

    text: str  # after the worked examples, if it has them
    few_shot: bool  # A base model heeds its worked examples more than its cues.
    copies: dict[tuple[int, ...], list[int]]  # what follows each pair of tokens in the examples


def story_prompt(
    tokenizer: PreTrainedTokenizerBase,
    profile: ModelProfile | None,
    cues: Cues,
    sentences_per_image: int | None,
    messages: Messages | None,
    opening: str,
) -> str:
    """Text for `tokenizer(...)` with its default options. `cues` has a list, perhaps empty, for each photo."""
    if follows_instructions(tokenizer, profile):
        return _chat_prompt(tokenizer, cues, len(cues) * (sentences_per_image or 0), messages) + opening
    if messages:
        raise ValueError("this model cannot follow instructions or chat messages; use an instruction-tuned one")
    return start_of_text(tokenizer) + _plain_prompt(profile, cues) + (opening and f" {opening}")


def profile_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> ModelProfile | None:
    """A trainer leaves the profile on the model. An adapter's folder is known only to the tokenizer saved in it."""
    return getattr(model, "storyteller_profile", None) or find_profile(model.name_or_path, tokenizer.name_or_path)


def follows_instructions(tokenizer: PreTrainedTokenizerBase, profile: ModelProfile | None) -> bool:
    return bool(tokenizer.chat_template) and profile is None


def read_prompt(tokenizer: PreTrainedTokenizerBase, text: str) -> Prompt:
    shown = [story for story in _EXAMPLES.values() if story in text]
    copies = defaultdict(list)
    for story in shown:
        ids = tokenizer(f" {story}", add_special_tokens=False).input_ids
        for at in range(2, len(ids)):
            copies[tuple(ids[at - 2 : at])].append(ids[at])
    return Prompt(text.rpartition(shown[-1])[2] if shown else text, _plain_examples() in text, dict(copies))


def start_of_text(tokenizer: PreTrainedTokenizerBase) -> str:
    """The token that opens a text, unless the tokenizer adds it unasked."""
    return "" if _adds_bos(tokenizer) else tokenizer.bos_token or tokenizer.eos_token or ""


def _plain_prompt(profile: ModelProfile | None, cues: Cues) -> str:
    if profile:
        return profile.cue_template.render(cues) if profile.cue_template and any(cues) else ""
    if not any(cues):
        return "My photo diary\n\nWhat a day we had! Here is how it went, picture by picture."
    return f"{_plain_examples()}Photos: {_listed(cues)}\nStory:"


@cache
def _plain_examples() -> str:
    return "".join(f"Photos: {_listed(example)}\nStory: {story}\n\n" for example, story in _examples())


def _chat_prompt(tokenizer: PreTrainedTokenizerBase, cues: Cues, sentences: int, messages: Messages | None) -> str:
    request = _request(cues, sentences)
    chat = [dict(message) for message in messages or []]
    if not chat and any(cues):
        for example, story in _examples():
            chat.append({"role": "user", "content": _request(example, len(example))})
            chat.append({"role": "assistant", "content": story})
    if chat and chat[-1]["role"] == "user":  # Many templates refuse two turns in a row from the user.
        content = chat[-1]["content"]
        chat[-1]["content"] = (
            f"{content}\n\n{request}" if isinstance(content, str) else [*content, {"type": "text", "text": request}]
        )
    else:
        chat.append({"role": "user", "content": request})
    prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    return prompt.removeprefix(tokenizer.bos_token) if _adds_bos(tokenizer) else prompt


def _examples() -> list[tuple[Cues, str]]:
    return [([words.split() for words in cues.split(";")], story) for cues, story in _EXAMPLES.items()]


def _request(cues: Cues, sentences: int) -> str:
    length = f" in {sentences} short sentence{'s' * (sentences > 1)}" if sentences else ""
    if not any(cues):
        return f"Tell the story of a day out{length}."
    return f"My photos show: {_listed(cues)}\nTell their story{length}."


def _listed(cues: Cues) -> str:
    return "; ".join(", ".join(words) for words in cues) + "."


def _adds_bos(tokenizer: PreTrainedTokenizerBase) -> bool:
    return bool(tokenizer("a").input_ids[0] == tokenizer.bos_token_id)
