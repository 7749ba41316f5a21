"""From photos to a `Story` in one call."""

import os
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..decoding.settings import Settings, settings_for
from ..formats.story import Story
from ..models.defaults import DEFAULT_SCORER
from ..models.loading import check_causal, chosen_model, load_teller_model, source_of
from ..models.placement import Device, DType, choose_device
from ..models.served import AnswerError, ServedModel, ServerError, connect
from ..models.sources import LOADING_OPTIONS, READING_OPTIONS, locate
from ..models.tokens import PromptTooLongError
from ..photos.folders import photos_of
from ..prompts.kinds import check_usable, format_of
from ..prompts.served_model import ServedFormat
from ..scoring.album import Album, Notes, read_photos
from ..scoring.captioner import Captioner, as_captioner
from ..scoring.reward import RewardModel
from ..scoring.scorer import Scorer, as_scorer, load_scorer
from ..text.languages import language_name
from ..text.written_forms import Names, check_names
from .captions import CAPTIONING, captions
from .draft import Draft, stories_of
from .news import Entries, for_each_photo, news_of, with_news
from .retelling import retell
from .saved_setup import describe_setup, load_setup, name_of, served_setup
from .saving import Bundle
from .served_writer import SERVED_SETTINGS, ServedWriter, check_served
from .writer import LocalWriter, Writer

OnError = Callable[[int, Exception], Any]

_VERSION = version("hf-visual-logits")
_AN_ALBUMS_OWN = PromptTooLongError, AnswerError
_RETELLINGS = 4  # tries at a sentence that differs from the old one


class Storyteller:
    """A language model, a scorer and a preset. It builds a `VisualPlanner` per call, so threads can share it.

    Args:
        names: Who and where, such as `{"female": ["Ada", "Mei"], "location": "Oslo"}`.
        captioner: An image-to-text model's name, or a function from images to texts, as the source of scenes.
        language: That of its stories and captions, such as "German", unless a call gives another.
        **settings: The planner's settings, in place of the preset's. `help(Settings)` lists them.
    """

    def __init__(
        self,
        model: PreTrainedModel | ServedModel,
        tokenizer: PreTrainedTokenizerBase | None,
        *,
        scorer: str | Scorer = DEFAULT_SCORER,
        preset: str | Settings = "default",
        names: Names | None = None,
        captioner: str | Captioner | None = None,
        language: str | None = None,
        **settings: Any,
    ) -> None:
        self.model: Any = model
        self.tokenizer: Any = tokenizer
        self.language = language_name(language)
        self.settings = settings_for(preset, settings)
        self.settings.check_word_lists()
        self._preset, self._names = preset if isinstance(preset, str) else "default", dict(names or {})
        if not isinstance(model, ServedModel):
            check_causal(model.config)
        named: Any = tokenizer if self._writer().format.profile else model
        self._name = named.name_or_path
        self.scorer = as_scorer(scorer)
        self.captioner = as_captioner(captioner) if captioner else None

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        base_url: str | None = None,
        timeout: float | None = None,
        language: str | None = None,
        scorer: str | os.PathLike[str] | Scorer | None = None,
        preset: str | Settings | None = None,
        names: Names | None = None,
        captioner: str | Captioner | Literal[False] | None = None,
        device: Device = None,
        scorer_device: Device = None,
        dtype: DType = None,
        device_map: str | dict[str, Any] | None = None,
        quantize: bool | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        **settings: Any,
    ) -> Self:
        """Load a hub id, a folder, a GGUF file, `"bundled-large"` or `"bundled-small"`; by default, one that suits.

        With `base_url`, `model` is the name of a model behind that OpenAI-compatible chat API, which has `timeout`
        seconds for each answer. Its key is read from the environment variable `HF_VISUAL_LOGITS_API_KEY`.

        What is not given here comes from `save_pretrained`, if the model was saved so. A `preset` takes the place of
        the saved settings too, and `captioner=False` and `names={}` leave the saved ones out.

        `device` and `dtype` are as in `load_scorer`, and hold for every model, as do `token`, `cache_dir` and
        `local_files_only`. `device_map` and `revision` are the language model's alone, and `scorer_device` is the
        scorer's. transformers' other loading options, such as `quantization_config`, go to the language model.

        `quantize=True` holds the language model in 8 bits on a CPU, and in bitsandbytes' 4 bits on a GPU. Without
        `dtype`, `device_map` or `quantize=False`, a writer's adapter runs in 8 bits on a CPU anyway.
        """
        hub: dict[str, Any] = {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        loading = {option: settings.pop(option) for option in LOADING_OPTIONS if option in settings}
        if base_url is None:
            name = chosen_model(model, device, dtype, device_map, quantize)
            source = locate(source_of(name), loading, revision=revision, **hub)
            saved = load_setup(source.place, **source.hub)
        else:
            saved = served_setup(os.fspath(model or ""))
        chosen = saved.settings_with(preset, settings)
        scorer, preset = scorer or saved.named("scorer"), preset or saved.preset
        names = saved.names if names is None else names
        captioner = saved.named("captioner") if captioner is None else captioner
        language = language_name(language or saved.language)
        settings_for(preset, chosen).check_word_lists()  # What can be refused is, before weights are downloaded.
        scorer_device = device if scorer_device is None else choose_device(scorer_device)

        if saved.served_model is None and timeout is None:
            if source.options.keys().isdisjoint(READING_OPTIONS):  # Such a tokenizer is read only with its model.
                check_usable(source.place, names, language, **source.hub)
            loaded, tokenizer = load_teller_model(source, device, dtype, device_map, quantize)
            name = Path(name, file).as_posix() if (file := loading.get("gguf_file")) else name
        else:
            check_names(names)
            check_served(settings_for(preset, chosen), {})
            loading |= {"device_map": device_map, "revision": revision, "quantize": quantize}
            loaded = connect(saved.served_model, base_url, timeout, **loading)
            name, tokenizer = loaded.name_or_path, None
        if isinstance(scorer, str | os.PathLike):
            scorer = load_scorer(os.fspath(scorer), device=scorer_device, dtype=dtype, **hub)
        describer = as_captioner(captioner, device=device, dtype=dtype, **hub) if captioner else None
        chosen |= {"scorer": scorer, "preset": preset, "names": names, "captioner": describer, "language": language}
        teller = cls(loaded, tokenizer, **chosen)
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
        dates: Entries | None = None,
        places: Entries | None = None,
        language: str | None = None,
        seed: int | None = None,
        record: bool = True,
        on_text: Callable[[str], Any] | None = None,
        **options: Any,
    ) -> Story:
        """Tell the story of one album: photos, a folder or an `Album`.

        Args:
            instruction: Who, where and in what tone. It needs a model that follows instructions, as the default does.
            opening: The story's first words.
            notes: For each photo, your own words in place of its scene, or None.
            title: In place of the model's.
            dates: For each photo, its day as "2024-06-01", or None. The writer is told where a new day begins.
            places: For each photo, a name such as "Lisbon, Portugal", or None. The writer is told of each new one.
            language: Such as "German". It needs a chat model, here or served, and any other writer refuses it.
            seed: Sample, at `temperature` 0.8 and `top_k` 8 unless they are given. Without it, nothing is random.
            record: Keep what the planner weighed, for the storyboard.
            on_text: Called after each token with the story so far, whose last words may still change.
            **options: `Settings` for this story, and options for `generate()`, which runs once for 8 photos or so.
        """
        writer = self._writer(seed, record, language, **options)
        draft = self._draft(writer, images, instruction, opening, notes, title, dates, places)
        return stories_of([draft], writer, on_text)[0]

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
        **options: Any,
    ) -> list[Any]:
        """`tell` for several albums, a batch at a time. The four that are an album's own may be lists.

        Args:
            on_error: Called with a bad album's index and its error. That album gets None, and the rest are told.
        """
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        if isinstance(albums, str | os.PathLike | Album):
            raise TypeError("tell_many takes a list of albums; for one album, use tell")
        albums = list(albums)
        given = {"instruction": instruction, "opening": opening, "notes": notes, "title": title}
        own: dict[str, Any] = {
            name: v if isinstance(v, list | tuple) else [v] * len(albums) for name, v in given.items()
        }
        if wrong := next((name for name, values in own.items() if len(values) != len(albums)), None):
            raise ValueError(f"{wrong} has {len(own[wrong])} entries for {len(albums)} albums")

        writer, stories = self._writer(seed, record, **options), [None] * len(albums)
        for start in range(0, len(albums), batch_size):
            drafts = {}
            for index, album in enumerate(albums[start : start + batch_size], start):
                try:
                    drafts[index] = self._draft(writer, album, **{name: own[name][index] for name in own})
                except (OSError, ValueError, TypeError) as error:
                    _blame(index, error, on_error)
            told = each_or_its_error(partial(stories_of, writer=writer), list(drafts.values()), _AN_ALBUMS_OWN)
            for index, story in zip(drafts, told, strict=True):
                if isinstance(story, Exception):
                    _blame(index, story, on_error)
                else:
                    stories[index] = story
        return stories

    def tell_best(self, images: Any, reward: RewardModel, best_of: int, *, seed: int = 0, **options: Any) -> Story:
        """The story that `reward` ranks first among those of `best_of` seeds. `options` are those of `tell`."""
        if best_of < 1:
            raise ValueError(f"best_of must be at least 1, not {best_of}")
        album = self._read(images, options.pop("notes", None))
        stories = [self.tell(album, seed=seed + offset, **options) for offset in range(best_of)]
        photos = album if reward.scorer == self.scorer.name else album.photos
        rewards = reward.score([story.text for story in stories], [photos] * best_of)
        best = max(range(best_of), key=lambda index: (stories[index].finished, rewards[index]))
        return replace(stories[best], made_with=stories[0].made_with | reward.record(best_of))

    def retell(
        self, story: Story, index: int, *, note: str | None = None, seed: int | None = None, language: str | None = None
    ) -> Story:
        """The story with one sentence, counted from 0, told anew to fit between its neighbours.

        Args:
            note: Your own words for that sentence's photo. They stay in the story's `notes`.
            seed: Another telling.
            language: In place of the story's own.
        """
        seeds = [seed, *(_RETELLINGS * (seed or 0) + more for more in range(1, _RETELLINGS))]
        language = language or story.made_with.get("language")
        writers = (self._writer(each, language=language, sentences_per_image=1) for each in seeds)
        return retell(
            story, index, note, writers, lambda photos, notes: self.settings.album_of(self._read(photos, notes))
        )

    def caption(self, images: Any, *, language: str | None = None) -> list[str]:
        """One literal sentence for each photo, fit for alt text."""
        writer = self._writer(language=language)
        writer.settings = settings_for(writer.settings, CAPTIONING)
        return captions(writer.settings.album_of(self._read(images)), writer)

    def made_with(
        self, instruction: str | None = None, opening: str | None = None, seed: int | None = None, **options: Any
    ) -> dict[str, Any]:
        """What a story told with these arguments records of its making."""
        return self._made_with(self._writer(seed, **options), instruction, opening)

    def _draft(
        self,
        writer: Writer,
        images: Any,
        instruction: str | None,
        opening: str | None,
        notes: Notes | None,
        title: str | None,
        dates: Entries | None = None,
        places: Entries | None = None,
    ) -> Draft:
        """All that can be refused is, before the photos are embedded."""
        if isinstance(images, Album):  # It may bring its own word lists.
            writer = copy(writer)
            writer.settings = writer.settings.model_copy(update=dict(writer.settings.album_of(images).reading))
        else:
            images = photos_of(images)
        made_with = self._made_with(writer, instruction, opening)
        brief = writer.settings.shaped(writer.format.brief(instruction, opening))
        dates, places = for_each_photo(dates, len(images), "dates"), for_each_photo(places, len(images), "places")
        news, title = news_of(dates, places), " ".join((title or "").split())
        album = with_news(writer.settings.album_of(self._read(images, notes)), news)
        return Draft(album, brief, made_with, title, dates, places)

    def _read(self, images: Any, notes: Notes | None = None) -> Album:
        return read_photos(images, scorer=self.scorer, notes=notes, captioner=self.captioner)

    def _writer(
        self, seed: int | None = None, record: bool = False, language: str | None = None, **options: Any
    ) -> Writer:
        """Made anew for each call, since `model` and `tokenizer` may have been trained or replaced meanwhile."""
        settings = {name: options.pop(name) for name in Settings.model_fields if name in options}
        if config := options.pop("generation_config", None):
            names = config.to_diff_dict().keys() - {"transformers_version", "_from_model_config"}
            options = {name: getattr(config, name) for name in sorted(names)} | options
        if options.get("num_return_sequences", 1) != 1:
            raise ValueError("tell returns one story; for another, pass a seed in place of num_return_sequences")
        chosen, language = settings_for(self.settings, settings), language_name(language) or self.language
        if isinstance(self.model, ServedModel):
            check_served(chosen, options)
            return ServedWriter(self.model, ServedFormat(None, None, self._names, language), chosen, seed, options)
        form = format_of(self.model, self.tokenizer, self._names, language)
        return LocalWriter(self.model, form, chosen, seed, record, options)

    def _made_with(self, writer: Writer, instruction: str | None, opening: str | None) -> dict[str, Any]:
        if instruction and not writer.format.follows_instructions:
            raise ValueError(f"{self._name} cannot follow an instruction; use an instruction-tuned model")
        writer.format.language_for(instruction)
        return {
            "model": self._name,
            "scorer": self.scorer.name,
            "captioner": name_of(self.captioner) if self.captioner else None,
            "preset": self._preset,
            **writer.made_with,
            "word_lists": writer.settings.check_word_lists(),
            "instruction": instruction or None,
            "opening": " ".join((opening or "").split()) or None,
            "names": self._names,
            **({"language": writer.format.language} if writer.format.language else {}),
            "generate": {name: value for name, value in writer.options.items() if _is_plain(value)},
            "seed": writer.seed,
            "version": _VERSION,
        }

    def _bundle(self, names: Names) -> Bundle:
        setup, texts = describe_setup(self.scorer, self.captioner, self._preset, self.settings, names)
        if isinstance(self.model, ServedModel):
            settings = {name: setup.settings[name] for name in SERVED_SETTINGS}
            setup = replace(setup, served_model=self._name, settings=settings)
        return Bundle(self.model, self.tokenizer, replace(setup, language=self.language), texts)


def each_or_its_error(work: Callable[[list[Any]], list[Any]], batch: list[Any], errors: Any) -> list[Any]:
    """A batch that fails is done an item at a time, so that only the bad one is lost."""
    try:
        return work(batch)
    except ServerError:  # Every other item would wait for the same failure.
        raise
    except errors as error:
        if len(batch) == 1:
            return [error]
    return [outcome for item in batch for outcome in each_or_its_error(work, [item], errors)]


def _blame(index: int, error: Exception, on_error: OnError | None) -> None:
    """An error in one of several albums says which, or goes to `on_error`."""
    if not on_error:
        # A program may catch FileNotFoundError, but a library's own error may not be made from a message alone.
        built_in = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
        kind = ValueError if isinstance(error, ValueError) else built_in
        raise kind(f"album {index} (counted from 0): {error}") from error
    on_error(index, error)


def _is_plain(value: Any) -> bool:
    """Whether JSON can hold it."""
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, int | float | str)
