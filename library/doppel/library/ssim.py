"""Structural similarity (Wang et al. 2004) of one small grey image to many, compiled.

It is scikit-image's ``structural_similarity(a, b, win_size=9, data_range=255)``. Many images go through
at once, one in each slot of a vector, and the windows' sums slide down and across them. Those sums are whole
numbers below 2**24, so float32 holds them exactly.
"""

import numba
import numpy as np

from doppel.arrays import Floats, Image, Integers
from doppel.library.simd import STRIDE, VECTOR_WIDTH, interleave, load, load_bytes, repeat, store

SIDE = 50
WINDOW = 9
WINDOWS = SIDE - WINDOW + 1
"""Along each side of an image."""

_PIXELS = SIDE * SIDE
_COUNT = WINDOW * WINDOW
_LUMINANCE = (0.01 * 255 * _COUNT) ** 2
_CONTRAST = (0.03 * 255) ** 2 * _COUNT * (_COUNT - 1)
_EVERYWHERE = np.zeros((WINDOWS, WINDOWS), np.int8)


def ssim(probe: Image, images: Image) -> Floats:
    """The mean SSIM of the probe to each image of a stack."""
    mean: Floats = ssim_sums(probe, images, np.arange(len(images)), _EVERYWHERE)[0] / WINDOWS**2
    return mean


def ssim_sums(probe: Image, images: Image, chosen: Integers, regions: Integers) -> Floats:
    """``(regions, chosen)``: the SSIM of the probe to each chosen image, summed over each region's windows.

    ``regions`` gives every window the number of its region, or -1 to leave it out.
    """
    if {probe.shape, images.shape[1:]} != {(SIDE, SIDE)} or not probe.dtype == images.dtype == np.uint8:
        raise ValueError(f"SSIM needs 8-bit grey images of {SIDE}×{SIDE}")
    pixels = np.ascontiguousarray(images).ravel()
    pixels.flags.writeable = False  # like a mapped Library, so that numba compiles one variant
    x = probe.astype(np.float32).ravel()
    return _compare(x, pixels, chosen.astype(np.intp), regions.astype(np.int8, "C"))


@numba.njit()
def _probe_terms(x: Floats) -> Floats:
    """For each window, the three parts of the formula that depend on the probe alone."""
    sums, squares = np.zeros((SIDE + 1, SIDE + 1)), np.zeros((SIDE + 1, SIDE + 1))
    terms = np.empty((WINDOWS, WINDOWS, 3), np.float32)
    for row in range(1, SIDE + 1):
        along = along_squared = 0.0
        for column in range(1, SIDE + 1):
            value = x[(row - 1) * SIDE + column - 1]
            along, along_squared = along + value, along_squared + value * value
            sums[row, column] = sums[row - 1, column] + along
            squares[row, column] = squares[row - 1, column] + along_squared
            if row >= WINDOW and column >= WINDOW:
                top, left = row - WINDOW, column - WINDOW
                sx = sums[row, column] - sums[top, column] - sums[row, left] + sums[top, left]
                sxx = squares[row, column] - squares[top, column] - squares[row, left] + squares[top, left]
                terms[top, left, 0], terms[top, left, 1] = 2 * sx, sx * sx + _LUMINANCE
                terms[top, left, 2] = _COUNT * sxx - sx * sx + _CONTRAST
    return terms


@numba.njit()
def _extent(regions: Integers) -> tuple[int, int, int]:
    """The first and last columns of windows in use, since a profile's mask is narrow, and the number of regions."""
    if regions.shape != (WINDOWS, WINDOWS):
        raise ValueError("SSIM needs a region for each window")
    leftmost, rightmost, highest = WINDOWS, 0, 0
    for (_, column), region in np.ndenumerate(regions):
        if region >= 0:
            leftmost, rightmost, highest = min(leftmost, column), max(rightmost, column), max(highest, region)
    return leftmost, rightmost, highest + 1


@numba.njit(inline="always")
def _scratch(rows: int, kind: type) -> Floats:
    """Its rows start on cache lines."""
    spare: Floats = np.zeros(rows * VECTOR_WIDTH + 64, kind)
    start = -np.intp(spare.ctypes.data) % 64 // spare.itemsize
    return spare[start : start + rows * VECTOR_WIDTH]


# numba renews its cache only when this file changes: after editing simd.py, delete __pycache__.
@numba.njit(cache=True, nogil=True, error_model="numpy")
def _compare(x: Floats, pixels: Image, chosen: Integers, regions: Integers) -> Floats:
    terms, (leftmost, rightmost, kinds) = _probe_terms(x), _extent(regions)
    sums, starts = np.empty((kinds, len(chosen)), np.float32), np.zeros(VECTOR_WIDTH, np.intp)
    zero, count, twice_count = repeat(0), repeat(_COUNT), repeat(2 * _COUNT)
    luminance, contrast = repeat(_LUMINANCE), repeat(_CONTRAST)
    block = _scratch(_PIXELS, np.uint8)
    columns = _scratch(3 * (WINDOW + SIDE), np.float32)  # of y, y² and xy, after a window's width of zeros
    totals = _scratch(kinds, np.float32)
    for batch in range(0, len(chosen), VECTOR_WIDTH):
        filled = min(VECTOR_WIDTH, len(chosen) - batch)
        for slot in range(filled):
            if not 0 <= chosen[batch + slot] < len(pixels) // _PIXELS:
                raise ValueError("SSIM needs images that exist")
            starts[slot] = chosen[batch + slot] * _PIXELS
        for first in range(0, _PIXELS, STRIDE):
            interleave(pixels, starts, min(first, _PIXELS - STRIDE), block)
        columns[:] = 0
        totals[:] = 0
        region, run = 0, zero
        for row in range(SIDE):
            sy = syy = sxy = zero
            for column in range(leftmost, rightmost + WINDOW):
                new, here = row * SIDE + column, 3 * (column + WINDOW)
                y = load_bytes(block, new)
                cy, cyy = load(columns, here) + y, load(columns, here + 1) + y * y
                cxy = load(columns, here + 2) + y * repeat(x[np.uintp(new)])
                if row >= WINDOW:
                    old = new - WINDOW * SIDE
                    y = load_bytes(block, old)
                    cy, cyy, cxy = cy - y, cyy - y * y, cxy - y * repeat(x[np.uintp(old)])
                store(columns, here, cy)
                store(columns, here + 1, cyy)
                store(columns, here + 2, cxy)
                if row < WINDOW - 1:
                    continue
                sy = sy + (cy - load(columns, 3 * column))
                syy = syy + (cyy - load(columns, 3 * column + 1))
                sxy = sxy + (cxy - load(columns, 3 * column + 2))
                top, left = np.uintp(row - WINDOW + 1), np.uintp(column - WINDOW + 1)
                if column >= leftmost + WINDOW - 1 and regions[top, left] >= 0:
                    if regions[top, left] != region:
                        store(totals, region, load(totals, region) + run)
                        region, run = regions[top, left], zero
                    both, square = repeat(terms[top, left, 0]) * sy, sy * sy
                    shared = (both + luminance) * (twice_count * sxy - both + contrast)
                    apart = (square + repeat(terms[top, left, 1])) * (
                        count * syy - square + repeat(terms[top, left, 2])
                    )
                    run = run + shared / apart
        store(totals, region, load(totals, region) + run)
        for kind in range(kinds):
            for slot in range(filled):
                sums[kind, batch + slot] = totals[kind * VECTOR_WIDTH + slot]
    return sums
