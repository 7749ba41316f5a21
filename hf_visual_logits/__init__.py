"""Let any Hugging Face causal language model tell a story from photos."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .decoding.planner import VisualPlanner as VisualPlanner
    from .decoding.settings import Settings as Settings
    from .decoding.state import StoryState as StoryState
    from .decoding.term import Term as Term
    from .evaluation.evaluate import evaluate as evaluate
    from .formats.story import Story as Story
    from .photos.images import PhotoEmbedding as PhotoEmbedding
    from .scoring.album import Album as Album
    from .scoring.album import read_photos as read_photos
    from .scoring.reward import RewardModel as RewardModel
    from .scoring.scorer import Scorer as Scorer
    from .scoring.scorer import load_scorer as load_scorer
    from .telling.job import Job as Job
    from .telling.storyteller import Storyteller as Storyteller
    from .training.arel import ARELTrainer as ARELTrainer
    from .training.arel import ARELTrainingArguments as ARELTrainingArguments
    from .training.contrastive import ContrastiveTrainer as ContrastiveTrainer
    from .training.contrastive import ContrastiveTrainingArguments as ContrastiveTrainingArguments
    from .training.corrections import CorrectionTrainer as CorrectionTrainer
    from .training.corrections import CorrectionTrainingArguments as CorrectionTrainingArguments
    from .training.losses import contrastive_loss as contrastive_loss

# Imported on first use, so that `hf-visual-logits --help` does not wait for torch.
_MODULES = {
    "ARELTrainer": ".training.arel",
    "ARELTrainingArguments": ".training.arel",
    "Album": ".scoring.album",
    "ContrastiveTrainer": ".training.contrastive",
    "ContrastiveTrainingArguments": ".training.contrastive",
    "CorrectionTrainer": ".training.corrections",
    "CorrectionTrainingArguments": ".training.corrections",
    "Job": ".telling.job",
    "PhotoEmbedding": ".photos.images",
    "RewardModel": ".scoring.reward",
    "Scorer": ".scoring.scorer",
    "Settings": ".decoding.settings",
    "Story": ".formats.story",
    "StoryState": ".decoding.state",
    "Storyteller": ".telling.storyteller",
    "Term": ".decoding.term",
    "VisualPlanner": ".decoding.planner",
    "contrastive_loss": ".training.losses",
    "evaluate": ".evaluation.evaluate",
    "load_scorer": ".scoring.scorer",
    "read_photos": ".scoring.album",
}
__all__ = list(_MODULES)
__version__ = version("hf-visual-logits")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
