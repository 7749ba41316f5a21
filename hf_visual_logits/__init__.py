"""Let any Hugging Face causal language model tell a story from photos."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .data.photos import PhotoEmbedding
    from .decoding.planner import VisualPlanner
    from .decoding.settings import Settings
    from .decoding.shaping import Term
    from .decoding.state import StoryState
    from .evaluation.evaluate import evaluate
    from .scoring.loading import load_scorer
    from .scoring.reward import RewardModel
    from .scoring.scorer import Scorer
    from .telling.story import Story
    from .telling.storyteller import Storyteller
    from .training.arel import ARELTrainer, ARELTrainingArguments
    from .training.contrastive import ContrastiveTrainer, ContrastiveTrainingArguments
    from .training.corrections import CorrectionTrainer, CorrectionTrainingArguments
    from .training.losses import contrastive_loss

__version__ = version("hf-visual-logits")
__all__ = [
    "ARELTrainer",
    "ARELTrainingArguments",
    "ContrastiveTrainer",
    "ContrastiveTrainingArguments",
    "CorrectionTrainer",
    "CorrectionTrainingArguments",
    "PhotoEmbedding",
    "RewardModel",
    "Scorer",
    "Settings",
    "Story",
    "StoryState",
    "Storyteller",
    "Term",
    "VisualPlanner",
    "contrastive_loss",
    "evaluate",
    "load_scorer",
]

# Imported on first use, so that `hf-visual-logits --help` does not wait for torch.
_MODULES = {
    "ARELTrainer": ".training.arel",
    "ARELTrainingArguments": ".training.arel",
    "ContrastiveTrainer": ".training.contrastive",
    "ContrastiveTrainingArguments": ".training.contrastive",
    "CorrectionTrainer": ".training.corrections",
    "CorrectionTrainingArguments": ".training.corrections",
    "PhotoEmbedding": ".data.photos",
    "RewardModel": ".scoring.reward",
    "Scorer": ".scoring.scorer",
    "Settings": ".decoding.settings",
    "StoryState": ".decoding.state",
    "Term": ".decoding.shaping",
    "Story": ".telling.story",
    "Storyteller": ".telling.storyteller",
    "VisualPlanner": ".decoding.planner",
    "contrastive_loss": ".training.losses",
    "evaluate": ".evaluation.evaluate",
    "load_scorer": ".scoring.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
