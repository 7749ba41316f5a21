"""The rule of `data/outputs.py`, for the files of a saved `Storyteller` in a folder or a repository."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ..data.outputs import file_digest, is_unedited, refusal
from ..data.profile import PROFILE_NAME
from .saved_setup import SETUP_NAME, WRITER, read_setup

# Left over from another model, any of these would change what is loaded, so a save must remove them.
_MODEL_FILES = (
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "model-*-of-*.safetensors",
    "adapter_config.json",
    "adapter_model.safetensors",
    "added_tokens.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    PROFILE_NAME,
)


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
    return any(fnmatchcase(name, pattern) for pattern in _MODEL_FILES)
