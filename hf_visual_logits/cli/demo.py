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
    from ..data.outputs import check_outputs

    photos = [Path(str(files("skimage.data") / name)) for name in _PHOTOS]
    page = output_of(args, "html")
    check_outputs([page], [*photos, *telling.model_inputs(args)])
    teller = telling.Teller(args)
    story = teller.tell(photos)
    if args.json:
        print(json.dumps(teller.row("demo", story)))
    else:
        for sentence in story.sentences:
            print(f"{_PHOTOS[sentence.image]:<{max(map(len, _PHOTOS))}}  {sentence.text}")
    wrap_up(story, "A photo story", page)
