"""SSIM under a view's face mask. The kernel is imported late: numba is slow to load, and many commands need none."""

import numpy as np

from doppel.arrays import Floats, Image, Integers
from doppel.library.views import template


def region_ssim(probe: Image, images: Image, view: int) -> Floats:
    """``(REGIONS, images)``: the mean SSIM within each region."""
    pattern = template(view)
    means: Floats = _sums(probe, images, np.arange(len(images)), pattern.regions) / pattern.areas
    return means


def face_ssim(probe: Image, images: Image, view: int, chosen: Integers | None = None) -> Floats:
    """The mean SSIM over the whole mask, to the chosen images or to all."""
    pattern = template(view)
    chosen = np.arange(len(images)) if chosen is None else chosen
    means: Floats = _sums(probe, images, chosen, np.minimum(pattern.regions, 0))[0] / pattern.areas.sum()
    return means


def chip_ssim(probe: Image, images: Image) -> Floats:
    """The mean SSIM with no mask."""
    from doppel.library.ssim import ssim

    return ssim(probe, images)


def _sums(probe: Image, images: Image, chosen: Integers, regions: Integers) -> Floats:
    from doppel.library.ssim import ssim_sums

    return ssim_sums(probe, images, chosen, regions)
