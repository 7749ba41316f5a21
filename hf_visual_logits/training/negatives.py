"""Corrupted copies of a human story, which teach the reward what a good policy's samples seldom show."""

from collections.abc import Callable, Sequence
from random import Random

Story = Sequence[str]


def shuffled_words(story: Story, random: Random) -> list[str]:
    """Each sentence keeps its words and its last mark, so that only their order gives it away."""
    sentences = [sentence.split() for sentence in story]
    return [" ".join([*random.sample(words[:-1], len(words[:-1])), *words[-1:]]) for words in sentences]


def repeated_sentence(story: Story, random: Random) -> list[str]:
    """One sentence in place of some, or all, of the others."""
    source, share = random.choice(story), random.choice([0.5, 1.0])
    repeated = [source if random.random() < share else sentence for sentence in story]
    return repeated if repeated != list(story) else [*story, source]


def dropped_words(story: Story, random: Random) -> list[str]:
    """Without the longer words, as a policy that is trained on a metric comes to write."""
    sentences = [sentence.split() for sentence in story]
    kept = [[word for word in words[:-1] if len(word) < 5 or random.random() < 0.2] + words[-1:] for words in sentences]
    return [" ".join(words) for words in kept]


CORRUPTIONS: tuple[Callable[[Story, Random], list[str]], ...] = (shuffled_words, repeated_sentence, dropped_words)
