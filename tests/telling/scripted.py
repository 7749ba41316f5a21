"""A tiny model that says what a test tells it to, unless the planner forbids it."""

import torch

from hf_visual_logits import Storyteller
from hf_visual_logits.formats.profile import ModelProfile
from tests import tiny

WRITER = ModelProfile(scenes=True)


def scripted(tokenizer, *answers, profile=None, model=None, **options):
    """A storyteller that gives each prompt the next answer, and then none. `teller.prompts` keeps the prompts."""
    model = model or tiny.language_model(tokenizer, n_positions=2048)
    model.storyteller_profile = profile
    options = {"scorer": tiny.ColourScorer(), "preset": "fast", "lexicon": tiny.WORDS, **options}
    teller, generate, left = Storyteller(model, tokenizer, **options), model.generate, iter(answers)
    teller.prompts = []

    def generate_as_told(input_ids, attention_mask, logits_processor=None, **options):
        if logits_processor is None:  # The start that the prompts share is being read.
            return generate(input_ids, attention_mask=attention_mask, **options)
        teller.prompts += [tokenizer.decode(ids[mask > 0]) for ids, mask in zip(input_ids, attention_mask, strict=True)]
        scripts = [tokenizer.encode(next(left, ""), add_special_tokens=False) for _ in input_ids]

        def dictate(so_far, scores):
            at = so_far.shape[1] - input_ids.shape[1]
            tokens = [script[at : at + 1] or [model.generation_config.eos_token_id] for script in scripts]
            return torch.full_like(scores, -500).scatter(1, torch.tensor(tokens), 0)

        processors = [dictate, *logits_processor]
        return generate(input_ids, attention_mask=attention_mask, logits_processor=processors, **options)

    model.generate = generate_as_told
    return teller


def colour_names(images):
    """A captioner for `tiny.photo`."""
    names = {rgb: name for name, rgb in tiny.COLOURS.items()}
    return [f"Some {names[image.getpixel((0, 0))]}." for image in images]


def texts(story):
    return [sentence.text for sentence in story.sentences]


class Streamer:
    def __init__(self, tokenizer):
        self._tokenizer, self._puts, self.ends = tokenizer, [], 0

    def put(self, value):
        assert not self.ends
        self._puts.append(value.flatten().tolist())

    def end(self):
        self.ends += 1

    @property
    def text(self):
        """What came after the prompt."""
        return self._tokenizer.decode([token for put in self._puts[1:] for token in put]).strip()
