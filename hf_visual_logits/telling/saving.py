"""Writing a `Storyteller` into a folder, or to the Hub."""

import glob
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import huggingface_hub
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..formats.outputs import files_in, is_unedited, refusal, staging
from ..models.adapters import adapters_base, save_adapter
from ..models.eight_bit import is_eight_bit
from ..models.hub import MODEL_FILES
from ..models.loading import profile_of
from ..photos.digests import file_digest
from .saved_setup import SETUP_NAME, WRITER, Setup, lasting_name, local_folder, public_name, read_setup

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

    model: PreTrainedModel  # or a served one, of which `setup` has all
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
        with staging(folder, last=SETUP_NAME) as stage:
            self._write(stage, lasting_name)
            stale = Destination(str(folder), there, folder.joinpath, {}).make_way(stage, overwrite)
        for name in stale:
            (folder / name).unlink()

    def push(
        self, repository: str, private: bool | None, token: str | bool | None, overwrite: bool, **commit: Any
    ) -> Any:
        """One commit, which also removes an earlier save's files. A model card that is there stays."""
        if self.setup.served_model:
            raise ValueError("a served model cannot be put on the Hub; save_pretrained keeps its set-up in a folder")
        api, revision = huggingface_hub.HfApi(token=token), commit["revision"]
        with TemporaryDirectory() as stage, TemporaryDirectory() as downloads:
            self._write(Path(stage), lambda name: public_name(lasting_name(name)))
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
            ).make_way(Path(stage), overwrite)

            for name in filter(local_folder, self._named()):
                logger.warning(
                    "%s is a folder on this computer, so others cannot load it from the Hub. It is named as %s there.",
                    name,
                    public_name(lasting_name(name)),
                )
            if is_new and not commit["create_pr"]:
                api.create_branch(repository, branch=revision, exist_ok=True)
            if "README.md" not in files:
                (Path(stage) / "README.md").write_text(_MODEL_CARD.format(repository=repository), "utf-8")
            commit |= {"delete_patterns": list(map(glob.escape, stale)), "parent_commit": info.sha}
            return api.upload_folder(repo_id=repository, folder_path=stage, **commit)

    def _named(self) -> list[str]:
        """The models that are named in the files, and not saved."""
        base = None if self.setup.served_model else adapters_base(self.model)
        return list(filter(None, (self.setup.scorer, self.setup.captioner, base)))

    def _write_model(self, folder: Path, name_for: Callable[[str], str]) -> None:
        if base := adapters_base(self.model):
            save_adapter(self.model, folder, name_for(base))
        elif is_eight_bit(self.model):
            raise ValueError("a whole model in 8 bits cannot be saved; load it without quantize, and save that")
        else:
            self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        if profile := profile_of(self.model, self.tokenizer):
            profile.save(folder)

    def _write(self, folder: Path, name_for: Callable[[str], str]) -> None:
        """Fills an empty folder."""
        if not self.setup.served_model:
            self._write_model(folder, name_for)
        for name, text in self.texts.items():
            (folder / name).write_text(text, "utf-8")
        files = files_in(folder)
        replace(
            self.setup,
            scorer=name_for(self.setup.scorer),
            captioner=self.setup.captioner and name_for(self.setup.captioner),
            files=tuple(name for name in files if "/" not in name),
            digests={name: file_digest(folder / name) for name in files},
        ).save(folder)


@dataclass(frozen=True)
class Destination:
    """What a folder or a repository holds before a save."""

    name: str
    files: Collection[str]
    fetch: Callable[[str], Path]
    known_digests: Mapping[str, str]  # of files that need not be fetched

    def make_way(self, staged: Path, overwrite: bool) -> list[str]:
        """The files that must go for those in `staged`. What would be lost with them, or under those, is refused."""
        new = {*read_setup(staged / SETUP_NAME).digests, SETUP_NAME}
        earlier = self._earlier_digests()
        stale = [name for name in self.files if name not in new and (name in earlier or _is_a_models(name))]
        for name in [] if overwrite else sorted({*stale, *new.intersection(self.files)}):
            if name == SETUP_NAME:
                is_ours = is_unedited(self.fetch(name).read_bytes(), WRITER)
            else:
                is_ours = name in earlier and earlier[name] == (self.known_digests.get(name) or self._digest(name))
            if not is_ours:
                raise refusal(f"{self.name}: {name}", "save_pretrained or push_to_hub")
        return stale

    def _earlier_digests(self) -> dict[str, str | None]:
        try:
            setup = read_setup(self.fetch(SETUP_NAME)) if SETUP_NAME in self.files else None
        except ValueError:  # It then vouches for no file, itself included.
            setup = None
        return {**dict.fromkeys(setup.files), **setup.digests} if setup else {}

    def _digest(self, name: str) -> str:
        return file_digest(self.fetch(name))


def _is_a_models(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in MODEL_FILES)
