"""Embeddings of word lists and vocabularies: the default scorer's from the package, and others' from a cache."""

import hashlib
import json
import logging
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from tqdm.auto import tqdm

from .once import PerScorer
from .scorer import Scorer, text_embeddings

logger = logging.getLogger(__name__)

PACKAGED_EMBEDDINGS = Path(__file__).with_name("text_embeddings.safetensors")
PROBE = "a photo of people"

_TEXTS_PER_UPDATE = 64
_probes = PerScorer[Tensor]()


def stored_embeddings(scorer: Scorer, texts: Sequence[str]) -> Tensor:
    """[texts, width], of unit length. Only texts that the package lacks for this scorer are embedded, and only once."""
    known = dict(packaged_embeddings(scorer))
    if missing := [text for text in dict.fromkeys(texts) if text not in known]:
        missing = list(dict.fromkeys([PROBE, *missing]))
        path = cache_path(scorer.name, missing)
        embeddings = _read(path)
        if embeddings is None or not _is_its_own(scorer, embeddings[0]):
            embeddings = _embed(scorer, missing)
            write_cache(path, embeddings)
        known.update(zip(missing, embeddings, strict=True))
    return torch.stack([known[text] for text in texts]).float()


def packaged_embeddings(scorer: Scorer) -> Mapping[str, Tensor]:
    """By text, in half precision. Empty for any scorer but the default."""
    return _packaged() if PROBE in _packaged() and _is_its_own(scorer, _packaged()[PROBE]) else {}


def write_packaged(scorer: Scorer, texts: Sequence[str]) -> None:
    texts = sorted({PROBE, *texts})
    about = {"scorer": scorer.name, "texts": "\n".join(texts)}
    save_file({"embeddings": stored_embeddings(scorer, texts).half()}, PACKAGED_EMBEDDINGS, about)


@cache
def _packaged() -> dict[str, Tensor]:
    if not PACKAGED_EMBEDDINGS.exists():  # while `write_packaged` makes it anew
        return {}
    with safe_open(PACKAGED_EMBEDDINGS, "pt") as file:
        return dict(zip(file.metadata()["texts"].split("\n"), file.get_tensor("embeddings").clone(), strict=True))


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
        logger.warning("Embeddings could not be cached in %s (%s), so they will be made again.", path.parent, error)


def _read(path: Path) -> Tensor | None:
    try:
        with safe_open(path, "pt") as file:
            embeddings = file.get_tensor("embeddings").clone()
            return embeddings if file.metadata() == {"sha256": _digest(embeddings)} else None
    except (OSError, SafetensorError):
        return None


def _embed(scorer: Scorer, texts: Sequence[str]) -> Tensor:
    parts = []
    with tqdm(total=len(texts), desc="Embedding phrases (once per scorer)", unit="phrase") as progress:
        for at in range(0, len(texts), _TEXTS_PER_UPDATE):
            parts.append(text_embeddings(scorer, texts[at : at + _TEXTS_PER_UPDATE]))
            progress.update(len(parts[-1]))
    return torch.cat(parts)


def _is_its_own(scorer: Scorer, stored: Tensor) -> bool:
    """A name says nothing sure about weights, so the probe is embedded again, and what is stored must agree with it."""
    fresh = _probes.get(scorer, (), lambda: text_embeddings(scorer, [PROBE])[0])
    return stored.shape == fresh.shape and float(stored.float() @ fresh) > 0.995  # bfloat16 stays well inside this.


def _digest(embeddings: Tensor) -> str:
    return hashlib.sha256(embeddings.numpy().tobytes()).hexdigest()
