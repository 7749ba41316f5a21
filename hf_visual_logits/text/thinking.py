"""Models that think aloud: switching that off, and telling their answer from it."""

# What opens and what closes the reasoning, in DeepSeek's and Qwen's way, Mistral's and gpt-oss's.
_MARKS = {"<think>": "</think>", "[THINK]": "[/THINK]", "<|channel|>": "<|channel|>final<|message|>"}

# These are special tokens in many vocabularies, but must stay in the text.
THINKING_TOKENS = ("<think>", "</think>", "[THINK]", "[/THINK]", "<|channel|>", "<|message|>")


def answer_in(text: str, prompt: str) -> str | None:
    """What the model wrote after its reasoning, or None while that goes on."""
    for start, end in _MARKS.items():
        if end in text:
            return text.partition(end)[2]
        if start in text or prompt.rstrip().endswith(start):
            return None
    return text


def may_open_thinking(text: str) -> bool:
    """Whether the text is the start of a mark, in a vocabulary that spells it with several tokens."""
    return any(start.startswith(text.strip()) for start in _MARKS)


def without_thinking(prompt: str, template: str) -> str:
    """A chat prompt after which the answer comes at once, even if its template ignores `enable_thinking`."""
    if (final_channel := _MARKS["<|channel|>"]) in template:
        return prompt.removesuffix(final_channel).removesuffix("<|channel|>") + final_channel
    return next((f"{prompt}{end}\n\n" for start, end in _MARKS.items() if prompt.rstrip().endswith(start)), prompt)
