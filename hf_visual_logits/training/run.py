"""A whole training run: from corpora and a model's name to a folder that `from_pretrained` loads."""

import hashlib
import math
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate.utils import broadcast_object_list
from transformers import set_seed

from ..models.defaults import DEFAULT_SCORER
from ..models.placement import has_bfloat16
from ..models.processes import processes
from .arel import ARELTrainer
from .contrastive import ContrastiveTrainer
from .corrections import CorrectionTrainer
from .data_sets import Material, data_sets, has_corrections, is_scenes, read_material
from .recipe import Recipe
from .run_folder import RunFolder
from .story_trainer import StoryTrainer
from .time_limit import TimeLimit
from .trainable import save_trained, trainable_model

_VALIDATED = ("self_similarity", "corrections_preferred")
T = TypeVar("T")


def train(
    corpora: list[str],
    output: Path,
    recipe: Recipe,
    *,
    story_per: str | None,
    save_steps: int,
    keep_checkpoints: int,
    overwrite: bool,
) -> dict[str, Any] | None:
    """Returns the validation figures before and after, on the main process."""
    if overwrite and Path(recipe.model).resolve().is_relative_to(output.resolve()):
        raise ValueError(f"{output} holds the model to start from; write the new one to another folder")
    material = read_material(corpora, recipe, story_per)
    digest = hashlib.sha256(repr(material).encode()).hexdigest()[:16]
    folder, device = RunFolder(output), processes().device

    with ExitStack() as held:
        on_main_process(lambda: held.enter_context(folder.locked()))
        earlier = None if overwrite else on_main_process(folder.unfinished_run)
        if recipe.scorer is None:
            recipe = replace(recipe, scorer=earlier["recipe"]["scorer"] if earlier else DEFAULT_SCORER)
        if earlier:
            _check_same_run(earlier, recipe, digest, output)
        checkpoints = {"output_dir": str(output), "save_steps": save_steps, "save_total_limit": keep_checkpoints}
        trainer = _trainer(material, recipe, device, checkpoints)

        # Only now that everything has loaded is anything deleted.
        if aside := on_main_process(lambda: folder.begin({"stories": digest, **asdict(recipe)}, resume=bool(earlier))):
            print(f"Moved the files of another model to {aside}.", file=sys.stderr)
        result = _fit(trainer, on_main_process(folder.last_whole_checkpoint))
        weights = trainer.accelerator.get_state_dict(trainer.model_wrapped)  # Every process must give its shards.
        if not trainer.is_world_process_zero():
            return None
        with folder.saving() as stage:
            save_trained(trainer, weights, recipe, stage)
        folder.note(result=result, log=trainer.state.log_history)
        return result


def _check_same_run(earlier: dict[str, Any], recipe: Recipe, digest: str, output: Path) -> None:
    changed = recipe.differences(earlier["recipe"])
    if earlier["recipe"].get("stories") != digest:
        if "format_version" in earlier:
            changed.insert(0, "stories")
        elif not changed:  # Format 1 dates from other readers, so the same files can have another digest.
            print("The stories differ from this run's, or an earlier version read them otherwise.", file=sys.stderr)
    if changed:
        raise ValueError(
            f"{output} holds an unfinished run with other {', '.join(changed)}; "
            "repeat its command to resume it, or pass --overwrite"
        )


def _trainer(material: Material, recipe: Recipe, device: torch.device, checkpoints: dict[str, Any]) -> StoryTrainer:
    set_seed(recipe.seed)
    if recipe.preference_weight is not None and not has_corrections(material):
        raise ValueError('--preference-weight needs a corpus whose rows have "rejected" sentences')
    model, tokenizer = trainable_model(recipe, device)
    arguments = {
        **recipe.arguments(),
        **checkpoints,
        "bf16": has_bfloat16(device) and not recipe.eight_bit,
        "fp16": model.dtype == torch.float16,  # A family that overflows in it has been loaded in float32.
        "use_cpu": device.type == "cpu",
    }
    if is_scenes(material):
        arguments |= {"cues": False, "train_sampling_strategy": "sequential"}
    of_objective = ContrastiveTrainer if recipe.objective == "contrastive" else ARELTrainer
    trainer_class = CorrectionTrainer if has_corrections(material) else of_objective
    args = trainer_class.arguments_class(**arguments)
    training, validation = data_sets(material, recipe, tokenizer)
    return trainer_class(
        model,
        args,
        train_dataset=training,
        eval_dataset=validation,
        processing_class=tokenizer,
        callbacks=[TimeLimit(60 * recipe.minutes)] if recipe.minutes else None,
        scorer=recipe.scorer or DEFAULT_SCORER,
        lexicon=recipe.lexicon or True,
    )


def _fit(trainer: StoryTrainer, checkpoint: str | None) -> dict[str, Any]:
    before = _validate(trainer)
    if checkpoint:
        print(f"Resuming from {checkpoint}.", file=sys.stderr)
    trainer.train(resume_from_checkpoint=checkpoint)
    seen = round(trainer.state.epoch * len(trainer.train_dataset))
    return {"steps": trainer.state.global_step, "stories_seen": seen, "before": before, "after": _validate(trainer)}


def _validate(trainer: StoryTrainer) -> dict[str, float]:
    trainer.data_collator.epoch = 0  # The same cues before and after.
    metrics = trainer.evaluate()
    return {
        "perplexity": math.exp(metrics["eval_likelihood_loss"]),
        **{name: metrics[key] for name in _VALIDATED if (key := f"eval_{name}") in metrics},
    }


def on_main_process(action: Callable[[], T]) -> T:
    """One process acts. All get its result or its error, so that none is left waiting for the others."""
    result, error = None, None
    if processes().is_main_process:
        try:
            result = action()
        except (ValueError, OSError) as caught:
            error = caught
    result, shared_error = broadcast_object_list([result, error])
    if error or shared_error:
        raise error or shared_error
    return result
