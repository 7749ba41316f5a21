"""`storyteller_config.json`: what a saved `Storyteller` is, besides its language model."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ..decoding.rules import AGGREGATES, RULES
from ..decoding.settings import Settings, overridden, settings_for
from ..decoding.terms.foresight import Foresight
from ..formats.outputs import SEAL_KEY, blank_seal, sealed
from ..formats.versions import read_versioned
from ..models.defaults import DEFAULT_SCORER
from ..models.hub import explaining_failure, model_file
from ..scoring.captioner import Captioner
from ..scoring.scorer import Scorer
from ..scoring.vocabulary import PACKAGED
from ..scoring.word_list import word_list
from ..text.files import read_text
from ..text.written_forms import Names

SETUP_NAME = "storyteller_config.json"
FORMAT_VERSION = 3  # Format 1 has no digests and no seal, and format 2 no language, served model or `with_task`.
WRITER = "save_pretrained"

_WORDS = ("lexicon", "vocabulary", "exclude_words")
_LOADERS = f"{__name__.partition('.')[0]}.scoring."  # where the classes are that a name can be loaded into
_OPEN_CLIP_FOLDER = "local-dir:"

# The file may be a stranger's, so what it names lies beside it.
_FileName = Annotated[str, Field(pattern=r"^[^/\\:.][^/\\:]*$")]


@dataclass(frozen=True)
class Setup:
    scorer: str = DEFAULT_SCORER
    captioner: str | None = None
    preset: str = "default"
    settings: dict[str, Any] = field(default_factory=dict)  # all of them, since presets are tuned between releases
    names: dict[str, str | list[str]] = field(default_factory=dict)
    language: str | None = None
    served_model: str | None = None  # its name alone, since an address in a stranger's file would get the user's key
    files: tuple[_FileName, ...] = ()  # what was saved beside it
    digests: dict[str, str] = field(default_factory=dict)  # by path, for a later save to see what is unedited
    format_version: int = FORMAT_VERSION

    def settings_with(self, preset: str | Settings | None, given: Mapping[str, Any]) -> dict[str, Any]:
        return overridden(self._settings_under(preset), given)

    def _settings_under(self, preset: str | Settings | None) -> Mapping[str, Any]:
        """Another preset takes the place of the saved settings. If it uses words, the owner's own lists stay."""
        if preset is None:
            return _upgraded(self.settings, self.preset)
        if isinstance(preset, Settings) or settings_for(preset, {}).lexicon is False:
            return {}
        return {name: self.settings[name] for name in _WORDS if self.settings.get(name)}

    def named(self, kind: Literal["scorer", "captioner"]) -> Any:
        """The name to load the saved scorer or captioner by."""
        name = getattr(self, kind)
        if name and name.removeprefix(_OPEN_CLIP_FOLDER).startswith("./") and not local_folder(name):
            raise ValueError(
                f"the saved {kind} was a folder on its owner's computer, and {name} is not here; pass {kind}="
            )
        return name

    def save(self, folder: Path) -> None:
        text = json.dumps({**asdict(self), SEAL_KEY: blank_seal(WRITER)}, indent=2, ensure_ascii=False) + "\n"
        (folder / SETUP_NAME).write_bytes(sealed(text.encode()))


def describe_setup(
    scorer: Scorer, captioner: Captioner | None, preset: str, chosen: Settings, names: Names
) -> tuple[Setup, dict[str, str]]:
    """The setup, with the word list inside it, and the text of each vocabulary file that it names."""
    _refuse_own_code(chosen, scorer=scorer, captioner=captioner)
    settings, texts = chosen.as_json(), {}
    if isinstance(chosen.lexicon, Path):
        settings["lexicon"] = dict(word_list(chosen.lexicon))
    for at, source in enumerate(settings["vocabulary"] or ()):
        if source != PACKAGED:
            settings["vocabulary"][at] = name = f"vocabulary-{at + 1}.txt"
            files = sorted(Path(source).glob("[!.]*.txt")) if Path(source).is_dir() else [Path(source)]
            texts[name] = "\n".join(map(read_text, files))
    describer = lasting_name(name_of(captioner)) if captioner else None
    listed = {kind: value if isinstance(value, str) else list(value) for kind, value in names.items()}
    return Setup(lasting_name(scorer.name), describer, preset, settings, listed), texts


def read_setup(path: Path) -> Setup:
    return read_versioned(path, Setup, FORMAT_VERSION, "a saved Storyteller's settings")


def load_setup(name: str, **hub: Any) -> Setup:
    """With its vocabulary at hand. A model that was not saved as a `Storyteller` has the defaults."""
    with explaining_failure("model", name):
        path = model_file(name, SETUP_NAME, **hub)
    if path is None:
        return Setup()
    setup = read_setup(path)

    def fetched(file: str) -> Path:
        if not (found := model_file(name, file, **hub) if file in setup.files else None):
            raise ValueError(f"{file!r} is not among the saved files")
        return found

    try:
        settings = settings_for(setup.preset, setup.settings)
        if isinstance(settings.lexicon, Path):
            setup.settings["lexicon"] = fetched(str(settings.lexicon))
        if settings.vocabulary:
            setup.settings["vocabulary"] = [s if s == PACKAGED else fetched(s) for s in settings.vocabulary_sources]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return setup


def _upgraded(settings: dict[str, Any], preset: str) -> dict[str, Any]:
    """Before there was `with_task`, no word had a bonus where the prompt held the scenes, whatever the settings."""
    if "with_scenes" not in settings or "with_task" in settings:
        return settings
    with_scenes = settings["with_scenes"] | dict.fromkeys(Foresight.model_fields, 0)
    return settings | {"with_scenes": with_scenes, "with_task": settings_for(preset, {}).with_task}


def served_setup(name: str) -> Setup:
    """For a served model's name, which the Hub is not asked about, or a folder that such a storyteller was saved in."""
    saved = load_setup(name) if name and (Path(name) / SETUP_NAME).is_file() else Setup()
    return saved if saved.served_model else Setup(served_model=name)


def lasting_name(name: str) -> str:
    """A model's name that holds from any working directory."""
    kind = _OPEN_CLIP_FOLDER * name.startswith(_OPEN_CLIP_FOLDER)
    return kind + os.fspath(folder) if (folder := local_folder(name)) else name


def public_name(name: str) -> str:
    """A model's name without the folders that lead to it, which may name their owner."""
    folder = name.removeprefix(_OPEN_CLIP_FOLDER)
    return f"{name.removesuffix(folder)}./{Path(folder).name}" if Path(folder).is_absolute() else name


def local_folder(name: str) -> Path | None:
    folder = Path(name.removeprefix(_OPEN_CLIP_FOLDER))
    return folder.resolve() if folder.is_dir() else None


def _refuse_own_code(settings: Settings, **models: Any) -> None:
    own: list[tuple[str, Any]] = []
    own += [(what, it) for what, it in models.items() if it and not type(it).__module__.startswith(_LOADERS)]
    own += [("rule", settings.rule)] * (settings.rule not in RULES.values())
    own += [("aggregate", settings.aggregate)] * (settings.aggregate not in AGGREGATES.values())
    own += [("terms", term) for term in settings.terms]
    if own:
        raise ValueError(
            f"code of your own cannot be saved: {', '.join(f'{what}={name_of(code)}' for what, code in own)}. "
            "Save a Storyteller without it, and pass it to from_pretrained"
        )


def name_of(thing: Any) -> str:
    return str(getattr(thing, "name", None) or getattr(thing, "__name__", type(thing).__name__))
