"""Answering a question from the photos. A small model ignores a verdict that is only in its prompt."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import torch
from pydantic import Field
from transformers import PreTrainedTokenizerBase

from ...models.tokens import spell, token_table
from ...scoring.verdicts import Verdict
from ..state import StoryState
from ..step_settings import Weight
from ..term import Bonus, BuiltInTerm, Idle, shared_out

_SHORTEST_START = 3  # letters. Fewer begin too many other words.
_EVASIONS = ("I", "It", "As", "Sorry", "Unfortunately")  # how a model begins to say that it cannot tell
_END_OF_ANSWER = re.compile(r"[.!;\n]|,\s*\"")


class Answers(BuiltInTerm):
    """Until the model has answered, the photos share out what it gives to the words that could be the answer."""

    stage = "photo_words"
    answer_weight: Weight = Field(default=0.0, description="The weight of the photos in the answer to a question.")

    def __call__(self, state: StoryState) -> Iterator[Bonus]:
        if verdict := _open(state.prompt.verdicts or (), state.text):
            ranked = sorted(verdict.evidence.items(), key=lambda each: each[1])
            evidence = {token: value for word, value in ranked for token in _first_tokens(state.tokenizer, word)}
            if evidence:
                if not state.text.strip():  # An evasion's share goes to the answers, if one of them can come yet.
                    yield (evasions := state.table.spelled(_EVASIONS)), -self.answer_weight
                    evidence = dict.fromkeys(evasions, -torch.inf) | evidence
                values = torch.tensor(list(evidence.values()))
                yield shared_out(state, torch.tensor(list(evidence)), self.answer_weight * values)

    def idle(self, state: StoryState) -> Iterator[Idle]:
        if not state.prompt.verdicts:
            yield self.settings, "the prompt has no question that the photos can answer"


def _open(verdicts: Sequence[Verdict], text: str) -> Verdict | None:
    """The questions are answered in turn, each in a sentence, a line or a field of its own."""
    at = 0
    for verdict in verdicts:
        if not (answer := re.compile(rf"(?i)\b(?:{'|'.join(map(re.escape, verdict.evidence))})\b").search(text, at)):
            return verdict
        if not (end := _END_OF_ANSWER.search(text, answer.end())):
            break
        at = end.end()
    return None


@lru_cache(1024)
def _first_tokens(tokenizer: PreTrainedTokenizerBase, word: str) -> list[int]:
    table, forms = token_table(tokenizer), {word, word.capitalize(), word.upper()}
    firsts = (token for form in forms for token in spell(tokenizer, f" {form}")[:1])
    starts = [token for token in firsts if len(table.pieces[token].strip()) >= min(len(word), _SHORTEST_START)]
    return [*starts, *table.spelled(forms)]
