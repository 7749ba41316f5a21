"""From photos to a `Story` in one call."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .. import __version__
from ..data.defaults import DEFAULT_MODEL, DEFAULT_SCORER
from ..data.folders import photos_of
from ..data.written_forms import Names, check_names
from ..decoding.album import Notes, SeenAlbum, check_word_lists, checked_notes, see_album
from ..decoding.language_model import check_causal
from ..decoding.presets import settings_for
from ..decoding.settings import Settings, SettingsKeywords
from ..scoring.captioner import Captioner, as_captioner
from ..scoring.loading import as_scorer, load_scorer
from ..scoring.placement import Device, DType, choose_device, choose_dtype
from ..scoring.reward import RewardModel
from ..scoring.scenes import Scene
from ..scoring.scorer import Scorer
from .draft import Draft
from .loading import NAMES_UNUSABLE, check_names_usable, load_teller_model
from .narrator import Manner, Narrator
from .requests import Request, requests_for
from .retelling import retell
from .story import Story
from .wording import Wording

_CAPTIONS_PER_PASS = 32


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
        model: str | os.PathLike[str] | None = DEFAULT_MODEL,
        *,
        scorer: str | Scorer = DEFAULT_SCORER,
        preset: str | Settings = "default",
        names: Names | None = None,
        captioner: str | Captioner | None = None,
        device: Device = None,
        dtype: DType = None,
        device_map: str | dict[str, Any] | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        **settings: Unpack[SettingsKeywords],
    ) -> Self:
        """Load a hub id or a folder or, with neither, the package's own writer.

        `device` and `dtype` are as in `load_scorer`, and hold for every model, as do `token`, `cache_dir` and
        `local_files_only`. `device_map` and `revision` are the language model's alone.
        """
        model = model or DEFAULT_MODEL
        hub: dict[str, Any] = {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        check_word_lists(settings_for(preset, settings))  # What can be refused is, before weights are downloaded.
        check_names(names or {})
        check_names_usable(model, names, revision=revision, **hub)
        place = choose_device(device)
        placement = {"dtype": choose_dtype(dtype, place), "device_map": device_map or place}
        loaded, tokenizer = load_teller_model(model, hub | {"revision": revision}, **placement)
        scorer = load_scorer(scorer, device=device, dtype=dtype, **hub) if isinstance(scorer, str) else scorer
        captioner = as_captioner(captioner, device=device, dtype=dtype, **hub) if captioner else None
        teller = cls(loaded, tokenizer, scorer=scorer, preset=preset, names=names, captioner=captioner, **settings)
        teller._name = str(model)
        return teller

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
        **options: Any,
    ) -> Story:
        """Tell the story of one album: photos, or a folder.

        Args:
            instruction: Who, where and in what tone. It needs a model that follows instructions, as the default does.
            opening: The story's first words.
            notes: For each photo, your own words in place of its scene, or None.
            title: In place of the model's.
            seed: Sample, at `temperature` 0.8 and `top_k` 8 unless they are given. Without it, search is greedy.
            record: Keep what the planner weighed, for the storyboard.
            on_text: Called after each token with the story so far, whose last words may still change.
            **options: `Settings` for this story, and options for `generate()`, which runs once for 8 photos or so.
        """
        return self._tell([Request(images, instruction, opening, notes, title)], seed, record, options, on_text)[0]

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
        on_error: Callable[[int, Exception], Any] | None = None,
        **options: Any,
    ) -> list[Any]:
        """`tell` for several albums, a batch at a time. The four that are an album's own may be lists.

        Args:
            on_error: Called with a bad album's index and its error. That album gets None, and the rest are told.
        """
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        requests = requests_for(albums, instruction=instruction, opening=opening, notes=notes, title=title)
        batches = (requests[at : at + batch_size] for at in range(0, len(requests), batch_size))
        return [story for batch in batches for story in self._tell(batch, seed, record, options, on_error=on_error)]

    def tell_best(self, images: Any, reward: RewardModel, best_of: int, *, seed: int = 0, **options: Any) -> Story:
        """The story that `reward` ranks first among those of `best_of` seeds. `options` are those of `tell`."""
        if best_of < 1:
            raise ValueError(f"best_of must be at least 1, not {best_of}")
        stories = [self.tell(images, seed=seed + offset, **options) for offset in range(best_of)]
        rewards = reward.score([story.text for story in stories], [stories[0].photos] * best_of)
        best = max(range(best_of), key=lambda index: (stories[index].finished, rewards[index]))
        return replace(stories[best], made_with={**stories[0].made_with, "best_of": best_of})

    def retell(self, story: Story, index: int, *, note: str | None = None, seed: int | None = None) -> Story:
        """The story with one sentence, counted from 0, told anew to fit between its neighbours.

        Args:
            note: Your own words for that sentence's photo. They stay in the story's `notes`.
            seed: Another telling.
        """
        if not 0 <= index < len(story.sentences):
            raise ValueError(f"there is no sentence {index}: this story has {len(story.sentences)}, counted from 0")
        settings = settings_for(self.settings, {"sentences_per_image": 1})
        if not story.scenes and settings.lexicon is not False:  # A file of the first release keeps none.
            if any(photo is None for photo in story.photos) and not note:
                raise ValueError("this story has neither scenes nor photos, so retelling needs a note")
            if all(photo is not None for photo in story.photos):
                story = replace(story, scenes=tuple(map(str, self._see(story.photos, None, settings).scenes)))

        def album_of(scenes: Sequence[Scene], occasion: str | None) -> SeenAlbum:
            return SeenAlbum(None, scenes, self.scorer, settings, self.tokenizer, occasion)

        return retell(story, index, note, seed, self._wording(), album_of)

    def caption(self, images: Any) -> list[str]:
        """One literal sentence for each photo, fit for alt text."""
        literal = {"sentences_per_image": 1, "min_sentence_words": 1, "prompt_holds": "scenes"}
        album = self._see(photos_of(images), None, settings_for(self.settings, literal))
        photos = [album[index : index + 1] for index in range(len(album))]  # Each is read by itself.
        scenes = [photo.scenes[0] for photo in photos]
        captions = {str(scene): str(scene) for scene in scenes if scene.source == "captioner"} | {"": "A photo."}
        waiting = list(
            {str(s): photo for s, photo in zip(scenes, photos, strict=True) if str(s) not in captions}.items()
        )
        narrator = self._wording().narrator
        for at in range(0, len(waiting), _CAPTIONS_PER_PASS):
            texts, batch = zip(*waiting[at : at + _CAPTIONS_PER_PASS], strict=True)
            captions.update(zip(texts, narrator.captions(list(batch)), strict=True))
        return [captions[str(scene)] for scene in scenes]

    def made_with(
        self, instruction: str | None = None, opening: str | None = None, seed: int | None = None, **options: Any
    ) -> dict[str, Any]:
        """What a story told with these arguments records of its making."""
        if instruction and not self._wording().narrator.prompter.follows_instructions:
            raise ValueError(f"{self._name} cannot follow an instruction; use an instruction-tuned model")
        settings, options = self._split(options)
        captioner = self.captioner and getattr(self.captioner, "name", getattr(self.captioner, "__name__", "custom"))
        return {
            "model": self._name,
            "scorer": self.scorer.name,
            "captioner": captioner,
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "preset": self._preset,
            "settings": settings.as_json(),
            "word_lists": check_word_lists(settings),
            "instruction": instruction or None,
            "opening": " ".join((opening or "").split()) or None,
            "names": self._names,
            "generate": {name: value for name, value in options.items() if isinstance(value, int | float | str)},
            "seed": seed,
            "version": __version__,
        }

    def _tell(
        self,
        requests: list[Request],
        seed: int | None,
        record: bool,
        options: dict[str, Any],
        on_text: Callable[[str], Any] | None = None,
        on_error: Callable[[int, Exception], Any] | None = None,
    ) -> list[Any]:
        (settings, for_generate), wording = self._split(options), self._wording()
        if for_generate.get("num_return_sequences", 1) != 1:
            raise ValueError("tell returns one story; for another, pass a seed in place of num_return_sequences")
        begun = []
        for request in requests:
            made_with = self.made_with(request.instruction, request.opening, seed, **options)
            with request.naming_its_album(on_error):
                photos = photos_of(request.images)
                brief = wording.brief(request.instruction, request.opening)
                begun.append((request, photos, made_with, Draft(self._see(photos, request.notes, settings), brief)))

        def show(draft: Draft) -> None:
            assert on_text
            on_text(wording.story(draft, *begun[0][1:3]).text)

        manner = Manner(seed, record, for_generate)
        drafts = wording.narrator.write([draft for *_, draft in begun], manner, show if on_text else None)
        told = {
            request: wording.story(draft, photos, made_with, record)
            for (request, photos, made_with, _), draft in zip(begun, drafts, strict=True)
        }
        untitled = [request for request, story in told.items() if not request.title and story.sentences]
        titles = dict(
            zip(untitled, wording.narrator.titles([told[r].sentences[0].text for r in untitled]), strict=True)
        )
        return [told.get(r) and replace(told[r], title=r.title or titles.get(r) or told[r].title) for r in requests]

    def _see(self, photos: Sequence[Any], notes: Notes | None, settings: Settings) -> SeenAlbum:
        notes = checked_notes(notes, len(photos))
        return see_album(photos, notes, self.captioner, self.scorer, settings, self.tokenizer)

    def _split(self, options: dict[str, Any]) -> tuple[Settings, dict[str, Any]]:
        """The settings for one call, and the options that are left for `generate()`."""
        own = {name: value for name, value in options.items() if name in Settings.model_fields}
        return settings_for(self.settings, own), {name: options[name] for name in options if name not in own}

    def _wording(self) -> Wording:
        """Made anew for each call, since `model` and `tokenizer` may have been trained or replaced meanwhile."""
        return Wording(Narrator(self.model, self.tokenizer, bool(self._names)), self._names)
