"""An instruction-tuned model, which is asked in a chat after some worked examples."""

import re
from collections.abc import Sequence
from dataclasses import replace

from transformers import PreTrainedTokenizerBase

from ..models.tokens import adds_bos, is_mistrals, token_table
from ..scoring.album import Album
from ..text.languages import is_foreign
from ..text.thinking import without_thinking
from .chats import Messages, image_parts, in_words, said, task_in
from .format import Brief, Prompt, PromptFormat
from .wording import EXAMPLES, photos_show

_CHATML_TURN_END = "<|im_end|>"


class ChatModel(PromptFormat):
    takes_language = True

    def suits(self, end_ids: Sequence[int]) -> bool:
        tokenizer = self.tokenizer
        if is_mistrals(tokenizer):  # It has no template, and only its name gives a base model's away.
            return not re.search(r"-Base\b", tokenizer.name_or_path)
        if _CHATML_TURN_END not in str(template := getattr(tokenizer, "chat_template", None)):
            return bool(template)
        # Qwen's base models have a chat template too, but do not stop where it ends a turn.
        return tokenizer.convert_tokens_to_ids(_CHATML_TURN_END) in (*end_ids, tokenizer.eos_token_id)

    def ask(self, prompt: Prompt) -> Prompt:
        prompt = replace(prompt, verdicts=task_in(prompt.brief.messages, prompt.album))
        prompt = _with_facts(prompt) if prompt.brief.describes else prompt
        text, tokens = _rendered(self.tokenizer, _chat(prompt), prompt.brief.opening)
        return replace(prompt, text=text, tokens=tokens)

    def caption(self, photo: Album) -> Prompt | None:
        if not is_foreign(self.language):
            return super().caption(photo)
        scene = str(photo.scenes[0]) or "something"
        task = f"A photo shows: {scene}\nSay just that in one short sentence, in {self.language}."
        return replace(self._asking(task), given=task, holds="scenes", album=photo, brief=Brief(language=self.language))

    def title(self, sentences: Sequence[str], brief: Brief) -> Prompt | None:
        """Only where the album's occasion, which is in English, cannot be the title."""
        task = f"{sentences[0]}\nGive this story a title of two to five words in {brief.language}, and nothing else."
        return self._asking(task) if is_foreign(brief.language) else None

    def _asking(self, task: str) -> Prompt:
        text, tokens = _rendered(self.tokenizer, [{"role": "user", "content": task}], "")
        return Prompt(text, tokens=tokens)


def _with_facts(prompt: Prompt) -> Prompt:
    """The scenes say what the questions have brought out, so that the rest of an answer agrees with its verdict."""
    scenes = list(prompt.scenes)
    for verdict in prompt.verdicts or ():
        if verdict.fact not in scenes[verdict.photo]:
            scenes[verdict.photo] = ", ".join(filter(None, (scenes[verdict.photo], verdict.fact)))
    return replace(prompt, scenes=tuple(scenes))


def _chat(prompt: Prompt) -> Messages:
    brief, scenes, occasion = prompt.brief, prompt.with_news(prompt.scenes), prompt.occasion
    has_images = bool(image_parts(brief.messages))
    chat = in_words(brief.messages, scenes)
    if chat and chat[-1]["role"] == "user":
        if said(brief.messages[-1:]).strip():  # The task is the user's own, and need not be a story.
            shown = photos_show(scenes, occasion) if any(scenes) and not has_images else None
            chat[-1]["content"] = "\n\n".join(filter(None, (chat[-1]["content"], brief.instruction, shown)))
            return chat
        chat.pop()
    for example in EXAMPLES if any(scenes) else ():
        request = _request(example.scenes, example.occasion, len(example.scenes), example.instruction)
        chat += [{"role": "user", "content": request}, {"role": "assistant", "content": example.story}]
    leads_to = brief.following and f"Stop just before this sentence: {brief.following[1]}"
    instruction = " ".join(filter(None, (brief.instruction, leads_to)))
    sentences = len(scenes) * (brief.sentences_per_image or 0)
    language = f" Write only in {brief.language}." * is_foreign(brief.language)  # last, as the examples are English
    return [*chat, {"role": "user", "content": _request(scenes, occasion, sentences, instruction) + language}]


def _request(scenes: Sequence[str], occasion: str | None, sentences: int, instruction: str | None) -> str:
    length = f" in {sentences} short sentence{'s' * (sentences > 1)}" if sentences else ""
    task = f"Tell the story of a day out{length}."
    if any(scenes):
        task = f"{photos_show(scenes, occasion)}\nTell their story{length}, in order."
    return f"{instruction}\n{task}" if instruction else task


def _rendered(tokenizer: PreTrainedTokenizerBase, chat: Messages, opening: str) -> tuple[str, tuple[int, ...]]:
    """The text up to the answer's opening and, if the tokenizer could not read that text back, its tokens.

    Both leave out a first token that the tokenizer adds by itself.
    """
    if is_mistrals(tokenizer):  # It takes "[INST]" in a text for six characters.
        _, *tokens = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
        tokens += tokenizer.encode(opening, add_special_tokens=False)
        return token_table(tokenizer).text(tokenizer, tokens), tuple(tokens)
    text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    text = text.removeprefix(tokenizer.bos_token) if adds_bos(tokenizer) else text
    return without_thinking(text, str(tokenizer.chat_template)) + opening, ()
