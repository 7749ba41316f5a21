"""Tell the story of a rocket launch, from photographs that scikit-image ships."""

import argparse
import json
from importlib.resources import files
from pathlib import Path

from . import telling
from .options import output_of
from .tell import wrap_up

_PHOTOS = ("rocket.jpg", "astronaut.png", "hubble_deep_field.jpg")

add_arguments = telling.add_arguments


def run(args: argparse.Namespace) -> None:
    from ..formats.outputs import check_outputs

    photos = [Path(str(files("skimage.data") / name)) for name in _PHOTOS]
    page = output_of(args, "html")
    check_outputs([page], [*photos, *telling.model_inputs(args)])
    options = telling.story_options(args)
    story = telling.tell(telling.load_storyteller(args), photos, **options)
    if args.json:
        print(json.dumps(story.as_json("demo")))
    else:
        for sentence in story.sentences:
            print(f"{_PHOTOS[sentence.image]:<{max(map(len, _PHOTOS))}}  {sentence.text}")
    wrap_up(story, "A photo story", page)
