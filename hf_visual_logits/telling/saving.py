"""Writing a `Storyteller` into a folder, or to the Hub."""

import logging
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import huggingface_hub
from peft import PeftModel, get_peft_model_state_dict
from peft.tuners.tuners_utils import BaseTunerLayer
from peft.utils import SAFETENSORS_WEIGHTS_NAME
from safetensors.torch import save_file
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..data.profile import PROFILE_NAME
from ..decoding.prompts import profile_of
from .saved_setup import SETUP_NAME, Setup, is_local, lasting_name, read_setup

# Left over from another model, any of these would change what is loaded.
_DECIDING_FILES = (
    "config.json",
    "adapter_config.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "chat_template.jinja",
    PROFILE_NAME,
)
_OTHER_MODEL_FILES = ("model-*-of-*.safetensors", SAFETENSORS_WEIGHTS_NAME, "vocabulary-*.txt")

_MODEL_CARD = """---
pipeline_tag: text-generation
tags:
- hf-visual-logits
- visual-storytelling
---

This model tells a story from photos, with the hf-visual-logits package.

```python
from hf_visual_logits import Storyteller

print(Storyteller.from_pretrained("{repository}").tell("holiday/"))
```
"""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bundle:
    """All that is saved."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    setup: Setup
    texts: dict[str, str]  # by file name

    def save(self, folder: Path) -> None:
        """Nothing in the folder changes until every file is written. Only an earlier save's files are removed."""
        folder.mkdir(parents=True, exist_ok=True)
        earlier = read_setup(folder / SETUP_NAME).files if (folder / SETUP_NAME).exists() else ()
        with TemporaryDirectory(prefix=".saving-", dir=folder) as staging:
            files = self._write(Path(staging))
            for name in _DECIDING_FILES:
                if (folder / name).exists() and name not in (*files, *earlier):
                    raise ValueError(f"{folder} holds the {name} of another model; save into another folder")
            for name in (*files, SETUP_NAME):
                (folder / name).parent.mkdir(exist_ok=True)
                (Path(staging) / name).replace(folder / name)
        for name in set(earlier).difference(files):
            (folder / name).unlink(missing_ok=True)

    def push(self, repository: str, private: bool | None, token: str | bool | None, **commit: Any) -> Any:
        """One commit, which also removes an earlier model's files. A model card that is there stays."""
        api = huggingface_hub.HfApi(token=token)
        with TemporaryDirectory() as staging:
            self._write(Path(staging))
            adapter = _active_adapter(self.model)
            for name in filter(None, (self.setup.scorer, self.setup.captioner, adapter and _base_of(adapter[1]))):
                if is_local(name):
                    logger.warning("%s is a folder on this computer, so others cannot load it from the Hub.", name)
            repository = api.create_repo(repository, private=private, exist_ok=True).repo_id
            if commit.get("revision") and not commit.get("create_pr") and not commit["revision"].startswith("refs/"):
                api.create_branch(repository, branch=commit["revision"], exist_ok=True)
            if not api.file_exists(repository, "README.md", revision=commit.get("revision")):
                (Path(staging) / "README.md").write_text(_MODEL_CARD.format(repository=repository), "utf-8")
            stale = [*_DECIDING_FILES, *_OTHER_MODEL_FILES]
            return api.upload_folder(repo_id=repository, folder_path=staging, delete_patterns=stale, **commit)

    def _write(self, folder: Path) -> list[str]:
        """Fills an empty folder, and gives the names of the files beside the setup."""
        if adapter := _active_adapter(self.model):
            _save_adapter(self.model, *adapter, folder)
        else:
            self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        if profile := profile_of(self.model, self.tokenizer):
            profile.save(folder)
        for name, text in self.texts.items():
            (folder / name).write_text(text, "utf-8")
        files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
        replace(self.setup, files=tuple(name for name in files if "/" not in name)).save(folder)
        return files


def _active_adapter(model: PreTrainedModel) -> tuple[str, Any] | None:
    """Its name and its config, or None for a model without adapters."""
    if not (layers := [module for module in model.modules() if isinstance(module, BaseTunerLayer)]):
        return None
    active = sorted({name for layer in layers if not layer.disable_adapters for name in layer.active_adapters})
    if len(active) != 1:
        raise ValueError(f"a model with adapters can be saved with one of them active, not with {len(active)}")
    return active[0], model.peft_config[active[0]]


def _save_adapter(model: PreTrainedModel, name: str, config: Any, folder: Path) -> None:
    """An adapter keeps its own weights when it is merged, and the base is only named, so merging changes nothing here.

    PEFT and transformers each save only the adapters that they added themselves, and ask the Hub about the base.
    """
    inner = model.get_base_model() if isinstance(model, PeftModel) else model
    config = copy(config)
    config.base_model_name_or_path = lasting_name(_base_of(config))
    config.inference_mode = True
    config.save_pretrained(str(folder))
    weights = get_peft_model_state_dict(inner, adapter_name=name, save_embedding_layers=False)
    named = {f"base_model.model.{key}": weight.contiguous() for key, weight in weights.items()}
    save_file(named, folder / SAFETENSORS_WEIGHTS_NAME, metadata={"format": "pt"})


def _base_of(config: Any) -> str:
    if not config.base_model_name_or_path:
        raise ValueError("the adapter's base model has no name to load it by; save the base, or merge the two, first")
    return str(config.base_model_name_or_path)
