"""Calling `generate()` as a user does."""

from hf_visual_logits.models.tokens import left_padded
from hf_visual_logits.text.sentences import find_sentences


def generate(model, tokenizer, planner, prompts=("We saw",), before=(), **options):
    """Each row's new tokens, up to and with its first end token."""
    inputs = left_padded(tokenizer, prompts, tokenizer.eos_token_id)
    options = {"max_new_tokens": 150, "pad_token_id": tokenizer.eos_token_id, **options}
    output = model.generate(**inputs, logits_processor=[*before, planner], **options)
    rows = output[:, inputs["input_ids"].shape[1] :].tolist()
    return [row[: row.index(tokenizer.eos_token_id) + 1] if tokenizer.eos_token_id in row else row for row in rows]


def sentences_in(tokenizer, row):
    """The number of sentences in a story that came to its end."""
    assert row[-1] == tokenizer.eos_token_id, tokenizer.decode(row)
    return len(find_sentences(tokenizer.decode(row, skip_special_tokens=True) + " The").spans)
