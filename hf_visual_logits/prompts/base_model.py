"""A model that only continues text. It heeds its worked example more than its scenes, so the planner must steer it."""

from collections.abc import Sequence
from dataclasses import replace

from ..models.tokens import start_of_text
from .format import Prompt, PromptFormat
from .wording import EXAMPLES, photos_show


class BaseModelFormat(PromptFormat):
    follows_instructions = False
    takes_names = False

    def suits(self, end_ids: Sequence[int]) -> bool:
        return True

    def ask(self, prompt: Prompt) -> Prompt:
        text = "My photo diary\n\nWhat a day we had! Here is how it went, picture by picture."
        if any(prompt.scenes):
            shown = (
                f"{photos_show(e.scenes, e.occasion)}\nStory: {e.story}\n\n" for e in EXAMPLES if not e.instruction
            )
            text = f"{''.join(shown)}{photos_show(prompt.scenes, prompt.occasion)}\nStory:"
        opening = prompt.brief.opening and f" {prompt.brief.opening}"
        return replace(prompt, text=start_of_text(self.tokenizer) + text + opening)
