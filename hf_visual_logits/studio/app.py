"""The Gradio app."""

import signal
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import gradio as gr
from starlette.middleware import Middleware

from ..photos.file_names import PHOTO_SUFFIXES, PICTURE_SUFFIXES
from ..photos.library import Library, Place, read_library
from ..photos.set_aside import EXPORT_MARKER
from ..telling.storyteller import Storyteller
from . import limits
from .adding import Batch, Progress, pick_from_library
from .files import file_routes
from .gate import Gate, is_loopback
from .session import Workshop
from .tabs import Tabs
from .uploads import Uploads

_PAGE = files(__package__) / "page"


class Studio:
    """Serves one `Storyteller` to any number of tabs. Use it in a `with` block, whose end deletes their photos.

    Args:
        folder: Photos that every tab begins with, and so that every visitor sees.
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
        library = folder if folder is None or isinstance(folder, Library) else read_library(folder)
        batch = pick_from_library(library, teller.scorer, photos, on_progress) if library else Batch()
        self._storage = TemporaryDirectory(prefix="hf-visual-logits-studio-")
        self._worker = ThreadPoolExecutor(1)  # Two stories at once would take as long, and twice the memory.
        uploads = Uploads(Path(self._storage.name))
        self.tabs = Tabs(Workshop(teller, self._worker, uploads, photos, batch, _takes_instructions(teller)))
        self.blocks = _blocks(self.tabs)

    def launch(self, host: str = "127.0.0.1", port: int | None = None, *, open_browser: bool = False) -> str:
        """Start serving in the background, and give the address. Without `port`, the first free one from 7860."""
        # Whatever is not set here, Gradio takes from the environment: a public link, for one.
        _, url, _ = self.blocks.launch(
            server_name=f"[{host}]" if ":" in host and not host.startswith("[") else host,
            server_port=port,
            inbrowser=open_browser,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            pwa=False,
            num_workers=0,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            theme=_theme(),
            app_kwargs={"routes": file_routes(self.tabs), "middleware": [Middleware(Gate, local=is_loopback(host))]},
        )
        return url

    def wait(self) -> None:
        """Until Ctrl+C. A kill or a closed terminal ends it in the same way, so that no upload is left on disk."""
        for name in signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP"}:
            if signal.getsignal(signal.Signals[name]) is signal.SIG_DFL:  # not under nohup
                signal.signal(signal.Signals[name], signal.default_int_handler)
        self.blocks.block_thread()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.blocks.close(verbose=False)
        self.tabs.close()
        self._worker.shutdown()
        self._storage.cleanup()


def _blocks(tabs: Tabs) -> gr.Blocks:
    """One custom component. Gradio's own lose their state at a reload, and keep uploads where any visitor can ask."""

    def call(message: Any) -> dict[str, Any]:
        return tabs.call(message)

    facts = {
        "photoBytes": limits.PHOTO_BYTES,
        "storyBytes": limits.STORY_BYTES,
        "tabFiles": limits.TAB_FILES,
        "storyPhotos": limits.STORY_PHOTOS,
        "characters": limits.CHARACTERS,
        "picks": tabs.workshop.picks,
        "suffixes": sorted(PHOTO_SUFFIXES),
        "namedOnly": [*sorted(PICTURE_SUFFIXES), EXPORT_MARKER],
        "takesInstructions": tabs.workshop.takes_instructions,
    }
    with gr.Blocks(title="Photo story studio", analytics_enabled=False, fill_width=True) as blocks:
        gr.HTML(
            html_template=_read("studio.html"),
            head=f"<style>{_read('studio.css')}</style>",
            js_on_load="\n".join(map(_read, ("connection.js", "drawing.js", "files.js", "controls.js"))),
            server_functions=[call],
            apply_default_css=False,
            facts=facts,
        )
    return blocks


def _theme() -> gr.themes.Base:
    """With the system's fonts, since a theme's own may come from another host."""
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    return theme.set(body_background_fill="#faf8f4", body_background_fill_dark="#17181b")


def _read(name: str) -> str:
    return (_PAGE / name).read_text("utf-8")


def _takes_instructions(teller: Storyteller) -> bool:
    try:
        teller.made_with(instruction="Names: Ada.")
    except ValueError:
        return False
    return True
