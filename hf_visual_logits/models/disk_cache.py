"""What is slow to make, kept in the user's cache folder. Any of it may be lost or damaged, and is then made again."""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from xxhash import xxh3_64_hexdigest, xxh3_128

MODELS_KEPT = 4

_DIGEST_BYTES = 16

logger = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("HF_VISUAL_LOGITS_CACHE") or user_cache_path("hf-visual-logits"))


class LayerCache:
    """One model's rounded layers, of `size` bytes in all, in a file each.

    A file ends with a digest of its content and of what that was made from. So a file that is stale, damaged, cut short
    by a kill or being written by another process is simply not found, and no lock is needed. Its successor takes its
    place, so old versions leave nothing behind.
    """

    def __init__(self, model: str, size: int) -> None:
        self._folder = cache_folder() / "eight-bit" / xxh3_64_hexdigest(os.fsencode(model))
        self._size, self._has_room, self._has_failed = size, False, False
        with suppress(OSError):
            os.utime(self._folder)  # It is now the last to be removed.

    def get(self, layer: int, made_from: bytes, make: Callable[[], np.ndarray]) -> np.ndarray:
        """The layer's bytes, as a flat array of int8."""
        path = self._folder / f"{layer}.bin"
        with suppress(OSError):
            content, digest = np.split(np.fromfile(path, np.int8), [-_DIGEST_BYTES])
            if digest.tobytes() == _digest(made_from, content):
                return content
        content = make()
        if not self._has_failed:
            self._write(path, content, _digest(made_from, content))
        return content

    def _write(self, path: Path, content: np.ndarray, digest: bytes) -> None:
        try:
            if not self._has_room:
                self._make_room()
            with path.open("wb") as file:
                file.writelines([content.data, digest])
        except OSError as error:
            self._has_failed = True
            shutil.rmtree(self._folder, ignore_errors=True)  # A full disk gets its room back.
            logger.warning(
                "8-bit weights could not be cached in %s (%s), so each start is slower.", cache_folder(), error
            )

    def _make_room(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        others = [each for each in self._folder.parent.iterdir() if each != self._folder and each.is_dir()]
        for unused in sorted(others, key=_last_use, reverse=True)[MODELS_KEPT - 1 :]:
            shutil.rmtree(unused, ignore_errors=True)
        reused = sum(file.stat().st_size for file in self._folder.iterdir())
        if shutil.disk_usage(self._folder).free + reused < 2 * self._size:
            raise OSError(f"their {self._size / 1e9:.1f} GB would take most of the free space")
        self._has_room = True


def _last_use(folder: Path) -> float:
    with suppress(FileNotFoundError):  # Another process has just removed it.
        return folder.stat().st_mtime
    return 0


def _digest(made_from: bytes, content: np.ndarray) -> bytes:
    (digest := xxh3_128(made_from)).update(content.data)
    return digest.digest()
