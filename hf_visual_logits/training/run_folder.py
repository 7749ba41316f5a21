"""The output folder of a training run: whose it is, which files are the run's own, and where to resume."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..formats.outputs import files_in, staging, write_whole
from ..formats.versions import check_version
from ..models.hub import MODEL_FILES
from ..text.files import read_json

FORMAT_VERSION = 2  # Format 1 has no version and no list of files.

_RECORD, _LOCK, _STAGE = "training_run.json", ".training_run.lock", ".training_run.saving"
_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
# Setting a file aside loses nothing, so a run also clears away older formats, and what Trainer would take for its own.
_IN_THE_WAY = (
    *MODEL_FILES,
    *("pytorch_model*.bin*", "adapter_model.bin", "tokenizer.model", "vocab.json", "vocab.txt", "merges.txt"),
    *("reward/config.json", "reward/model.safetensors", "checkpoint-*/"),
)


class RunFolder:
    """It deletes only what a run has recorded as its own. Anything else that is in the way is set aside."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._record: dict[str, Any] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock if the process is killed."""
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file; the output must be a folder")
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise ValueError(f"{self.path}: another run is writing to this folder") from None
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release.
                (self.path / _LOCK).unlink()
            lock.release()
            if is_new and not any(self.path.iterdir()):
                self.path.rmdir()

    def unfinished_run(self) -> dict[str, Any] | None:
        """The record of a run that has left something to resume from. Refuses a folder that holds a model."""
        earlier, found = self._earlier(), self._model_files()
        if earlier and "result" not in earlier:
            if others := [path for path in found if path.is_dir() and not _CHECKPOINT.fullmatch(path.name)]:
                raise ValueError(f"{others[0]} would be deleted as an old checkpoint; rename it or move it")
            return earlier if found else None
        if found:
            raise ValueError(f"{self.path} already holds a model; choose another folder, or pass --overwrite")
        return None

    def begin(self, recipe: dict[str, Any], *, resume: bool) -> Path | None:
        """Clears the way and records the run. Returns the folder into which anything was set aside."""
        earlier = self._earlier()
        for path in self._own_files(earlier):
            path.unlink()
        kept = self._checkpoints() if earlier else []
        for checkpoint in [] if resume else kept:
            shutil.rmtree(checkpoint)
        in_the_way = [path for path in self._model_files() if path not in kept]
        aside = self._set_aside(in_the_way if earlier else [*in_the_way, *self.path.glob(_RECORD)])
        self._record = {"format_version": FORMAT_VERSION, "recipe": recipe}
        self.note(files=[])
        return aside

    @contextmanager
    def saving(self) -> Iterator[Path]:
        """An empty folder for the model. Its files are recorded as the run's own, and then moved into place."""
        for left_by_a_kill in self.path.glob(f"{_STAGE}*/"):
            shutil.rmtree(left_by_a_kill)
        with staging(self.path, _STAGE) as stage:
            yield stage
            names = files_in(stage)
            places = {*names, *(name.partition("/")[0] for name in names)}
            self._set_aside([self.path / name for name in places if (self.path / name).is_file()])
            self.note(files=names)

    def note(self, **facts: Any) -> None:
        """Add to the run's record."""
        self._record |= facts
        write_whole(self.path / _RECORD, f"{json.dumps(self._record, indent=2)}\n".encode())

    def last_whole_checkpoint(self) -> str | None:
        """Trainer writes its state last, so a checkpoint whose state can be read was written in full."""
        for checkpoint in reversed(self._checkpoints()):
            with suppress(OSError, ValueError):
                json.loads((checkpoint / "trainer_state.json").read_text("utf-8"))
                return str(checkpoint)
        return None

    def _earlier(self) -> dict[str, Any] | None:
        """A record that cannot be read vouches for nothing."""
        try:
            ((_, record),) = read_json(self.path / _RECORD)
        except (FileNotFoundError, ValueError):
            return None
        check_version(record.get("format_version", 1), FORMAT_VERSION, self.path / _RECORD)
        return record if isinstance(record.get("recipe"), dict) else None

    def _own_files(self, record: dict[str, Any] | None) -> list[Path]:
        paths = (self.path / name for name in (record or {}).get("files", []))
        return [path for path in paths if path.is_file() and path.resolve().is_relative_to(self.path.resolve())]

    def _checkpoints(self) -> list[Path]:
        steps = {path: int(found[1]) for path in self.path.glob("*/") if (found := _CHECKPOINT.fullmatch(path.name))}
        return sorted(steps, key=steps.__getitem__)

    def _model_files(self) -> list[Path]:
        return sorted({path for pattern in _IN_THE_WAY for path in self.path.glob(pattern)})

    def _set_aside(self, paths: list[Path]) -> Path | None:
        if not paths:
            return None
        aside = next(folder for number in count(1) if not (folder := self.path / f"replaced-{number}").exists())
        for path in paths:
            target = aside / path.relative_to(self.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
        return aside
