"""Whether a photo is sharp, from its pixels alone."""

import math

import numpy as np
from PIL import Image
from skimage.measure import blur_effect

_SIZE = 384  # Blur that does not show at this size spoils no page, and a sensor's grain does not pass for detail.
_SMALLEST = 48  # Below this, a ninth of the photo is no wider than the measure's own filter.
_BUSY_TILES = 5
# Of 175 VIST photos, 174 have less blur than this. With a Gaussian blur of 2 pixels, or a shake of 9, 172 have more.
_BLURRED = 0.45
_DOUBT = 0.03


def sharpness(image: Image.Image) -> float:
    """From 0 for a blurred photo to 1 for a sharp one. One that is too small to judge counts as sharp."""
    grey = image.convert("L")
    grey.thumbnail((_SIZE, _SIZE))
    if min(grey.size) < _SMALLEST:
        return 1.0
    return 1 / (1 + math.exp((_least_blur(np.asarray(grey)) - _BLURRED) / _DOUBT))


def _least_blur(pixels: np.ndarray) -> float:
    """The blur of the sharpest ninth, so that a portrait's soft background does not count against it.

    Only the middle and the busiest ninths are judged: in an empty sky there is nothing but noise.
    """
    tiles = [tile for band in np.array_split(pixels, 3) for tile in np.array_split(band, 3, axis=1)]
    busiest = sorted(range(9), key=lambda index: float(tiles[index].std()))[-_BUSY_TILES:]
    return min(float(blur_effect(tiles[index])) for index in {4, *busiest})
