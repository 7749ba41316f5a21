"""Tell, correct and download a story in the browser."""

import argparse
from importlib import import_module
from pathlib import Path

from ..extras import from_extra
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
    from ..studio.store import stories_folder

    has_photos = args.folder and args.folder.resolve() != stories_folder().resolve()
    library = read_library(args.folder, args.by_time) if has_photos else None
    say("Loading the models. The first time, they are downloaded.")
    teller = telling.load_storyteller(args)
    from ..studio.app import Studio

    folder, total = library or args.folder, len(library.photos) if library else 0
    with tqdm(total=total, desc="Looking at the photos", unit="photo", disable=total <= args.photos or None) as bar:
        studio = Studio(teller, folder, photos=args.photos, on_progress=lambda seen, _: bar.update(seen - bar.n))
    with studio:
        try:
            url = studio.launch(args.host, args.port, open_browser=not args.no_browser)
        except OSError as error:
            place = f"port {args.port} of {args.host}" if args.port else args.host
            raise OSError(f"cannot listen on {place}; choose another --port or --host") from error
        say(f"The studio is at {url}")
        if "?secret=" in url:
            shown = f" Only those with the whole link see {args.folder}." if args.folder else ""
            say(f"On another device, use this computer's address in it. Anyone who can reach it can add photos.{shown}")
        say(f"Every change is saved in {stories_folder()}. Stop the studio with Ctrl+C.")
        studio.wait()


def _check(args: argparse.Namespace) -> None:
    """What can be refused is, before the models load."""
    with from_extra("studio", "the studio"):
        import_module("starlette")
        import_module("uvicorn")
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
