"""What the commands that write share: the options that make a story, and the teller that they describe."""

import argparse
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.defaults import DEFAULT_MODEL, DEFAULT_SCORER, LARGE_WRITER, SMALL_WRITER
from .messages import quieten_libraries, say
from .options import add_overwrite, count, seed

if TYPE_CHECKING:
    from ..data.albums import Album
    from ..telling.story import Story
    from ..telling.storyteller import Storyteller

_BEST_OF = 4
_MODEL_OPTIONS = ("scorer", "captioner", "preset", "device", "dtype", "device_map")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the story").add_argument
    add("--instruction", metavar="TEXT", help="who, where and in what tone; the model must follow instructions")
    add("--opening", metavar="TEXT", help="the first words")
    add("--seed", type=seed, metavar="N", help="another telling")
    add(
        "--names",
        action="append",
        default=[],
        metavar="KIND=NAME,...",
        help="such as female=Ada,Mei,location=Oslo",
    )
    add("--reward", type=Path, metavar="DIR", help="keep the sampled story that this reward model ranks first")
    add("--best-of", type=count, metavar="N", help=f"stories to sample for --reward (default: {_BEST_OF})")
    add("--max-new-tokens", type=count, metavar="N", help="by default, enough for every photo")
    add_model_arguments(parser)

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the story as one row of a stories file")
    add("--html", type=Path, metavar="FILE", help="also write a storyboard")
    add_overwrite(parser)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add("--model", help=f"a hub id, a folder, or {SMALL_WRITER} for speed (default: {LARGE_WRITER} where it is quick)")
    add("--scorer", help=f"(default: {DEFAULT_SCORER})")
    add("--captioner", metavar="MODEL", help="an image-to-text model to describe the photos, which is slower")
    add("--preset", help="default, fast, paper or magic")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting in place of the preset's")
    add("--device", help="such as cpu, cuda:1 or mps (default: a GPU where there is one)")
    add("--dtype", choices=["float32", "bfloat16", "float16"], help="(default: the quickest that the device has)")
    add("--device-map", metavar="MAP", help="such as auto, to spread the language model over GPUs, memory and disk")
    add("--scorer-device", metavar="DEVICE", help="(default: --device)")


def model_inputs(args: argparse.Namespace) -> Iterator[Path]:
    """The files that the options have the models read: those of local models, word lists and vocabularies."""
    settings = dict(map(_setting, getattr(args, "set", ())))
    named = [getattr(args, name, None) for name in ("model", "scorer", "captioner", "reward")]
    for value in (settings.get("lexicon"), settings.get("vocabulary")):
        named += value if isinstance(value, list) else str(value or "").split(",")
    for path in (Path(str(name).strip()) for name in named if name):
        yield from path.glob("*") if path.is_dir() else [path]


def asked_for(args: argparse.Namespace) -> dict[str, Any]:
    """The part of a story's `made_with` that the options alone decide."""
    from ..decoding.presets import settings_for

    given = dict(map(_setting, args.set))
    settings = settings_for(args.preset or "default", given).as_json()
    asked: dict[str, Any] = {"settings": {name: settings[name] for name in given}}
    asked |= {
        name: value for name in ("model", "preset") if (value := getattr(args, name)) not in (None, DEFAULT_MODEL)
    }
    if "seed" in args:
        asked["seed"] = (args.seed or 0) if args.reward else args.seed
        asked |= {"instruction": args.instruction or None, "opening": " ".join((args.opening or "").split()) or None}
    return asked


def load_storyteller(args: argparse.Namespace, names: dict[str, list[str]] | None = None) -> "Storyteller":
    """From the options of `add_model_arguments`. What can be refused is refused before a model loads."""
    settings = dict(map(_setting, args.set))
    quieten_libraries()
    from ..decoding.album import check_word_lists
    from ..decoding.presets import settings_for
    from ..scoring.loading import load_scorer
    from ..telling.loading import check_names_usable, source_of
    from ..telling.saved_setup import load_setup
    from ..telling.storyteller import Storyteller

    options = {name: value for name in _MODEL_OPTIONS if (value := getattr(args, name))}
    checked = settings_for(args.preset or "default", settings)
    if args.scorer_device:  # The scorer then loads first, ahead of the checks that `from_pretrained` makes.
        check_word_lists(checked)
        check_names_usable(args.model, names)
        is_named = args.model not in (None, DEFAULT_MODEL)
        scorer = args.scorer or (load_setup(source_of(args.model)).named("scorer") if is_named else DEFAULT_SCORER)
        options["scorer"] = load_scorer(scorer, device=args.scorer_device, dtype=args.dtype)
    storyteller = Storyteller.from_pretrained(args.model, names=names or None, **options, **settings)
    if not args.model:
        say("The writer is {model}, in {dtype}.".format_map(storyteller.made_with()))
    return storyteller


class Teller:
    """A `Storyteller` with the command line's options."""

    def __init__(self, args: argparse.Namespace) -> None:
        if args.best_of and not args.reward:
            raise ValueError("--best-of needs --reward DIR")
        names = _names(args.names)
        quieten_libraries()
        from ..scoring.reward import RewardModel

        self._record = bool(args.html)
        self._reward = RewardModel.load(args.reward) if args.reward else None
        self.storyteller = load_storyteller(args, names)
        self._options = {"instruction": args.instruction, "opening": args.opening, "seed": args.seed}
        if args.max_new_tokens:
            self._options["max_new_tokens"] = args.max_new_tokens
        self.made_with = self.storyteller.made_with(**self._options)
        if self._reward:
            self._options["seed"] = args.seed or 0
            self.made_with |= {
                "seed": args.seed or 0,
                "reward": str(args.reward),
                "best_of": args.best_of or _BEST_OF,
            }

    def tell(self, photos: Any, on_text: Callable[[str], Any] | None = None, **own: Any) -> "Story":
        """`own` are this story's notes and title, and its instruction or opening in place of the command's."""
        options = {**self._options, "record": self._record, **own}
        if self._reward:
            story = self.storyteller.tell_best(photos, self._reward, self.made_with["best_of"], **options)
        else:
            story = self.storyteller.tell(photos, on_text=on_text, **options)
        return self._stamped(story, own)

    def tell_many(self, albums: list["Album"]) -> list["Story"]:
        if self._reward or len(albums) == 1:  # Alone, an album's error does not name its place in a batch.
            return [self.tell(album.images, **album.options) for album in albums]
        names = {name for album in albums for name in album.options}
        each = {name: [album.options.get(name, self._options.get(name)) for album in albums] for name in names}
        options: dict[str, Any] = {"record": self._record, "batch_size": len(albums), **self._options, **each}
        stories = self.storyteller.tell_many([album.images for album in albums], **options)
        return [self._stamped(story, album.options) for story, album in zip(stories, albums, strict=True)]

    def row(self, id: str, story: "Story") -> dict[str, Any]:
        return story.as_json(id)

    def _stamped(self, story: "Story", own: dict[str, Any]) -> "Story":
        """With the command's own record of its making, which a resumed job is held against."""
        return replace(story, made_with=self.made_with | {name: own[name] for name in own if name in self.made_with})


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, not {text!r}")
    with suppress(ValueError):
        return name.replace("-", "_"), json.loads("null" if value.lower() == "none" else value)
    return name.replace("-", "_"), value


def _names(given: list[str]) -> dict[str, list[str]]:
    """A name without a kind is of the kind before it."""
    names: dict[str, list[str]] = {}
    kind = None
    for part in filter(str.strip, ",".join(given).split(",")):
        new_kind, _, name = part.rpartition("=")
        if not (kind := new_kind.strip().lower() or kind) or not name.strip():
            raise ValueError(f"--names takes KIND=NAME, as in male=Sam,female=Ada,Mei; not {part!r}")
        names.setdefault(kind, []).append(name.strip())
    return names
