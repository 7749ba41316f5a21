"""Opening an image file of any size that we accept, whatever the state of its metadata."""

import io
import struct
import zlib
from contextlib import suppress
from typing import IO, TypeVar

from pi_heif import HeifImageFile
from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

AnyImage = TypeVar("AnyImage", bound=Image.Image)

MAX_PIXELS = 250_000_000
# What Pillow and its plugins raise for damaged pixels or metadata.
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_PIXELS = (b"IHDR", b"PLTE", b"IDAT", b"IEND")
_PNG_APPEARANCE = (b"tRNS", b"eXIf")


def open_image(file: IO[bytes]) -> ImageFile:
    """The image with its header read and its size checked, but no pixels yet."""
    file.seek(4)
    has_boxes = file.read(4) == b"ftyp"
    # Image.open refuses a 200-megapixel photo, and lifting its limit would lift it for the whole program.
    for kind in (AvifImageFile, HeifImageFile) if has_boxes else (JpegImageFile, PngImageFile, BmpImageFile):
        file.seek(0)
        with suppress(SyntaxError):
            return checked(kind(file))
    return checked(Image.open(file))


def decode_image(file: IO[bytes], size: int) -> Image.Image:
    """The file's pixels. A JPEG decodes straight to the smallest fraction of its size that is above `size`."""
    try:
        return _decoded(file, size)
    except UNREADABLE:
        file.seek(0)
        if file.read(len(_PNG_SIGNATURE)) != _PNG_SIGNATURE:
            raise
        return _decoded(_without_png_metadata(file), size)


def exif_of(image: Image.Image) -> Image.Exif:
    """Empty where the block cannot be read, which does the pixels no harm."""
    try:
        return image.getexif()
    except UNREADABLE:
        return Image.Exif()


def checked(image: AnyImage) -> AnyImage:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")
    return image


def _decoded(file: IO[bytes], size: int) -> Image.Image:
    try:
        image = open_image(file)
        image.draft(None, (size, size))
        image.load()
    except Image.DecompressionBombError as error:  # The readers of TIFF, WebP and GIF hold to Pillow's own limit.
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise ValueError(
            f"the limit is {limit} megapixels in this format, and {MAX_PIXELS // 10**6} as a JPEG, PNG or HEIC"
        ) from error
    return image


def _without_png_metadata(file: IO[bytes]) -> IO[bytes]:
    """Pillow gives up on a whole PNG over one profile or comment that is damaged or large."""
    kept = [_PNG_SIGNATURE]
    while len(head := file.read(8)) == 8:
        length, name = struct.unpack(">I4s", head)
        rest = file.read(length + 4)  # The content, then its checksum.
        is_sound = name in _PNG_APPEARANCE and zlib.crc32(name + rest[:-4]).to_bytes(4) == rest[-4:]
        if name in _PNG_PIXELS or is_sound:
            kept += head, rest
    return io.BytesIO(b"".join(kept))
