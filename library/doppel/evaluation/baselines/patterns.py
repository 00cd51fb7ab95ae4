"""Local binary patterns and their variants, as histograms over a grid of cells, compared by χ²."""

from collections.abc import Iterable

import cv2
import numpy as np

from doppel.arrays import Floats, Image, Integers

MARGIN = 7
"""Pixels that each function needs around the face, and leaves out of its codes."""
CELLS = 7
_RING = 8
_PATCH = 3
_FLAT = 0.01
"""Patch distances must differ by this much to set a bit, so that flat regions give a steady code."""


def lbp(image: Image) -> Integers:
    """Uniform patterns of eight neighbours at radius 2 (Ahonen et al. 2006)."""
    return _uniform_histograms(_code(difference >= 0 for difference in _differences(image)))


def euclbp(image: Image) -> Integers:
    """Extended uniform circular LBP (Bhatt et al. 2010): the signs, and the three bits of each difference's size."""
    sizes = np.minimum(np.abs(_differences(image)).round(), 7).astype(np.uint8)
    return np.concatenate([lbp(image), *(_uniform_histograms(_code(sizes & bit > 0)) for bit in (4, 2, 1))])


def three_patch_codes(image: Image, radius: int = 2, apart: int = 5) -> Integers:
    """TPLBP (Wolf et al. 2008): which of two patches on a ring is less like the patch at its centre."""
    distances = [_patch_distance(patch, image.astype(np.float32)) for patch in _ring(image, radius)]
    return _code(distances[i] - distances[(i + apart) % _RING] >= _FLAT for i in range(_RING))


def four_patch_codes(image: Image, inner: int = 4, outer: int = 5, apart: int = 1) -> Integers:
    """FPLBP (Wolf et al. 2008): which of two opposite pairs of patches, one from each of two rings, differs more."""
    near, far = _ring(image, inner), _ring(image, outer)
    distances = [_patch_distance(near[i], far[(i + apart) % _RING]) for i in range(_RING)]
    return _code(distances[i] - distances[i + _RING // 2] >= _FLAT for i in range(_RING // 2))


def tplbp(image: Image) -> Integers:
    return _histograms(three_patch_codes(image), 256)


def fplbp(image: Image) -> Integers:
    return _histograms(four_patch_codes(image), 16)


def chi_square_similarity(a: Integers, b: Integers) -> float:
    return -cv2.compareHist(a.astype(np.float32), b.astype(np.float32), cv2.HISTCMP_CHISQR_ALT)


def _ring(image: Image, radius: int) -> list[Floats]:
    """The image as seen from each point of a circle, anticlockwise from the right."""
    pixels, (height, width) = image.astype(np.float32), image.shape
    steps = radius * np.exp(-2j * np.pi * np.arange(_RING) / _RING)
    centres = [((width - 1) / 2 + step.real, (height - 1) / 2 + step.imag) for step in steps.round(5)]
    return [cv2.getRectSubPix(pixels, (width, height), centre) for centre in centres]


def _differences(image: Image) -> Floats:
    # Rounded, or interpolating between equal pixels would give either sign.
    return np.asarray((np.stack(_ring(image, 2)) - image).round(3))


def _patch_distance(a: Floats, b: Floats) -> Floats:
    return np.asarray(cv2.boxFilter(np.square(a - b), -1, (_PATCH, _PATCH), normalize=False))


def _code(bits: Iterable[Integers]) -> Integers:
    code = np.bitwise_or.reduce([bit.astype(np.uint8) << place for place, bit in enumerate(bits)])
    return np.asarray(code[MARGIN:-MARGIN, MARGIN:-MARGIN])


def _uniform_labels() -> Integers:
    """The 58 codes with at most two changes round the ring have a label each, and the rest share the last."""
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes << 1 | codes >> 7)) <= 2
    return np.where(uniform, uniform.cumsum() - 1, 58)


_UNIFORM = _uniform_labels()


def _uniform_histograms(codes: Integers) -> Integers:
    return _histograms(_UNIFORM[codes], 59)


def _histograms(codes: Integers, bins: int) -> Integers:
    """A portrait's cell has 224 pixels, so a count fits in a byte."""
    rows, columns = (np.arange(side) * CELLS // side for side in codes.shape)
    cells = rows[:, None] * CELLS + columns
    return np.bincount((cells * bins + codes).ravel(), minlength=CELLS * CELLS * bins).astype(np.uint8)
