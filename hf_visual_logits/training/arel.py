"""Adversarial reward learning (Wang et al., 2018) and its baselines, for any causal language model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from torch import Tensor, nn
from tqdm.auto import trange
from transformers.trainer_utils import get_last_checkpoint

from ..evaluation.metric_names import OVERLAP
from ..models.defaults import DEFAULT_SCORER
from ..scoring.lexicon import load_lexicon
from ..scoring.reward import RewardModel
from ..scoring.scorer import Scorer, as_scorer
from ..scoring.word_list import WordSource, word_list
from ..text.sentences import split_sentences
from .collator import IGNORED, Row, StoryCollator, story_sentences
from .contrastive import ContrastiveTrainer, ContrastiveTrainingArguments
from .cue_noise import CueNoise
from .examples import Example, Examples
from .policy_gradient import advantages, policy_loss, sample_stories
from .reward_learning import RewardLearner, human_chance

OBJECTIVES = ("arel", "gan", "metric", "mle")

_WARMUP_BATCH = 16
_CIDER_CORPUS = 300


@dataclass
class ARELTrainingArguments(ContrastiveTrainingArguments):
    """`ContrastiveTrainingArguments`, with the reward's and the policy gradient's settings."""

    objective: str = field(default="arel", metadata={"help": "arel, gan, metric, or mle for no reward."})
    metric: str = field(default="cider", metadata={"help": "bleu, meteor, rouge_l or cider."})
    policy_weight: float = field(
        default=0.5, metadata={"help": "The policy gradient's share; likelihood has the rest."}
    )
    entropy_weight: float = field(default=0.01, metadata={"help": "λ, on the policy's entropy per token."})
    num_samples: int = field(default=2, metadata={"help": "Stories per prompt. The others are each one's baseline."})
    max_new_tokens: int = field(default=96, metadata={"help": "The longest sampled story."})
    reward_learning_rate: float = field(default=1e-3, metadata={"help": "For the reward's Adam."})
    negatives: bool = field(default=True, metadata={"help": "Also rank corrupted and mismatched stories low."})
    reward_warmup_steps: int = field(default=600, metadata={"help": "Updates on those negatives before sampling."})
    contrastive_weight: float = 0.0
    # A step has two forward passes, and DDP would overwrite the first one's buffers before the backward pass.
    ddp_broadcast_buffers: bool | None = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks = {
            "objective": (self.objective in OBJECTIVES, f"one of {', '.join(OBJECTIVES)}"),
            "metric": (self.metric in OVERLAP, f"one of {', '.join(OVERLAP)}"),
            "policy_weight": (0 <= self.policy_weight <= 1, "between 0 and 1"),
            "entropy_weight": (self.entropy_weight >= 0, "0 or more"),
            "num_samples": (self.num_samples >= 2, "at least 2"),
            "max_new_tokens": (self.max_new_tokens >= 1, "at least 1"),
            "reward_learning_rate": (self.reward_learning_rate >= 0, "0 or more"),
            "reward_warmup_steps": (self.reward_warmup_steps >= 0, "0 or more"),
        }
        for name, (holds, wanted) in checks.items():
            if not holds:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}")


@dataclass
class _RowsToo(StoryCollator):
    def __call__(self, rows: Sequence[Row]) -> dict[str, Any]:
        return {**super().__call__(rows), "rows": list(rows)}


class ARELTrainer(ContrastiveTrainer):
    """For each batch: sample stories, update the reward on them, and follow the policy gradient.

    Rows need `text`, `story` or `sentences`. Rows that also have `images`, as paths, are scored against those
    photos, and may list `references` for a metric. Without `reward_model`, a new one is made for the corpus.
    `scorer` defaults to that of `reward_model`, or of the checkpoint that is resumed.
    """

    arguments_class = ARELTrainingArguments
    collator_class = _RowsToo

    def __init__(
        self,
        *args: Any,
        reward_model: RewardModel | None = None,
        scorer: str | Scorer | None = None,
        lexicon: WordSource = True,
        **options: Any,
    ) -> None:
        self._given_scorer, self._given_reward, self._lexicon = scorer, reward_model, lexicon
        scorer = scorer or (reward_model.scorer if reward_model else DEFAULT_SCORER)
        super().__init__(*args, scorer=scorer, lexicon=lexicon, **options)
        if not isinstance(self.data_collator, _RowsToo) or self.train_dataset is None:
            raise ValueError("ARELTrainer needs train_dataset, the tokenizer as processing_class, and no data_collator")
        self.reward_model = reward_model
        self._learner: RewardLearner | None = None
        if self.args.objective == "mle":
            return
        if self.learns_scenes:
            raise ValueError("rewards are learned on stories without scenes; use ContrastiveTrainer for these rows")
        loaded = as_scorer(scorer)
        words = load_lexicon(loaded, lexicon)
        self._example = Examples(loaded, words)
        stories = (" ".join(story_sentences(row)) for row in self.train_dataset)
        if self.args.objective == "metric":
            from .metric_reward import MetricReward  # It needs the `eval` extra.

            self._metric = MetricReward(self.args.metric, list(islice(stories, _CIDER_CORPUS)))
            return
        subjects = "photos" if self.train_dataset[0].get("images") else "cues"
        own_words = None if lexicon is True else dict(word_list(lexicon))
        self._learn(
            reward_model
            or RewardModel.for_stories(stories, words, subjects=subjects, scorer=loaded.name, lexicon=own_words)
        )

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        checkpoint = (
            get_last_checkpoint(self.args.output_dir) if resume_from_checkpoint is True else resume_from_checkpoint
        )
        if self._learner and isinstance(checkpoint, str | Path):
            self._resume_reward(Path(checkpoint))
        elif self._learner and self.args.negatives:
            self._warm_up(self._learner)
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        super().save_model(output_dir, *args, **kwargs)
        if self._learner and self.args.should_save:
            self._learner.save(Path(output_dir or self.args.output_dir))

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Tensor | tuple[Tensor, Any]:
        rows, inputs = inputs["rows"], {name: value for name, value in inputs.items() if name != "rows"}
        likelihood = super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        if not model.training or self.args.objective == "mle":
            return likelihood
        assert isinstance(likelihood, Tensor)
        policy = self.share_of_step(len(rows), num_items_in_batch) * self._policy_loss(model, rows)
        return (1 - self.args.policy_weight) * likelihood + self.args.policy_weight * policy

    def _learn(self, reward: RewardModel) -> RewardLearner:
        self.reward_model = reward
        self._learner = RewardLearner(
            reward,
            self.accelerator,
            objective=self.args.objective,
            learning_rate=self.args.reward_learning_rate,
            negatives=self.args.negatives,
        )
        return self._learner

    def _resume_reward(self, checkpoint: Path) -> None:
        """The saved reward keeps its own scorer and words, whatever the defaults have become."""
        reward = self._given_reward or RewardModel.load(checkpoint)
        if self._given_scorer is None and self.reward_model and reward.scorer != self.reward_model.scorer:
            scorer = as_scorer(reward.scorer)
            words = load_lexicon(scorer, self._lexicon)
            self._example = Examples(scorer, words)
            self.data_collator.noise = CueNoise(words) if self.args.cues else None
        self._learn(reward).load(checkpoint)

    def _policy_loss(self, model: nn.Module, rows: list[Row]) -> Tensor:
        """Each row has its own generator and all means span the processes, so their number changes nothing."""
        args, collator, tokenizer = self.args, self.data_collator, self.processing_class
        first = args.process_index * len(rows)  # Accelerate gives every process a batch of the same size.
        randoms = [
            Random(f"{args.seed} {self.state.global_step} {place} {story_sentences(row)}")
            for place, row in enumerate(rows, first)
        ]
        examples = list(map(self._example, rows, randoms))
        prompts = [collator.prompt(example.cues) for example in examples for _ in range(args.num_samples)]
        of_samples = [Random(random.random()) for random in randoms for _ in range(args.num_samples)]
        samples = sample_stories(self.model, tokenizer, prompts, of_samples, args.max_new_tokens)
        rewards = self._rewards(examples, tokenizer.batch_decode(samples, skip_special_tokens=True), randoms)

        starts = [tokenizer(prompt).input_ids for prompt in prompts]
        pairs = [
            ([*start, *story], [IGNORED] * len(start) + story) for start, story in zip(starts, samples, strict=True)
        ]
        batch = {name: tensor.to(args.device) for name, tensor in collator.pad(pairs).items()}
        logits = model(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"], use_cache=False).logits
        everyones = self.accelerator.gather(rewards.to(args.device).view(len(rows), -1))
        advantage = advantages(everyones).view(args.world_size, -1)[args.process_index]
        loss, entropy = policy_loss(logits, batch["labels"], advantage, args.entropy_weight)
        tokens = (batch["labels"][:, 1:] != IGNORED).sum().float()
        self.note("entropy", entropy, float(tokens))
        return loss * tokens / self.accelerator.reduce(tokens, "mean")

    def _rewards(self, examples: list[Example], stories: list[str], randoms: list[Random]) -> Tensor:
        """The sampled stories' rewards. A learned reward takes its own step here."""
        if self._learner:
            human, sampled = self._learner.learn(examples, list(map(split_sentences, stories)), randoms)
            self.note("human_reward", human)
        else:
            sampled = self._metric(stories, [e.references for e in examples for _ in range(self.args.num_samples)])
        self.note("sampled_reward", sampled.to(self.args.device))
        return -(1 - human_chance(sampled)).log() if self.args.objective == "gan" else sampled

    def _warm_up(self, learner: RewardLearner) -> None:
        """Negatives cost far less than samples, so the reward has learnt to read before it guides the policy."""
        random, rows = Random(f"{self.args.seed} 0"), self.train_dataset
        quiet = self.args.disable_tqdm or not self.is_world_process_zero()
        for _ in trange(self.args.reward_warmup_steps, desc="Warming up the reward", disable=quiet):
            batch = random.sample(range(len(rows)), min(_WARMUP_BATCH, len(rows)))
            learner.learn([self._example(rows[index], random) for index in batch], [], [random] * len(batch))
