"""The reward's side of the game: its objective, its optimiser and their checkpoint."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from safetensors.torch import load_file, load_model, save_file
from torch import Tensor
from torch.nn.functional import softplus

from ..scoring.reward import SUBFOLDER, RewardModel
from .examples import Example

_OPTIMIZER_FILE = "optimizer.safetensors"
_SHARPNESS = 5.0  # Rewards lie within ±1, which is too narrow for a logistic loss.
Story = Sequence[str]


def arel_loss(human: Tensor, sampled: Tensor) -> Tensor:
    """The slides' objective for θ. Z cancels, and leaves the two expected rewards."""
    return sampled.mean() - human.mean()


def gan_loss(human: Tensor, sampled: Tensor) -> Tensor:
    """A discriminator's cross-entropy, with (1 + R) / 2 as the chance that a story is human."""
    return -(human_chance(human).log().mean() + (1 - human_chance(sampled)).log().mean())


def human_chance(rewards: Tensor) -> Tensor:
    return ((1 + rewards) / 2).clamp(1e-4, 1 - 1e-4)


class RewardLearner:
    def __init__(
        self,
        model: RewardModel,
        accelerator: Accelerator,
        *,
        objective: str,
        learning_rate: float,
        negatives: bool,
    ) -> None:
        self.model = model.to(accelerator.device)
        self.optimizer = torch.optim.Adam(model.parameters(), learning_rate)
        self._accelerator, self._negatives = accelerator, negatives
        self._loss = gan_loss if objective == "gan" else arel_loss
        with torch.no_grad():  # Every process starts from the same weights.
            for weight in model.parameters():
                weight.copy_(accelerator.reduce(weight, "mean"))

    def learn(
        self, examples: Sequence[Example], samples: Sequence[Sequence[str]], randoms: Sequence[Random]
    ) -> tuple[Tensor, Tensor]:
        """One update. Returns the rewards before it: of the human stories, and of the samples, adjacent by example."""
        subjects = [example.subjects for example in examples]
        human = self.model([example.sentences for example in examples], subjects)
        losses, sampled = [], human[:0]
        if samples:
            sampled = self.model(samples, [about for about in subjects for _ in range(len(samples) // len(examples))])
            losses.append(self._loss(human, sampled))
        if self._negatives:
            losses += [softplus(_SHARPNESS * (bad - human)).mean() for bad in self._corrupted(examples, randoms)]
        torch.stack(losses).sum().backward()
        for weight in self.model.parameters():
            weight.grad = self._accelerator.reduce(weight.grad, "mean")
        self.optimizer.step()
        self.optimizer.zero_grad()
        return human.detach(), sampled.detach()

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder / SUBFOLDER)
        state = self.optimizer.state_dict()["state"]
        moments = {f"{index}.{name}": value for index, parts in state.items() for name, value in parts.items()}
        save_file(moments, folder / SUBFOLDER / _OPTIMIZER_FILE)

    def load(self, folder: Path) -> None:
        load_model(self.model, folder / SUBFOLDER / "model.safetensors")
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in load_file(folder / SUBFOLDER / _OPTIMIZER_FILE).items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = value
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})

    def _corrupted(self, examples: Sequence[Example], randoms: Sequence[Random]) -> list[Tensor]:
        """The rewards of each story corrupted, and of each story with its neighbour's subjects."""
        subjects = [example.subjects for example in examples]
        stories = [example.sentences for example in examples]
        corrupted = [random.choice(CORRUPTIONS)(story, random) for story, random in zip(stories, randoms, strict=True)]
        rewards = [self.model(corrupted, subjects)]
        firsts = gather_object([subjects[0].cpu()])  # The last story's neighbour is the next process's first.
        if len(examples) * len(firsts) > 1:
            following = firsts[(self._accelerator.process_index + 1) % len(firsts)].to(subjects[0].device)
            rewards.append(self.model(stories, [*subjects[1:], following]))
        return rewards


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
