"""The output folder of a training run: whose it is, and where to resume."""

import json
import shutil
from pathlib import Path
from typing import Any

_RECIPE = "training_run.json"
# What an earlier model leaves, and `from_pretrained` could mistake for part of the new one.
_MODEL_FILES = (
    *("checkpoint-*", "reward", "*.safetensors", "*.safetensors.index.json", "pytorch_model*", "*config.json"),
    *(
        "tokenizer.*",
        "vocab.*",
        "merges.txt",
        "chat_template.jinja",
        "special_tokens_map.json",
        "added_tokens.json",
    ),
    "storyteller.json",
)


def check_folder(folder: Path, recipe: dict[str, Any], overwrite: bool) -> None:
    """Refuse a folder that holds another model or another run, or this run already finished."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the output must be a folder")
    if overwrite or not _model_files(folder):
        return
    earlier = json.loads((folder / _RECIPE).read_text("utf-8")) if (folder / _RECIPE).exists() else None
    if earlier is None or "result" in earlier:
        raise ValueError(f"{folder} already holds a model; choose another folder, or pass --overwrite")
    if changed := [name for name, value in recipe.items() if earlier["recipe"].get(name) != value]:
        raise ValueError(
            f"{folder} holds an unfinished run with other {', '.join(changed)}; "
            "repeat its command to resume it, or pass --overwrite"
        )


def claim_folder(folder: Path, recipe: dict[str, Any], overwrite: bool) -> None:
    for path in _model_files(folder) if overwrite else []:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    write_recipe(folder, recipe)


def write_recipe(folder: Path, recipe: dict[str, Any], **outcome: Any) -> None:
    draft = folder / f".{_RECIPE}"
    draft.write_text(json.dumps({"recipe": recipe, **outcome}, indent=2) + "\n", "utf-8")
    draft.replace(folder / _RECIPE)


def last_whole_checkpoint(folder: Path) -> str | None:
    """Trainer writes its state last, so a checkpoint whose state can be read was written in full."""
    for checkpoint in sorted(folder.glob("checkpoint-[0-9]*"), key=_step, reverse=True):
        try:
            json.loads((checkpoint / "trainer_state.json").read_text("utf-8"))
        except (OSError, ValueError):
            continue
        return str(checkpoint)
    return None


def _step(checkpoint: Path) -> int:
    return int(checkpoint.name.split("-")[1])


def _model_files(folder: Path) -> set[Path]:
    return {path for pattern in _MODEL_FILES for path in folder.glob(pattern)}
