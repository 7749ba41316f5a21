"""Asking an image-to-text model, or the user's own function, what each photo shows."""

import os
import re
from collections.abc import Callable, Hashable, Sequence
from threading import Lock
from typing import Unpack

from PIL import Image

from ..models.hub import HubOptions, check_hub_options, explaining_failure, which_files
from ..models.placement import Device, DType, choose_device, choose_dtype
from ..photos.images import Photo, load_photo
from ..photos.side_by_side import side_by_side
from ..text.sentences import CLOSERS, END_MARKS, find_sentences, has_words, with_capital
from .transformers_captioner import TransformersCaptioner

Captioner = Callable[[Sequence[Image.Image]], Sequence[str]]
"""From upright RGB images to one text for each."""

_PHOTOS_PER_PASS = 8
_PICTURE = r"(?:image|photo(?:graph)?|picture)"
_ABOUT_THE_PICTURE = re.compile(
    rf"""(?:(?:the|this)\ {_PICTURE}\ (?:shows|depicts|features|captures|displays|portrays|showcases|is\ of)
           |(?:(?:this|it|(?:the|this)\ {_PICTURE})\ is\ )?an?\ {_PICTURE}\ (?:of|showing)
           |in\ (?:the|this)\ {_PICTURE}(?:,?\ (?:(?:we|i|you)\ (?:can\ )?see|there\ (?:is|are))|,)
         ):?\ """,
    re.IGNORECASE | re.VERBOSE,
)

_lock = Lock()
_loaded: dict[Hashable, Captioner] = {}


def as_captioner(
    captioner: str | os.PathLike[str] | Captioner,
    *,
    device: Device = None,
    dtype: DType = None,
    **hub: Unpack[HubOptions],
) -> Captioner:
    """A function stays as it is. A name is loaded once per process, with the options of `load_scorer`."""
    check_hub_options(hub)
    if callable(captioner):
        return captioner
    if not isinstance(captioner, str | os.PathLike):
        raise TypeError("captioner must be an image-to-text model's name, or a function from images to texts")
    name, place = str(captioner), choose_device(device)
    precision = choose_dtype(dtype, place)
    key = name, place, precision, which_files(hub)
    with _lock, explaining_failure("captioner", name):
        if key not in _loaded:
            _loaded[key] = TransformersCaptioner(name, place, precision, hub)
        return _loaded[key]


def photo_captions(captioner: Captioner, photos: Sequence[Photo]) -> list[str]:
    """A sentence for each photo, or "" where the captioner says nothing. Only a few photos are in memory at a time."""
    captions: list[str] = []
    for at in range(0, len(photos), _PHOTOS_PER_PASS):
        images = side_by_side(load_photo, photos[at : at + _PHOTOS_PER_PASS])
        texts = captioner(images)
        if isinstance(texts, str) or not isinstance(texts, Sequence) or not all(isinstance(t, str) for t in texts):
            raise ValueError(f"a captioner must return a list of texts, one for each photo, not {texts!r:.80}")
        if len(texts) != len(images):
            raise ValueError(f"the captioner was given {len(images)} photo(s) and returned {len(texts)} text(s)")
        captions += map(_as_sentence, texts)
    return captions


def _as_sentence(text: str) -> str:
    found = find_sentences(" ".join(text.split()))
    sentence = next(iter(found.finished), found.rest)
    if lead := _ABOUT_THE_PICTURE.match(sentence):
        sentence = sentence[lead.end() :]
    if not has_words(sentence):
        return ""
    sentence = re.sub(r" (?=[.,!?](?: |$))", "", sentence).rstrip(" ,;:")  # Some tokenizers space their marks.
    is_ended = sentence.rstrip(CLOSERS).endswith(tuple(END_MARKS))
    return with_capital(sentence) + ("" if is_ended else ".")
