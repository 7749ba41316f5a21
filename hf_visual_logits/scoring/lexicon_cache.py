"""Word embeddings kept on disk, by scorer and word list."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from tqdm.auto import tqdm

from .scorer import Scorer, text_embeddings

logger = logging.getLogger(__name__)

_TEXTS_PER_UPDATE = 64


def cached_embeddings(scorer: Scorer, texts: Sequence[str]) -> Tensor:
    path = cache_path(scorer.name, texts)
    embeddings = _read(path)
    # A folder of weights can change under its name, so one text is embedded again as a check.
    if embeddings is None or not _agree(embeddings[0], text_embeddings(scorer, texts[:1])[0]):
        embeddings = _embed(scorer, texts)
        write_cache(path, embeddings)
    return embeddings


def cache_path(scorer_name: str, texts: Sequence[str]) -> Path:
    folder = Path(os.environ.get("HF_VISUAL_LOGITS_CACHE") or user_cache_path("hf-visual-logits"))
    key = hashlib.sha256(json.dumps([scorer_name, *texts]).encode()).hexdigest()[:24]
    return folder / f"lexicon-{key}.safetensors"


def write_cache(path: Path, embeddings: Tensor) -> None:
    """Renamed into place when whole, so that processes building at once never see half a file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            save_file({"embeddings": embeddings}, draft, {"sha256": _digest(embeddings)})
            draft.replace(path)
    except (OSError, SafetensorError) as error:
        logger.warning("The lexicon could not be cached in %s (%s), so it will be built again.", path.parent, error)


def _read(path: Path) -> Tensor | None:
    try:
        with safe_open(path, "pt") as file:
            embeddings = file.get_tensor("embeddings").clone()
            return embeddings if file.metadata() == {"sha256": _digest(embeddings)} else None
    except (OSError, SafetensorError):
        return None


def _embed(scorer: Scorer, texts: Sequence[str]) -> Tensor:
    parts = []
    with tqdm(total=len(texts), desc="Building the lexicon (once per scorer)", unit="word") as progress:
        for at in range(0, len(texts), _TEXTS_PER_UPDATE):
            parts.append(text_embeddings(scorer, texts[at : at + _TEXTS_PER_UPDATE]))
            progress.update(len(parts[-1]))
    return torch.cat(parts)


def _agree(stored: Tensor, fresh: Tensor) -> bool:
    return stored.shape == fresh.shape and float(stored @ fresh) > 0.995  # bfloat16 stays well inside this.


def _digest(embeddings: Tensor) -> str:
    return hashlib.sha256(embeddings.numpy().tobytes()).hexdigest()
