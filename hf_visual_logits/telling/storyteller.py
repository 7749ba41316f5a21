"""From photos to a `Story` in one call."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, Unpack

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .. import __version__
from ..data.defaults import DEFAULT_SCORER
from ..data.folders import photos_of
from ..data.written_forms import Names, check_names
from ..decoding.album import Notes, check_word_lists
from ..decoding.language_model import check_causal
from ..decoding.presets import settings_for
from ..decoding.settings import Settings, SettingsKeywords
from ..scoring.captioner import Captioner, as_captioner
from ..scoring.loading import as_scorer, load_scorer
from ..scoring.placement import Device, DType
from ..scoring.reward import RewardModel
from ..scoring.scorer import Scorer
from .batches import Batches
from .captions import caption
from .eight_bit import is_eight_bit
from .loading import NAMES_UNUSABLE, check_names_usable, chosen_model, load_teller_model, source_of
from .narrator import Narrator
from .options import Manner, TellOptions, recordable, split_options
from .requests import OnError, Request, requests_for
from .retelling import retell
from .saved_setup import describe, load_setup, name_of
from .saving import Bundle
from .story import Story
from .viewer import Viewer
from .wording import Wording


class Storyteller:
    """A language model, a scorer and a preset. It builds a `VisualPlanner` per call, so threads can share it.

    Args:
        names: Who and where, such as `{"female": ["Ada", "Mei"], "location": "Oslo"}`.
        captioner: An image-to-text model's name, or a function from images to texts, as the source of scenes.
        **settings: The planner's settings, in place of the preset's. `help(Settings)` lists them.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        scorer: str | Scorer = DEFAULT_SCORER,
        preset: str | Settings = "default",
        names: Names | None = None,
        captioner: str | Captioner | None = None,
        **settings: Unpack[SettingsKeywords],
    ) -> None:
        check_causal(model.config)
        check_names(names or {})
        self.model, self.tokenizer = model, tokenizer
        self.settings = settings_for(preset, settings)
        check_word_lists(self.settings)
        self._preset, self._names = preset if isinstance(preset, str) else "default", dict(names or {})
        prompter = self._wording().narrator.prompter
        self._name = tokenizer.name_or_path if prompter.profile else model.name_or_path
        if names and not (prompter.profile or prompter.chats):
            raise ValueError(NAMES_UNUSABLE.format("this one"))
        self.scorer = as_scorer(scorer)
        self.captioner = as_captioner(captioner) if captioner else None

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        scorer: str | os.PathLike[str] | Scorer | None = None,
        preset: str | Settings | None = None,
        names: Names | None = None,
        captioner: str | Captioner | Literal[False] | None = None,
        device: Device = None,
        dtype: DType = None,
        device_map: str | dict[str, Any] | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        **settings: Unpack[SettingsKeywords],
    ) -> Self:
        """Load a hub id, a folder, `"bundled-large"` or `"bundled-small"`. By default, the bundled one that suits.

        What is not given here comes from `save_pretrained`, if the model was saved so. A `preset` takes the place of
        the saved settings too, and `captioner=False` and `names={}` leave the saved ones out.

        `device` and `dtype` are as in `load_scorer`, and hold for every model, as do `token`, `cache_dir` and
        `local_files_only`. `device_map` and `revision` are the language model's alone. Without `dtype` or
        `device_map`, a writer's adapter runs in 8 bits on an x86 CPU.
        """
        name = chosen_model(model, device, dtype, device_map)
        source = source_of(name)
        hub: dict[str, Any] = {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        saved = load_setup(source, revision=revision, **hub)
        chosen = saved.settings_with(preset, settings)
        scorer, preset = scorer or saved.named("scorer"), preset or saved.preset
        names = saved.names if names is None else names
        captioner = saved.named("captioner") if captioner is None else captioner
        check_word_lists(settings_for(preset, chosen))  # What can be refused is, before weights are downloaded.
        check_names_usable(name, names, revision=revision, **hub)

        loaded, tokenizer = load_teller_model(source, device, dtype, device_map, revision=revision, **hub)
        if isinstance(scorer, str | os.PathLike):
            scorer = load_scorer(os.fspath(scorer), device=device, dtype=dtype, **hub)
        describer = as_captioner(captioner, device=device, dtype=dtype, **hub) if captioner else None
        teller = cls(loaded, tokenizer, scorer=scorer, preset=preset, names=names, captioner=describer, **chosen)
        teller._name = name
        return teller

    def save_pretrained(self, save_directory: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write all that `from_pretrained` restores. The scorer, a captioner and an adapter's base are only named.

        Args:
            overwrite: Replace another model's files, or an earlier save's that were edited.
        """
        self._bundle(self._names).save(Path(save_directory), overwrite)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: str | bool | None = None,
        revision: str | None = None,
        commit_message: str = "Upload a storyteller",
        create_pr: bool = False,
        include_names: bool | None = None,
        overwrite: bool = False,
    ) -> Any:
        """Upload what `save_pretrained` writes, and return the commit. A new repository or branch is created.

        Args:
            private: If true, a repository that exists and is public is refused.
            include_names: Upload the owner's `names`. By default, only with `private=True`.
            overwrite: As in `save_pretrained`.
        """
        commit = {"revision": revision, "commit_message": commit_message, "create_pr": create_pr}
        names = self._names if (private if include_names is None else include_names) else {}
        return self._bundle(names).push(repo_id, private, token, overwrite, **commit)

    def tell(
        self,
        images: Any,
        *,
        instruction: str | None = None,
        opening: str | None = None,
        notes: Notes | None = None,
        title: str | None = None,
        seed: int | None = None,
        record: bool = True,
        on_text: Callable[[str], Any] | None = None,
        **options: Unpack[TellOptions],
    ) -> Story:
        """Tell the story of one album: photos, or a folder.

        Args:
            instruction: Who, where and in what tone. It needs a model that follows instructions, as the default does.
            opening: The story's first words.
            notes: For each photo, your own words in place of its scene, or None.
            title: In place of the model's.
            seed: Sample, at `temperature` 0.8 and `top_k` 8 unless they are given. Without it, nothing is random.
            record: Keep what the planner weighed, for the storyboard.
            on_text: Called after each token with the story so far, whose last words may still change.
            **options: `Settings` for this story, and options for `generate()`, which runs once for 8 photos or so.
        """
        request = Request(images, instruction, opening, notes, title)
        return self._batches(seed, record, options).tell([request], on_text=on_text)[0]

    def tell_many(
        self,
        albums: Sequence[Any],
        *,
        instruction: str | Sequence[str | None] | None = None,
        opening: str | Sequence[str | None] | None = None,
        notes: Sequence[Notes | None] | None = None,
        title: str | Sequence[str | None] | None = None,
        seed: int | None = None,
        record: bool = False,
        batch_size: int = 8,
        on_error: OnError | None = None,
        **options: Unpack[TellOptions],
    ) -> list[Any]:
        """`tell` for several albums, a batch at a time. The four that are an album's own may be lists.

        Args:
            on_error: Called with a bad album's index and its error. That album gets None, and the rest are told.
        """
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        requests = requests_for(albums, instruction=instruction, opening=opening, notes=notes, title=title)
        batches, starts = self._batches(seed, record, options), range(0, len(requests), batch_size)
        return [story for at in starts for story in batches.tell(requests[at : at + batch_size], on_error)]

    def tell_best(self, images: Any, reward: RewardModel, best_of: int, *, seed: int = 0, **options: Any) -> Story:
        """The story that `reward` ranks first among those of `best_of` seeds. `options` are those of `tell`."""
        if best_of < 1:
            raise ValueError(f"best_of must be at least 1, not {best_of}")
        photos = photos_of(images)
        stories = [self.tell(photos, seed=seed + offset, **options) for offset in range(best_of)]
        rewards = reward.score([story.text for story in stories], [photos] * best_of)
        best = max(range(best_of), key=lambda index: (stories[index].finished, rewards[index]))
        return replace(stories[best], made_with={**stories[0].made_with, "best_of": best_of})

    def retell(self, story: Story, index: int, *, note: str | None = None, seed: int | None = None) -> Story:
        """The story with one sentence, counted from 0, told anew to fit between its neighbours.

        Args:
            note: Your own words for that sentence's photo. They stay in the story's `notes`.
            seed: Another telling.
        """
        return retell(story, index, note, seed, self._viewer(self.settings), self._wording())

    def caption(self, images: Any) -> list[str]:
        """One literal sentence for each photo, fit for alt text."""
        return caption(photos_of(images), self._viewer(self.settings), self._wording())

    def made_with(
        self, instruction: str | None = None, opening: str | None = None, seed: int | None = None, **options: Any
    ) -> dict[str, Any]:
        """What a story told with these arguments records of its making."""
        if instruction and not self._wording().narrator.prompter.follows_instructions:
            raise ValueError(f"{self._name} cannot follow an instruction; use an instruction-tuned model")
        settings, options = split_options(self.settings, options)
        return {
            "model": self._name,
            "scorer": self.scorer.name,
            "captioner": name_of(self.captioner) if self.captioner else None,
            "dtype": "int8" if is_eight_bit(self.model) else str(self.model.dtype).removeprefix("torch."),
            "preset": self._preset,
            "settings": settings.as_json(),
            "word_lists": check_word_lists(settings),
            "instruction": instruction or None,
            "opening": " ".join((opening or "").split()) or None,
            "names": self._names,
            "generate": recordable(options),
            "seed": seed,
            "version": __version__,
        }

    def _batches(self, seed: int | None, record: bool, options: Mapping[str, Any]) -> Batches:
        settings, for_generate = split_options(self.settings, options)
        made_with = partial(self.made_with, seed=seed, **options)
        return Batches(self._viewer(settings), self._wording(), Manner(seed, record, for_generate), made_with)

    def _bundle(self, names: Names) -> Bundle:
        return Bundle(self.model, self.tokenizer, *describe(self._viewer(self.settings), self._preset, names))

    def _viewer(self, settings: Settings) -> Viewer:
        return Viewer(self.scorer, self.captioner, settings, self.tokenizer)

    def _wording(self) -> Wording:
        """Made anew for each call, since `model` and `tokenizer` may have been trained or replaced meanwhile."""
        return Wording(Narrator(self.model, self.tokenizer, bool(self._names)), self._names)
