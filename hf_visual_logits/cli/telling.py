"""What the commands that write share: the options that make a story, and the teller that they describe."""

import argparse
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..models.defaults import API_KEY, DEFAULT_MODEL, DEFAULT_SCORER, LARGE_WRITER, SERVER_TIMEOUT, SMALL_WRITER
from ..text.languages import language_asked_in, language_name
from .messages import quieten_libraries, say
from .options import add_overwrite, amount, count, seed

if TYPE_CHECKING:
    from ..formats.story import Story
    from ..telling.storyteller import Storyteller

_BEST_OF = 4
MODEL_OPTIONS = (
    *("model", "scorer", "captioner", "preset", "language", "base_url", "timeout"),
    *("device", "scorer_device", "dtype", "device_map", "quantize"),
)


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


def add_model_arguments(parser: argparse.ArgumentParser, about: str | None = None) -> None:
    add = parser.add_argument_group("models", about).add_argument
    add(
        "--model",
        help=f"a hub id, a folder, a .gguf file or {SMALL_WRITER} (default: {LARGE_WRITER} where it is quick)",
    )
    add("--base-url", metavar="URL", help=f"an OpenAI-compatible API that serves --model; its key is in {API_KEY}")
    add("--timeout", type=amount, metavar="SECONDS", help=f"for each of that API's answers (default: {SERVER_TIMEOUT})")
    add("--language", metavar="NAME", help="such as German; it needs a chat model, here or served")
    add("--preset", help="default, fast, paper or magic")
    add_seeing_arguments(add)
    add("--device-map", metavar="MAP", help="such as auto, to spread the language model over GPUs, memory and disk")
    add("--quantize", action="store_const", const=True, help="the language model in 8 bits on a CPU, or 4 on a GPU")
    add("--scorer-device", metavar="DEVICE", help="(default: --device)")


def add_seeing_arguments(add: Callable[..., Any]) -> None:
    add("--scorer", help=f"(default: {DEFAULT_SCORER})")
    add("--captioner", metavar="MODEL", help="an image-to-text model to describe the photos, which is slower")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting in place of the preset's")
    add("--device", help="such as cpu, cuda:1 or mps (default: a GPU where there is one)")
    add("--dtype", choices=["float32", "bfloat16", "float16"], help="(default: the quickest that the device has)")


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    return dict(map(_setting, args.set))


def model_inputs(args: argparse.Namespace) -> Iterator[Path]:
    """The files that the options have the models read: those of local models, word lists and vocabularies."""
    settings = given_settings(args)
    named = [getattr(args, name, None) for name in ("model", "scorer", "captioner", "reward")]
    for value in (settings.get("lexicon"), settings.get("vocabulary")):
        named += value if isinstance(value, list) else str(value or "").split(",")
    for path in (Path(str(name).strip()) for name in named if name):
        yield from path.glob("*") if path.is_dir() else [path]


def asked_for(args: argparse.Namespace) -> dict[str, Any]:
    """The part of a story's `made_with` that the options alone decide."""
    from ..decoding.settings import settings_for

    given = given_settings(args)
    settings = settings_for(args.preset or "default", given).as_json()
    asked: dict[str, Any] = {"settings": {name: settings[name] for name in given}}
    # With a server, the model may be a saved storyteller's folder, and stories record the name that is in it.
    named = ("preset",) if args.base_url else ("model", "preset")
    asked |= {name: value for name in named if (value := getattr(args, name)) not in (None, DEFAULT_MODEL)}
    if args.language:
        asked["language"] = language_name(args.language)
    if "seed" in args:
        asked["seed"] = (args.seed or 0) if args.reward else args.seed
        asked |= {"instruction": args.instruction or None, "opening": " ".join((args.opening or "").split()) or None}
    return asked


def load_storyteller(
    args: argparse.Namespace, earlier: dict[str, Any] | None = None, **unless_given: Any
) -> "Storyteller":
    """From the options of `add_model_arguments`, and `--names`, over a story's `earlier` settings and models."""
    settings, names = given_settings(args), _names(getattr(args, "names", []))
    quieten_libraries()
    from ..decoding.settings import settings_for
    from ..telling.saved_setup import Setup
    from ..telling.storyteller import Storyteller

    settings_for(args.preset or "default", settings)  # or `--set token=...` would pass for another argument
    given = {name: value for name in MODEL_OPTIONS if (value := getattr(args, name))}
    if args.base_url == "":  # such as a shell's variable that is not set
        raise ValueError("--base-url is empty")
    if language := args.language or language_asked_in(getattr(args, "instruction", None)):
        given["language"] = language  # A writer that cannot is then refused before it loads.
    settings = Setup(preset=unless_given.get("preset", "default"), settings=earlier or {}).settings_with(None, settings)
    options: dict[str, Any] = unless_given | given | settings | ({"names": names} if names else {})
    storyteller = Storyteller.from_pretrained(**options)
    if "model" not in options:
        say("The writer is {model}, in {dtype}.".format_map(storyteller.made_with()))
    return storyteller


def story_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those of `tell` or, with a reward, of `tell_best`."""
    if args.best_of and not args.reward:
        raise ValueError("--best-of needs --reward DIR")
    options = {"instruction": args.instruction, "opening": args.opening, "seed": args.seed, "record": bool(args.html)}
    if args.max_new_tokens:
        options["max_new_tokens"] = args.max_new_tokens
    if args.reward:
        quieten_libraries()
        from ..scoring.reward import RewardModel

        options |= {
            "reward": RewardModel.load(args.reward),
            "best_of": args.best_of or _BEST_OF,
            "seed": args.seed or 0,
        }
    return options


def tell(teller: "Storyteller", photos: Any, on_text: Callable[[str], Any] | None = None, **options: Any) -> "Story":
    """With `story_options`. Until a reward has chosen, there is no story to show."""
    return (
        teller.tell_best(photos, **options) if "reward" in options else teller.tell(photos, on_text=on_text, **options)
    )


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
