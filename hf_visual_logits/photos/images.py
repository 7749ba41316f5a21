"""Turning a photo, however it is kept, into an upright sRGB image of the size that is needed."""

import io
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageCms

from .image_files import MAX_PIXELS, UNREADABLE, checked, decode_image, exif_of, open_image

Size = tuple[int, int]

_WORKING_SIZE = 1024
# CLIP's processor enlarges the short side to 224 pixels, which turns a thin strip into gigabytes.
_LONGEST_TO_SHORTEST = 16
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FEWEST_GREY_ROWS = 17  # A thinner table of fractions is far likelier to be embeddings than a grey photo.
_IF_EMBEDDINGS = "if these are embeddings, pass a PhotoEmbedding for each photo"


@dataclass(frozen=True, eq=False)
class PhotoEmbedding:
    """One photo as a scorer has already embedded it. It stands in for the photo wherever no pixels are needed.

    Args:
        vector: `[width]`, as a tensor, an array or a list. It need not have unit length.
        scorer: The `name` of the scorer that made it. If given, any other scorer refuses it.
        regions: `[regions, width]`, with which the word check finds small things too.
    """

    vector: Any = field(repr=False)
    scorer: str | None = None
    regions: Any = field(default=(), repr=False)

    def __post_init__(self) -> None:
        vector = np.array(_off_device(self.vector), dtype=np.float32)
        if vector.ndim != 1:
            raise ValueError(f"a PhotoEmbedding holds one photo's [width], not {list(vector.shape)}; make one per row")
        if not (np.isfinite(vector).all() and vector.any()):
            raise ValueError("a PhotoEmbedding's numbers must be finite, and not all zero")
        regions = np.array(_off_device(self.regions), dtype=np.float32)
        if regions.size and (regions.shape[1:] != vector.shape or not np.isfinite(regions).all()):
            raise ValueError(f"a PhotoEmbedding's regions must be [regions, {len(vector)}] finite numbers")
        object.__setattr__(self, "vector", vector)
        object.__setattr__(self, "regions", regions.reshape(-1, len(vector)))


# A path, a file's bytes, an open file, a PIL image, an embedding, or an array or tensor of pixels.
Photo = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | PhotoEmbedding | Any


def load_photo(photo: Photo, size: Size | None = None) -> Image.Image:
    """It is reduced to `size`, which has the photo's own shape, or else to 1,024 pixels a side, and never enlarged.

    The caller's own image, array or file is left as it was.
    """
    size = size or (_WORKING_SIZE, _WORKING_SIZE)
    photo = detached(photo)
    if isinstance(photo, PhotoEmbedding):
        raise ValueError("a PhotoEmbedding has no pixels to show or describe; pass the photo itself for this")
    if isinstance(photo, Image.Image):
        return _standard(checked(photo).copy(), exif_of(photo), size)
    if isinstance(photo, bytes):
        return _from_file(io.BytesIO(photo), f"a photo of {len(photo):,} bytes", size)
    if isinstance(photo, str | os.PathLike):
        with Path(photo).open("rb") as file:
            return _from_file(file, os.fspath(photo), size)
    return _standard(_from_pixels(photo), Image.Exif(), size)


def upright_size(photo: Photo) -> Size:
    """The most pixels that `load_photo` can give. What cameras write is not decoded for this."""
    photo = detached(photo)
    if isinstance(photo, bytes | str | os.PathLike):
        with suppress(Image.DecompressionBombError, *UNREADABLE), _opened(photo) as file:
            image = open_image(file)
            if image.format in ("JPEG", "HEIF"):
                is_on_its_side = exif_of(image).get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
                return _not_too_thin((image.height, image.width) if is_on_its_side else image.size)
    return load_photo(photo, (MAX_PIXELS, MAX_PIXELS)).size


def _opened(photo: bytes | str | os.PathLike[str]) -> IO[bytes]:
    return io.BytesIO(photo) if isinstance(photo, bytes) else Path(photo).open("rb")


def detached(photo: Photo) -> Photo:
    """An open file as its bytes, which can be read again after it is closed. Any other photo as it is."""
    if isinstance(photo, bytearray | memoryview):
        return bytes(photo)
    return _content(photo) if hasattr(photo, "read") else photo


def _content(file: Any) -> bytes:
    if isinstance(file, io.TextIOBase) or getattr(file, "closed", False):
        raise ValueError(f"{getattr(file, 'name', 'a photo')}: the file must be open, and in binary mode ('rb')")
    if not (hasattr(file, "seekable") and file.seekable()):
        return file.read()
    position = file.tell()
    file.seek(0)  # A buffer that was just written to stands at its end.
    content = file.read()
    file.seek(position)
    return content


def _from_file(file: IO[bytes], name: str, size: Size) -> Image.Image:
    try:
        image = decode_image(file, min(size))
        return _standard(image, exif_of(image), size)
    except Image.UnidentifiedImageError as error:
        raise ValueError(f"{name}: not an image in a known format") from error
    except UNREADABLE as error:
        raise ValueError(f"{name}: cannot read this photo: {error}") from error


def _standard(image: Image.Image, exif: Image.Exif, size: Size) -> Image.Image:
    """`image` may be changed in place."""
    profile = image.info.get("icc_profile")
    image = _in_eight_bits(image)
    image.thumbnail((max(size), max(size)))
    # A fresh canvas puts white behind what is transparent, and carries no EXIF data.
    canvas = Image.new("RGB", image.size, "white")
    canvas.paste(_in_srgb(image, profile), mask=image if image.has_transparency_data else None)
    with suppress(*UNREADABLE):
        canvas = canvas.transpose(_UPRIGHT[exif[ExifTags.Base.Orientation]])
    return canvas.resize(_not_too_thin(canvas.size))


def _not_too_thin(size: Size) -> Size:
    shortest = max(size) // _LONGEST_TO_SHORTEST
    return max(size[0], shortest), max(size[1], shortest)


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """As L, RGB or CMYK, which are what a profile can describe, or as LA or RGBA."""
    if image.mode.startswith(("I", "F")):  # convert() would clip 16-bit and float greys to white or black.
        levels = np.asarray(image)
        white = 65535 if image.mode.startswith("I;16") else next((w for w in (1, 255) if levels.max() <= w), 65535)
        return Image.fromarray((levels.astype(np.float32) * (255 / white)).round().clip(0, 255).astype(np.uint8))
    colours = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode = "CMYK" if image.mode == "CMYK" else colours + "A" * image.has_transparency_data
    return image if image.mode == mode else image.convert(mode)


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """A profile that is damaged, or is for other channels than the image's, is ignored."""
    colours = image.convert(image.mode.removesuffix("A"))
    if profile:
        with suppress(ImageCms.PyCMSError, *UNREADABLE):
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), colours.mode, "RGB").apply(colours)
    return colours.convert("RGB")


def _off_device(array: Any) -> Any:
    if not hasattr(array, "detach"):
        return array
    tensor = array.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy()


def _from_pixels(photo: Any) -> Image.Image:
    if not isinstance(array := _off_device(photo), np.ndarray):
        raise TypeError(
            "a photo is a path, bytes, an open file, a PIL image, an array, a tensor or a PhotoEmbedding, "
            f"not {type(array).__name__}"
        )
    shape = list(array.shape)
    if array.ndim == 3 and array.shape[-1] not in (1, 3, 4):
        array = np.moveaxis(array, 0, -1)
    has_channels = array.ndim == 3 and array.shape[-1] in (1, 3, 4)
    if array.size == 0 or not (has_channels or _is_grey(array)):
        raise ValueError(
            f"an array of shape {shape} is not taken for a photo, whose pixels are HxW, HxWxC or CxHxW "
            f"with 1, 3 or 4 channels; {_IF_EMBEDDINGS}"
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise ValueError(f"{array.shape} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")
    is_fraction = array.dtype.kind in "fb" and array.max() <= 1
    white = 65535 if array.dtype == np.uint16 else 1 if is_fraction else 255
    if not (array.min() >= 0 and array.max() <= white):
        raise ValueError(
            f"a photo's pixels run from 0 to 1 or from 0 to 255, and those of this {shape} array do not; "
            f"pass it before it is normalised or, {_IF_EMBEDDINGS}"
        )
    if array.dtype != np.uint8:
        array = (array.astype(np.float32) * (255 / white)).round().astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _is_grey(array: np.ndarray) -> bool:
    return array.ndim == 2 and (array.dtype.kind != "f" or min(array.shape) >= _FEWEST_GREY_ROWS)
