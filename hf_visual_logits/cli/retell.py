"""Tell one sentence of a saved story anew, or put your own in its place."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..text.languages import language_asked_in
from .messages import quieten_libraries, say, say_unused
from .options import add_overwrite, count, seed
from .telling import MODEL_OPTIONS, add_model_arguments, load_storyteller, model_inputs

if TYPE_CHECKING:
    from ..formats.story import Story
    from ..telling.storyteller import Storyteller


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("story", type=Path, metavar="STORY.json", help="from tell --save")
    add("number", type=count, metavar="N", help="the sentence, counted from 1")
    add("--note", metavar="TEXT", help="what its photo shows, in your words")
    add("--seed", type=seed, metavar="N", help="another telling")
    add("--text", metavar="TEXT", help="your own sentence; no model is loaded")
    add("--output", type=Path, metavar="FILE", help="save here, and leave STORY.json as it is")
    add_overwrite(parser)

    add_model_arguments(parser, "By default, those that told the story.")


def run(args: argparse.Namespace) -> None:
    unused = [name for name in ("note", "seed", "set", *MODEL_OPTIONS) if getattr(args, name) not in (None, [])]
    if args.text is not None and unused:
        raise ValueError(f"--text is the whole sentence, so --{unused[0].replace('_', '-')} would have no effect")

    from ..formats.outputs import Output, check_outputs
    from ..formats.story import Story

    story, index = Story.load(args.story, missing_ok=True), args.number - 1  # Retelling opens no photo.
    if index >= len(story.sentences):
        raise ValueError(f"there is no sentence {args.number}: {args.story} has {len(story.sentences)}")
    output = Output(args.story, "retell")
    if args.output and args.output.resolve() != args.story.resolve():
        output = Output(args.output, "retell --output", args.overwrite)
        check_outputs([output], [args.story, *story.photo_files, *model_inputs(args)])

    if args.text is None:
        retold = _storyteller(story, args).retell(story, index, note=args.note, seed=args.seed, language=args.language)
    else:
        retold = story.with_sentence(index, args.text)
    old, new = story.sentences[index].text, retold.sentences[index].text
    try:
        retold.write(output)
    except ValueError as error:  # Loading a model takes long enough for someone to correct another sentence meanwhile.
        raise ValueError(f"{error}. This sentence is not saved: {new}") from error
    print(retold.text)
    if new == old and args.text is None:
        say(f"Sentence {args.number} came out the same. For another, give a --note or a different --seed.")
    else:
        say(f"Saved in {output.path}. Sentence {args.number} was: {old}")
    say_unused(retold.unused_names)


def _storyteller(story: "Story", args: argparse.Namespace) -> "Storyteller":
    quieten_libraries()
    from ..decoding.settings import settings_for

    made_with = story.made_with
    if made_with.get("served") and not (args.base_url or args.model):
        raise ValueError(
            f"{args.story} was told by a served model, {made_with.get('model')}; give its --base-url, or a --model"
        )
    kept = ["scorer", "names", "language"]
    if made_with.get("served") or not args.base_url:  # A local model's name may be a path, and is not for a server.
        kept += ["model", "preset", "settings"]
    options = {name: made_with[name] for name in kept if made_with.get(name)}
    options |= {"language": asked} if (asked := language_asked_in(made_with.get("instruction"))) else {}
    earlier = options.pop("settings", {})
    settings = {} if args.preset else earlier
    try:
        settings_for("default" if args.preset else options.get("preset", "default"), settings)
    except ValueError as error:
        raise ValueError(f"{args.story}: its settings cannot be used again ({error}); choose a --preset") from error
    return load_storyteller(args, settings, **options)
