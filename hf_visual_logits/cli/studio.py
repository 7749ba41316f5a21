"""Tell, correct and download a story in the browser."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from ..studio import limits
from . import telling
from .messages import say
from .options import count

_LAST_PORT = 65535


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", type=Path, metavar="FOLDER", help="photos to begin with; more can be added in the page")
    add("--photos", type=count, default=8, metavar="N", help="pick N photos of a folder (default: %(default)s)")
    add("--by-time", action="store_true", help="order FOLDER's photos by the time taken, not by name")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s, this computer only)")
    add("--port", type=count, metavar="N", help="(default: the first free one from 7860)")
    add("--no-browser", action="store_true", help="only print the address")
    telling.add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    _check(args)
    from tqdm.auto import tqdm

    from ..photos.library import read_library

    library = read_library(args.folder, args.by_time) if args.folder else None
    say("Loading the models. The first time, they are downloaded.")
    teller = telling.load_storyteller(args)
    from ..studio.app import Studio
    from ..studio.gate import is_loopback

    total = len(library.photos) if library else 0
    with tqdm(total=total, desc="Looking at the photos", unit="photo", disable=total <= args.photos or None) as bar:
        studio = Studio(teller, library, photos=args.photos, on_progress=lambda seen, _: bar.update(seen - bar.n))
    with studio:
        try:
            url = studio.launch(args.host, args.port, open_browser=not args.no_browser)
        except OSError as error:
            place = f"port {args.port} of {args.host}" if args.port else args.host
            raise OSError(f"cannot listen on {place}; choose another --port or --host") from error
        if not is_loopback(args.host):
            seen = f", and see the photos of {args.folder}" if args.folder else ""
            say(f"There is no password: anyone who can reach this address can use the studio{seen}.")
        say(f"The studio is at {url}")
        say("Download your story before you stop the studio with Ctrl+C.")
        studio.wait()


def _check(args: argparse.Namespace) -> None:
    """What can be refused is, before the models load."""
    if find_spec("gradio") is None:
        raise ImportError("the studio needs Gradio: pip install 'hf-visual-logits[studio]'")
    if args.folder and not args.folder.is_dir():
        raise ValueError(f"{args.folder}: not a folder; single photos and saved stories are opened in the page")
    if args.by_time and not args.folder:
        raise ValueError("--by-time needs a FOLDER")
    if args.photos > limits.STORY_PHOTOS:
        raise ValueError(f"--photos {args.photos}: a story in the studio holds up to {limits.STORY_PHOTOS} photos")
    if args.port and args.port > _LAST_PORT:
        raise ValueError(f"--port {args.port}: ports end at {_LAST_PORT}")
    if not args.host.strip():
        raise ValueError("--host is empty; give an address, such as 127.0.0.1")
