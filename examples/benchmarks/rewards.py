"""AREL against its baselines from one starting model, and what its reward can tell apart."""

import json
from pathlib import Path
from random import Random

import torch
from matplotlib.figure import Figure
from tables import print_results, print_setup, print_table
from workspace import System, Workspace, arguments

from hf_visual_logits import RewardModel, Scorer
from hf_visual_logits.formats.corpora import read_corpus
from hf_visual_logits.scoring.lexicon import load_lexicon
from hf_visual_logits.text.sentences import split_sentences
from hf_visual_logits.training.examples import Examples

OBJECTIVES = {"mle": "likelihood", "arel": "AREL", "gan": "GAN", "metric": "CIDEr as the reward"}
KEYS = ("cider", "match", "perplexity", "repeat", "reward", "bleu4", "words")

# From the slides of Wang et al. (2018): what a policy trained on METEOR wrote.
WORD_SALAD = (
    "We had a great time to have a lot of the. They were to be a of the. They were to be in the. "
    "The and it were to be the. The, and it were to be the."
)


@torch.no_grad()
def check_reward(reward: RewardModel, scorer: Scorer, stories: list[list[str]]) -> None:
    random, example = Random(0), Examples(scorer, load_lexicon(scorer))
    about = [example({"sentences": story}, random).subjects for story in stories]
    human = reward(stories, about)

    def shuffled(story: list[str]) -> list[str]:
        return [" ".join([*random.sample(words[:-1], len(words) - 1), words[-1]]) for words in map(str.split, story)]

    others = {
        "its words shuffled within each sentence": reward(list(map(shuffled, stories)), about),
        "one of its sentences five times": reward([[random.choice(story)] * 5 for story in stories], about),
        "itself with another story's cues": reward(stories, about[1:] + about[:1]),
        "the word salad": (salad := reward([split_sentences(WORD_SALAD)] * len(stories), about)),
    }
    print_table(
        [f"of {len(stories)} human stories, the share ranked above", ""],
        ([name, f"{(human > other).float().mean():.1%}"] for name, other in others.items()),
    )
    print(f"\nMedian reward: human {human.median():.2f}; word salad {salad.median():.2f}, at most {salad.max():.2f}")


def plot_rewards(models: dict[str, str], path: Path) -> None:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for axes, objective in zip(figure.subplots(1, 3), ("arel", "gan", "metric"), strict=True):
        log = json.loads((Path(models[objective]) / "training_run.json").read_text("utf-8"))["log"]
        for whose in ("sampled", "human"):
            if points := [(row["step"], row[f"{whose}_reward"]) for row in log if f"{whose}_reward" in row]:
                axes.plot(*zip(*points, strict=True), label=f"{whose} stories")
        axes.set(xlabel="step", ylabel="reward", title=OBJECTIVES[objective])
        axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--corpus", required=True, help="stories to train on")
    parser.add_argument("--validation", required=True, help="other stories, to check the reward on")
    parser.add_argument("--steps", type=int, default=40, help="for each objective (default: %(default)s)")
    parser.add_argument("--warmup-steps", type=int, default=600, help="of a learned reward (default: %(default)s)")
    args = parser.parse_args()
    workspace = Workspace(args)
    print_setup()

    options = ["--model", args.model, "--steps", args.steps, "--reward-warmup-steps", args.warmup_steps]
    options += [
        "--batch-size",
        2,
        "--learning-rate",
        2e-5,
        "--validation-size",
        16,
        "--freeze-embeddings",
        "--no-dropout",
    ]
    models = {name: workspace.train(name, args.corpus, "--objective", name, *options) for name in OBJECTIVES}
    plot_rewards(models, workspace.folder / "rewards.svg")

    reward, trained_on = RewardModel.load(models["arel"]), set(map(tuple, read_corpus(args.corpus)))
    unseen = [story for story in read_corpus(args.validation) if tuple(story) not in trained_on]
    check_reward(reward, workspace.scorer, Random(0).sample(unseen, min(len(unseen), 500)))

    files = {"the starting model": workspace.tell("fast", System(args.model, "fast"))}
    files |= {title: workspace.tell(name, System(models[name], "fast")) for name, title in OBJECTIVES.items()}
    results = workspace.score(files, "bleu,cider,match,perplexity,repeat,words", reward=reward)
    print_results(results, KEYS, KEYS[:5])


if __name__ == "__main__":
    main()
