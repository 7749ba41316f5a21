"""From photos to a `Story` in one call."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .. import __version__
from ..data.defaults import DEFAULT_MODEL, DEFAULT_SCORER
from ..data.folders import photos_of
from ..data.written_forms import Names, check_names, sentences_in_prose, to_vist_form
from ..decoding.language_model import check_causal, lay_out_for_speed, load_language_model
from ..decoding.planner import VisualPlanner
from ..decoding.prompts import follows_instructions, profile_of
from ..decoding.record import Step
from ..decoding.settings import settings_for
from ..decoding.tokens import end_tokens, input_device, token_table
from ..decoding.writing import TextSoFar, left_padded, plain_steps, room_after
from ..scoring.loading import as_scorer, load_scorer
from ..scoring.placement import Device, DType, choose_device, choose_dtype
from ..scoring.reward import RewardModel
from ..scoring.scorer import Scorer
from .draft import WINDOW, Draft
from .sampling import SeededSampling
from .story import Sentence, Story

_TOKENS_PER_WORD = 16  # A byte-level tokenizer needs as many in a script that it hardly knows.
_FREE_LENGTH_TOKENS = 256


@dataclass(frozen=True)
class _Request:
    instruction: str | None
    opening: str
    seed: int | None
    record: bool
    options: dict[str, Any]  # for generate()


class Storyteller:
    """A language model, a scorer and a preset. It builds a `VisualPlanner` per call, so threads can share it.

    Args:
        names: For a model trained on VIST's placeholders, such as `{"female": ["Ada", "Mei"], "location": "Oslo"}`.
        **settings: The planner's settings, in place of the preset's.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        scorer: str | Scorer = DEFAULT_SCORER,
        preset: str = "default",
        names: Names | None = None,
        **settings: Any,
    ) -> None:
        check_causal(model.config)
        check_names(names or {})
        self.model, self.tokenizer = model, tokenizer
        self.settings = settings_for(preset, settings)
        self._preset, self._overrides, self._names = preset, settings, dict(names or {})
        self._profile = profile_of(model, tokenizer)
        self._vist_form = bool(self._profile and self._profile.vist_form)
        if names and not self._profile:
            raise ValueError("names fill the placeholders of a model trained on VIST; this model writes none")
        self.scorer = as_scorer(scorer)

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        scorer: str | Scorer = DEFAULT_SCORER,
        preset: str = "default",
        names: Names | None = None,
        device: Device = None,
        dtype: DType = None,
        device_map: str | dict[str, Any] | None = None,
        **settings: Any,
    ) -> Self:
        """`device` and `dtype` are as in `load_scorer`, and hold for both models. `device_map` spreads the first."""
        settings_for(preset, settings)  # Refused before anything is downloaded.
        place = choose_device(device)
        loaded, tokenizer = load_language_model(model, dtype=choose_dtype(dtype, place), device_map=device_map or place)
        lay_out_for_speed(loaded)
        scorer = load_scorer(scorer, device=device, dtype=dtype) if isinstance(scorer, str) else scorer
        return cls(loaded, tokenizer, scorer=scorer, preset=preset, names=names, **settings)

    def tell(
        self,
        images: Any,
        *,
        instruction: str | None = None,
        opening: str | None = None,
        seed: int | None = None,
        record: bool = True,
        on_text: Callable[[str], Any] | None = None,
        **generate_kwargs: Any,
    ) -> Story:
        """Tell the story of one album: photos, or a folder.

        Args:
            instruction: Who, where and in what tone. It needs an instruction-tuned model.
            opening: The story's first words.
            seed: Sample, at `temperature` 0.8 and `top_k` 8 unless they are given. Without it, search is greedy.
            record: Keep what the planner weighed, for the storyboard.
            on_text: Called after each token with the story so far, whose last words may still change.
            **generate_kwargs: For `generate()`, which is called once for every eight photos or so.
        """
        request = self._request(instruction, opening, seed, record, generate_kwargs)
        return self._tell([images], request, on_text)[0]

    def tell_many(
        self,
        albums: Sequence[Any],
        *,
        instruction: str | None = None,
        opening: str | None = None,
        seed: int | None = None,
        record: bool = False,
        batch_size: int = 8,
        **generate_kwargs: Any,
    ) -> list[Story]:
        """`tell` for several albums, a batch at a time."""
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        if isinstance(albums, str | os.PathLike):
            raise TypeError("tell_many takes a list of albums; for one album, use tell")
        request = self._request(instruction, opening, seed, record, generate_kwargs)
        albums = list(albums)
        batches = (albums[at : at + batch_size] for at in range(0, len(albums), batch_size))
        return list(chain.from_iterable(self._tell(batch, request) for batch in batches))

    def tell_best(self, images: Any, reward: RewardModel, best_of: int, *, seed: int = 0, **options: Any) -> Story:
        """The story that `reward` ranks first among those of `best_of` seeds. `options` are those of `tell`."""
        if best_of < 1:
            raise ValueError(f"best_of must be at least 1, not {best_of}")
        stories = [self.tell(images, seed=seed + offset, **options) for offset in range(best_of)]
        rewards = reward.score([story.text for story in stories], [stories[0].photos] * best_of)
        best = max(range(best_of), key=lambda index: (stories[index].finished, rewards[index]))
        return replace(stories[best], made_with={**stories[0].made_with, "best_of": best_of})

    def _request(
        self, instruction: str | None, opening: str | None, seed: int | None, record: bool, options: dict[str, Any]
    ) -> _Request:
        self._check_instruction(instruction)
        if options.get("num_return_sequences", 1) != 1:
            raise ValueError("tell returns one story; for another, pass a seed in place of num_return_sequences")
        return _Request(instruction or None, " ".join((opening or "").split()), seed, record, options)

    def _check_instruction(self, instruction: str | None) -> None:
        if instruction and not follows_instructions(self.tokenizer, self._profile):
            raise ValueError(f"{self.model.name_or_path} cannot follow an instruction; use an instruction-tuned model")

    def _tell(
        self, albums: Sequence[Any], request: _Request, on_text: Callable[[str], Any] | None = None
    ) -> list[Story]:
        opening = to_vist_form(request.opening) if self._vist_form else request.opening
        drafts = [Draft(photos_of(album), self.settings.sentences_per_image, opening) for album in albums]
        while unfinished := [index for index, draft in enumerate(drafts) if draft.finished is None]:
            written = self._write([drafts[index] for index in unfinished], request, on_text)
            for index, draft in zip(unfinished, written, strict=True):
                drafts[index] = draft
        return [self._story(draft, request) for draft in drafts]

    def _write(self, drafts: list[Draft], request: _Request, on_text: Callable[[str], Any] | None) -> list[Draft]:
        """The next window of each draft."""
        options = {"do_sample": False, **request.options, "return_dict_in_generate": False}
        end_ids = end_tokens(self.model, self.tokenizer, options.pop("eos_token_id", None))
        planner = VisualPlanner(
            [list(draft.window) for draft in drafts],
            self.model,
            self.tokenizer,
            scorer=self.scorer,
            preset=self._preset,
            opening=[draft.opening for draft in drafts],
            eos_token_id=end_ids or None,
            record=request.record,
            **self._overrides,
        )
        prompts = planner.prompt([{"role": "user", "content": request.instruction}] if request.instruction else None)
        pad = self.tokenizer.pad_token_id if self.tokenizer.pad_token_id is not None else self.tokenizer.eos_token_id
        inputs = left_padded(self.tokenizer, prompts, pad or 0)
        length = inputs["input_ids"].shape[1]

        processors = [*options.pop("logits_processor", []), planner]
        if request.seed is not None:
            sampling = {name: options.pop(name) for name in ("temperature", "top_k", "top_p") if name in options}
            processors.append(SeededSampling([f"{request.seed} {prompt}" for prompt in prompts], **sampling))
            options["do_sample"] = False
        if self._vist_form and not self._names:  # With no names to give, a story is better without placeholders.
            brackets = token_table(self.tokenizer).brackets.nonzero()[:, 0].tolist()
            options["suppress_tokens"] = [*options.get("suppress_tokens", []), *brackets]
        if on_text:

            def show(text: str) -> None:
                on_text(self._story(drafts[0].continued(prompts[0], [Step(text=text)], False), request).text)

            options["streamer"] = TextSoFar(self.tokenizer, show)
        if "max_length" not in options:
            options["max_new_tokens"] = room_after(self.model, length, options.get("max_new_tokens") or self._budget())

        inputs = {name: tensor.to(input_device(self.model)) for name, tensor in inputs.items()}
        options = {"pad_token_id": pad, "eos_token_id": end_ids or None, **options}
        rows = self.model.generate(**inputs, logits_processor=processors, **options).tolist()
        continued = []
        for index, (draft, prompt, row) in enumerate(zip(drafts, prompts, rows, strict=True)):
            steps = planner.steps(row, index) if request.record else plain_steps(self.tokenizer, row[length:], end_ids)
            continued.append(draft.continued(prompt, steps, ended=not set(end_ids).isdisjoint(row[length:])))
        return continued

    def _budget(self) -> int:
        """Tokens enough for a window's sentences at their longest. The planner ends the story well before."""
        sentences = WINDOW * (self.settings.sentences_per_image or 0)
        return sentences * self.settings.max_sentence_words * _TOKENS_PER_WORD or _FREE_LENGTH_TOKENS

    def _story(self, draft: Draft, request: _Request) -> Story:
        texts = [" ".join(line.text.split()) for line in draft.lines]
        if self._profile:
            texts = sentences_in_prose(texts, self._names, request.opening)
        sentences = tuple(
            Sentence(text, draft.photo_of(index), draft.photos[draft.photo_of(index)], line.steps * request.record)
            for index, (text, line) in enumerate(zip(texts, draft.lines, strict=True))
        )
        text = "".join(line.gap + text for text, line in zip(texts, draft.lines, strict=True)).strip()
        made_with = self.made_with(request.instruction, request.opening, request.seed, **request.options)
        return Story(text, sentences, bool(draft.finished), tuple(draft.photos), made_with)

    def made_with(
        self, instruction: str | None = None, opening: str | None = None, seed: int | None = None, **options: Any
    ) -> dict[str, Any]:
        """What a story told with these arguments records of its making."""
        self._check_instruction(instruction)
        return {
            "model": self.tokenizer.name_or_path if self._profile else self.model.name_or_path,
            "scorer": self.scorer.name,
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "preset": self._preset,
            "settings": self.settings.as_json(),
            "instruction": instruction or None,
            "opening": " ".join((opening or "").split()) or None,
            "names": self._names,
            "generate": {name: value for name, value in options.items() if isinstance(value, int | float | str)},
            "seed": seed,
            "version": __version__,
        }
