"""Turning a photo, however it is kept, into an upright RGB image of modest size."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile
from pillow_heif import HeifImageFile

# A path, a PIL image, or an array or tensor of pixels.
Photo = str | os.PathLike[str] | Image.Image | Any

MAX_PIXELS = 250_000_000
_WORKING_SIZE = 1024


def load_photo(photo: Photo) -> Image.Image:
    """The caller's own image or array is left as it was."""
    if isinstance(photo, Image.Image):
        _check_size(photo)
        return _as_rgb(ImageOps.exif_transpose(photo))
    if not isinstance(photo, str | os.PathLike):
        return _as_rgb(_from_pixels(photo))
    with Path(photo).open("rb") as file:
        try:
            image = _open(file)
            _check_size(image)
            image.draft(None, (_WORKING_SIZE, _WORKING_SIZE))  # JPEG decodes straight to a fraction of its size.
            ImageOps.exif_transpose(image, in_place=True)
            return _as_rgb(image)
        except Image.UnidentifiedImageError as error:
            raise ValueError(f"{photo}: not an image in a known format") from error
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError) as error:
            raise ValueError(f"{photo}: cannot read this photo: {error}") from error


def time_taken(path: Path) -> datetime:
    """The time in the photo's EXIF data or, where it has none, the time that the file last changed."""
    with path.open("rb") as file, suppress(OSError, ValueError, Image.DecompressionBombError):
        exif = _open(file).getexif()
        stamp = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        return datetime.strptime(str(stamp or exif.get(ExifTags.Base.DateTime))[:19], "%Y:%m:%d %H:%M:%S")
    return datetime.fromtimestamp(path.stat().st_mtime)


def _open(file: IO[bytes]) -> Image.Image:
    # Image.open refuses a 200-megapixel photo, and lifting its limit would lift it for the whole program.
    for phone_format in (JpegImageFile, HeifImageFile):
        with suppress(SyntaxError):
            return phone_format(file)
        file.seek(0)
    return Image.open(file)


def _check_size(image: Image.Image) -> None:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # convert() would clip 16-bit and float greys to white or black.
        levels = np.asarray(image)
        white = 65535 if image.mode.startswith("I;16") else next((w for w in (1, 255) if levels.max() <= w), 65535)
        image = Image.fromarray((levels.astype(np.float32) * (255 / white)).round().clip(0, 255).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    image.thumbnail((_WORKING_SIZE, _WORKING_SIZE))
    # A fresh canvas puts white behind what is transparent, and carries no EXIF data.
    canvas = Image.new("RGB", image.size, "white")
    canvas.paste(image, mask=image if mode == "RGBA" else None)
    return canvas


def _from_pixels(array: Any) -> Image.Image:
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() else array).numpy()
    if not isinstance(array, np.ndarray):
        raise TypeError(f"a photo is a path, a PIL image, an array or a tensor, not {type(array).__name__}")
    if array.ndim == 3 and array.shape[-1] not in (1, 3, 4):
        array = np.moveaxis(array, 0, -1)
    if array.size == 0 or array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[-1] not in (1, 3, 4)):
        raise ValueError(f"a photo's pixels are HxW, HxWxC or CxHxW with 1, 3 or 4 channels, not {array.shape}")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise ValueError(f"{array.shape} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")
    is_fraction = array.dtype.kind in "fb" and array.max() <= 1
    white = 65535 if array.dtype == np.uint16 else 1 if is_fraction else 255
    if not (array.min() >= 0 and array.max() <= white):
        raise ValueError("a photo's pixels run from 0 to 1 or from 0 to 255; pass it before it is normalised")
    if array.dtype != np.uint8:
        array = (array.astype(np.float32) * (255 / white)).round().astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
