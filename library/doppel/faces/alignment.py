"""Bring a face to a template by turning, scaling and shifting it."""

import cv2
import numpy as np

from doppel.arrays import Floats, Image


def similarity_transform(points: Floats, template: Floats) -> Floats:
    """The least-squares 2×3 matrix that takes ``(n, 2)`` points to the template's."""
    source, target = points[:, 0] + 1j * points[:, 1], template[:, 0] + 1j * template[:, 1]
    centred = source - source.mean()
    turn = np.vdot(centred, target) / np.vdot(centred, centred)
    shift = target.mean() - turn * source.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def align(image: Image, points: Floats, template: Floats, side: int) -> Image:
    return cv2.warpAffine(image, similarity_transform(points, template), (side, side))
