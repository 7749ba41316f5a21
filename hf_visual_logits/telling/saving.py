"""Writing a `Storyteller` into a folder, or to the Hub."""

import glob
import logging
from collections.abc import Callable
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
from transformers import AutoConfig, PreTrainedModel, PreTrainedTokenizerBase

from ..data.outputs import file_digest
from ..decoding.prompts import profile_of
from .earlier_save import Destination
from .saved_setup import SETUP_NAME, Setup, lasting_name, local_folder, public_name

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

    def save(self, folder: Path, overwrite: bool) -> None:
        """Nothing in the folder changes until every file is written."""
        if folder.resolve() in map(local_folder, self._named()):
            raise ValueError(
                f"{folder} is also an input: it holds a model that this one needs; save into another folder"
            )
        folder.mkdir(parents=True, exist_ok=True)
        there = [
            path.relative_to(folder).as_posix() for path in (*folder.glob("*"), *folder.glob("*/*")) if path.is_file()
        ]
        with TemporaryDirectory(prefix=".saving-", dir=folder) as staging:
            files = self._write(Path(staging), lasting_name)
            stale = Destination(str(folder), there, folder.joinpath, {}).make_way(Path(staging), overwrite)
            for name in (*files, SETUP_NAME):
                (folder / name).parent.mkdir(exist_ok=True)
                (Path(staging) / name).replace(folder / name)
        for name in stale:
            (folder / name).unlink()

    def push(
        self, repository: str, private: bool | None, token: str | bool | None, overwrite: bool, **commit: Any
    ) -> Any:
        """One commit, which also removes an earlier save's files. A model card that is there stays."""
        api, revision = huggingface_hub.HfApi(token=token), commit["revision"]
        with TemporaryDirectory() as staging, TemporaryDirectory() as downloads:
            self._write(Path(staging), lambda name: public_name(lasting_name(name)))
            repository = api.create_repo(repository, private=private, exist_ok=True).repo_id
            is_new = bool(revision) and not api.revision_exists(repository, revision)
            info: Any = api.repo_info(repository, revision=None if is_new else revision, files_metadata=True)
            if private and not info.private:  # `create_repo` leaves a repository that exists as it is.
                raise ValueError(
                    f"{repository} exists and is public; make it private on the Hub, or choose another name"
                )
            files = {file.rfilename: file for file in info.siblings or ()}
            stale = Destination(
                repository,
                files,
                lambda name: Path(api.hf_hub_download(repository, name, revision=info.sha, cache_dir=downloads)),
                {name: file.lfs.sha256 for name, file in files.items() if file.lfs},
            ).make_way(Path(staging), overwrite)

            for name in filter(local_folder, self._named()):
                logger.warning(
                    "%s is a folder on this computer, so others cannot load it from the Hub. It is named as %s there.",
                    name,
                    public_name(lasting_name(name)),
                )
            if is_new and not commit["create_pr"]:
                api.create_branch(repository, branch=revision, exist_ok=True)
            if "README.md" not in files:
                (Path(staging) / "README.md").write_text(_MODEL_CARD.format(repository=repository), "utf-8")
            commit |= {"delete_patterns": list(map(glob.escape, stale)), "parent_commit": info.sha}
            return api.upload_folder(repo_id=repository, folder_path=staging, **commit)

    def _named(self) -> list[str]:
        """The models that are named in the files, and not saved."""
        adapter = _active_adapter(self.model)
        return list(filter(None, (self.setup.scorer, self.setup.captioner, _base_of(adapter[1]) if adapter else None)))

    def _write(self, folder: Path, name_for: Callable[[str], str]) -> list[str]:
        """Fills an empty folder, and gives the names of the files beside the setup."""
        if adapter := _active_adapter(self.model):
            _save_adapter(self.model, *adapter, name_for(_base_of(adapter[1])), folder)
        else:
            self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        if profile := profile_of(self.model, self.tokenizer):
            profile.save(folder)
        for name, text in self.texts.items():
            (folder / name).write_text(text, "utf-8")
        files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
        replace(
            self.setup,
            scorer=name_for(self.setup.scorer),
            captioner=self.setup.captioner and name_for(self.setup.captioner),
            files=tuple(name for name in files if "/" not in name),
            digests={name: file_digest(folder / name) for name in files},
        ).save(folder)
        return files


def _active_adapter(model: PreTrainedModel) -> tuple[str, Any] | None:
    """Its name and its config, or None for a model without adapters."""
    if not (layers := [module for module in model.modules() if isinstance(module, BaseTunerLayer)]):
        return None
    active = sorted({name for layer in layers if not layer.disable_adapters for name in layer.active_adapters})
    if len(active) != 1:
        raise ValueError(f"a model with adapters can be saved with one of them active, not with {len(active)}")
    return active[0], model.peft_config[active[0]]


def _save_adapter(model: PreTrainedModel, name: str, config: Any, base: str, folder: Path) -> None:
    """An adapter keeps its own weights when it is merged, and the base is only named, so merging changes nothing here.

    PEFT and transformers each save only the adapters that they added themselves, and ask the Hub about the base.
    """
    inner = model.get_base_model() if isinstance(model, PeftModel) else model
    resized = _is_resized(inner, config)
    config = copy(config)
    config.base_model_name_or_path = base
    config.inference_mode = True
    config.save_pretrained(str(folder))
    weights = get_peft_model_state_dict(inner, adapter_name=name, save_embedding_layers=resized)
    # Tied embeddings share their memory, which safetensors refuses.
    named = {f"base_model.model.{key}": weight.contiguous().clone() for key, weight in weights.items()}
    save_file(named, folder / SAFETENSORS_WEIGHTS_NAME, metadata={"format": "pt"})


def _is_resized(model: PreTrainedModel, config: Any) -> bool:
    """Whether tokens were added, whose embeddings the base lacks. Our loader leaves the base's size on a model."""
    if not (size := getattr(model, "base_vocab_size", None)):
        size = AutoConfig.from_pretrained(_base_of(config), revision=config.revision).get_text_config().vocab_size
    return bool(model.config.get_text_config().vocab_size != size)


def _base_of(config: Any) -> str:
    if not config.base_model_name_or_path:
        raise ValueError("the adapter's base model has no name to load it by; save the base, or merge the two, first")
    return str(config.base_model_name_or_path)
