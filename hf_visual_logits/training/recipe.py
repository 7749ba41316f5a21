"""A whole training run: from corpora and a model's name to a folder that `from_pretrained` loads."""

import hashlib
import math
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoConfig, PreTrainedModel, PreTrainedTokenizerBase, set_seed

from ..data.albums import Album, is_albums_file, read_albums, with_whole_photos
from ..data.corpora import corpus_files, read_corpus
from ..data.scene_corpus import SceneCaption, SceneStory, is_scene_corpus, read_scene_corpus
from ..data.sentences import count_words
from ..decoding.language_model import load_language_model
from ..scoring.loading import explaining_failure
from ..scoring.placement import choose_device, has_bfloat16
from ..scoring.reward import SUBFOLDER
from .adapters import save_adapter, with_lora
from .arel import ARELTrainer
from .contrastive import ContrastiveTrainer
from .run_folder import check_folder, claim_folder, last_whole_checkpoint, write_recipe
from .scene_sets import scene_sets
from .story_sets import album_sets, story_sets
from .story_trainer import StoryTrainer
from .time_limit import TimeLimit


@dataclass(frozen=True)
class Recipe:
    """The options of `hf-visual-logits train` that decide what model comes out."""

    model: str
    objective: str
    metric: str
    negatives: bool
    reward_warmup_steps: int
    cues: bool
    scorer: str
    lexicon: str | None
    column: str | None
    words: list[int] | None
    steps: int | None
    minutes: float | None
    epochs: float
    batch_size: int
    accumulate: int
    learning_rate: float
    lora: int | None
    freeze_embeddings: bool
    dropout: bool
    gradient_checkpointing: bool
    validation_size: int
    seed: int
    contrastive_weight: float | None = None
    lora_layers: int | None = None
    adapter: bool = False

    def __post_init__(self) -> None:
        if not self.lora and (self.adapter or self.lora_layers):
            raise ValueError("--adapter and --lora-layers need --lora")


def train(
    corpora: list[str], output: Path, recipe: Recipe, *, save_steps: int, keep_checkpoints: int, overwrite: bool
) -> dict[str, Any] | None:
    """Returns the validation figures before and after, on the main process."""
    stories = _read_stories([file for corpus in corpora for file in corpus_files(corpus)], recipe)
    identity = {"stories": hashlib.sha256(repr(stories).encode()).hexdigest()[:16], **asdict(recipe)}
    check_folder(output, identity, overwrite)
    if overwrite and Path(recipe.model).resolve().is_relative_to(output.resolve()):
        raise ValueError(f"{output} holds the model to start from; write the new one to another folder")

    trainer = _trainer(stories, recipe, _arguments(output, recipe, save_steps, keep_checkpoints))
    trainer.accelerator.wait_for_everyone()
    if trainer.is_world_process_zero():
        claim_folder(output, identity, overwrite)
    trainer.accelerator.wait_for_everyone()

    before = _validate(trainer)
    if checkpoint := last_whole_checkpoint(output):
        print(f"Resuming from {checkpoint}.", file=sys.stderr)
    trainer.train(resume_from_checkpoint=checkpoint)
    seen = round(trainer.state.epoch * len(trainer.train_dataset))
    result = {
        "steps": trainer.state.global_step,
        "stories_seen": seen,
        "before": before,
        "after": _validate(trainer),
    }
    if not trainer.is_world_process_zero():
        return None
    _save(trainer, output, recipe)
    write_recipe(output, identity, result=result, log=trainer.state.log_history)
    return result


def _read_stories(
    corpora: list[str], recipe: Recipe
) -> list[list[str]] | list[Album] | list[SceneStory | SceneCaption]:
    if any(is_scene_corpus(Path(corpus)) for corpus in corpora):
        if recipe.objective != "contrastive":
            raise ValueError("a corpus of scenes is for the objective contrastive")
        return [entry for corpus in corpora for entry in read_scene_corpus(Path(corpus))]
    if any(albums := [is_albums_file(Path(corpus)) for corpus in corpora]):
        if not all(albums) or recipe.objective == "contrastive":
            raise ValueError("an albums file is for the objectives arel, gan, metric and mle, and mixes with no text")
        return [
            with_whole_photos(album) for corpus in corpora for album in read_albums(Path(corpus)) if album.references
        ]
    stories = [story for corpus in corpora for story in read_corpus(corpus, recipe.column)]
    fewest, most = recipe.words or (0, math.inf)
    kept = [story for story in stories if fewest <= count_words(" ".join(story)) <= most]
    if not kept:
        raise ValueError(f"none of the {len(stories)} stories has {fewest} to {most} words")
    return kept


def _arguments(output: Path, recipe: Recipe, save_steps: int, keep_checkpoints: int) -> dict[str, Any]:
    device = choose_device() if torch.accelerator.is_available() else torch.device("cpu")
    return {
        "output_dir": str(output),
        "cues": recipe.cues,
        "max_steps": recipe.steps or -1,
        "num_train_epochs": recipe.epochs,
        "per_device_train_batch_size": recipe.batch_size,
        "per_device_eval_batch_size": recipe.batch_size,
        "gradient_accumulation_steps": recipe.accumulate,
        "learning_rate": recipe.learning_rate,
        "lr_scheduler_type": "constant_with_warmup" if recipe.minutes else "linear",
        "warmup_steps": min(15, (recipe.steps or 150) // 10),
        "train_sampling_strategy": "group_by_length",
        "bf16": has_bfloat16(device),
        "use_cpu": device.type == "cpu",
        "ddp_find_unused_parameters": False,
        "logging_steps": 10 if recipe.objective in ("contrastive", "mle") else 1,
        "save_steps": save_steps,
        "save_total_limit": keep_checkpoints,
        "seed": recipe.seed,
        "report_to": "none",
        "disable_tqdm": False,
    }


def _trainer(stories: list[Any], recipe: Recipe, arguments: dict[str, Any]) -> StoryTrainer:
    set_seed(recipe.seed)
    model, tokenizer = _trainable_model(recipe)
    if recipe.contrastive_weight is not None:
        arguments = {**arguments, "contrastive_weight": recipe.contrastive_weight}
    if isinstance(stories[0], SceneStory | SceneCaption):
        training, validation = scene_sets(
            stories, tokenizer, validation_size=recipe.validation_size, batch_size=recipe.batch_size, seed=recipe.seed
        )
        arguments = {**arguments, "cues": False, "train_sampling_strategy": "sequential"}
    elif isinstance(stories[0], Album):
        training, validation = album_sets(stories, validation_size=recipe.validation_size, seed=recipe.seed)
    else:
        training, validation = story_sets(
            stories, validation_size=recipe.validation_size, vary_length=recipe.cues, seed=recipe.seed
        )
    trainer_class: type[StoryTrainer] = ContrastiveTrainer
    if recipe.objective != "contrastive":
        trainer_class = ARELTrainer
        arguments = {
            **arguments,
            "objective": recipe.objective,
            "metric": recipe.metric,
            "negatives": recipe.negatives,
        }
        arguments["reward_warmup_steps"] = recipe.reward_warmup_steps
    args = trainer_class.arguments_class(**arguments)
    return trainer_class(
        model,
        args,
        train_dataset=training,
        eval_dataset=validation,
        processing_class=tokenizer,
        callbacks=[TimeLimit(60 * recipe.minutes)] if recipe.minutes else None,
        scorer=recipe.scorer,
        lexicon=recipe.lexicon or True,
    )


def _trainable_model(recipe: Recipe) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    with explaining_failure("model", recipe.model):
        config = AutoConfig.from_pretrained(recipe.model)
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # The same function, in one kernel instead of eight.
    model, tokenizer = load_language_model(recipe.model, config=config, dtype=torch.float32)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout) and not recipe.dropout:
            module.p = 0.0
    if recipe.gradient_checkpointing:
        model.gradient_checkpointing_enable()
    if recipe.freeze_embeddings:
        model.get_input_embeddings().requires_grad_(False)
    if recipe.lora:
        model = with_lora(model, recipe.lora, recipe.lora_layers)
    return model, tokenizer


def _validate(trainer: StoryTrainer) -> dict[str, float]:
    trainer.data_collator.epoch = 0  # The same cues before and after.
    metrics = trainer.evaluate()
    return {
        "perplexity": math.exp(metrics["eval_likelihood_loss"]),
        "self_similarity": metrics["eval_self_similarity"],
    }


def _save(trainer: StoryTrainer, output: Path, recipe: Recipe) -> None:
    if recipe.adapter:
        save_adapter(trainer.model, output, recipe.model)
    else:
        model = trainer.model.merge_and_unload() if isinstance(trainer.model, PeftModel) else trainer.model
        model.save_pretrained(output)
        trainer.processing_class.save_pretrained(output)
    trainer.card.save(output)
    if reward := getattr(trainer, "reward_model", None):
        reward.save_pretrained(output / SUBFOLDER)
