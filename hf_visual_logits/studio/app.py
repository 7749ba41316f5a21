"""The studio: a page in the browser where photos become a book."""

import signal
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self

from ..extras import from_extra
from ..photos.library import Library, Place, read_library
from ..telling.storyteller import Storyteller
from . import limits
from .adding import batch_of
from .desk import Workshop
from .jobs import Progress
from .models import Models
from .shelf import Shelf
from .store import Store, stories_folder

with from_extra("studio", "the studio"):
    from .listening import Listener


class Studio:
    """Serves one `Storyteller` to any number of browsers. Use it in a `with` block, whose end stops it.

    Args:
        folder: Photos that every new story begins with. Any browser that is shown them is also shown their stories.
            The folder in which stories are kept may be given too, and shows them all.
        photos: How many are picked from the folder, and from each batch that is added.
        on_progress: Called with how many of the folder's photos have been looked at, and how many there are.
    """

    def __init__(
        self,
        teller: Storyteller,
        folder: Place | Library | None = None,
        *,
        photos: int = 8,
        on_progress: Progress | None = None,
    ) -> None:
        if not 1 <= photos <= limits.STORY_PHOTOS:
            raise ValueError(f"a story in the studio holds 1 to {limits.STORY_PHOTOS} photos, not {photos}")
        store, models = Store(stories_folder()), Models(teller, photos)
        root, batch = None if folder is None else _root_of(folder), None
        if folder is not None and root != store.root:
            batch = batch_of(folder if isinstance(folder, Library) else read_library(folder), models.pick, on_progress)
        # Two stories at once would take as long, and twice the memory.
        self.shelf = Shelf(store, Workshop(models, ThreadPoolExecutor(1), ThreadPoolExecutor(1)), root, batch)
        self._listeners: list[Listener] = []

    def launch(self, host: str = "127.0.0.1", port: int | None = None, *, open_browser: bool = False) -> str:
        """Start serving in the background, and give the link. Without `port`, the first free one from 7860.

        Where other computers can reach `host`, the link holds a secret, without which they are not shown the folder.
        """
        self._listeners.append(listener := Listener(self.shelf, host, port))
        if open_browser:
            webbrowser.open(listener.url)
        return listener.url

    def wait(self) -> None:
        """Until Ctrl+C, or until a container is stopped."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            for listener in self._listeners:
                while listener.thread.is_alive():
                    listener.thread.join(1)  # On Windows, Ctrl+C does not end an endless wait.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for listener in self._listeners:
            listener.close()
        self.shelf.close()
        self.shelf.workshop.writer.shutdown()
        self.shelf.workshop.printer.shutdown()


def _root_of(folder: Place | Library) -> Path | None:
    if not isinstance(folder, Library):
        return Path(folder).resolve()
    roots = (photo.path.absolute().parents[len(Path(photo.name).parts) - 1].resolve() for photo in folder.photos)
    return next(roots, None)
