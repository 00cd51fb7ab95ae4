"""Gabor, SIFT and SURF descriptors of a face."""

from functools import cache

import cv2
import numpy as np
import scipy.fft
from mahotas.features import surf as mahotas_surf

from doppel.arrays import Floats
from doppel.evaluation.baselines.portraits import HEIGHT, WIDTH, portrait
from doppel.faces.face import Face

_FIDUCIALS = [33, 133, 362, 263, 98, 2, 327, 61, 291]
"""Everingham's nine points on the mesh: the corners of the eyes, three under the nose, the corners of the mouth."""
_SIFT_SIZES = (2.0, 3.5, 6.0)
_GABOR_SIDE, _GABOR_CELL = 64, 4
_WAVELENGTHS = (3.0, 4.2, 6.0, 8.5)
_ORIENTATIONS = 8
_SURF_MARGIN = 40
_SURF_POINTS = 60
_SURF_REACH = 14
"""Aligned faces have matching points within this many pixels of each other."""


def cosine(a: Floats, b: Floats) -> float:
    a, b = a.astype(np.float32), b.astype(np.float32)
    return float(a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-12))


def gabor(face: Face) -> Floats:
    """C1 features: the strongest Gabor response over each small cell and two neighbouring scales."""
    image = cv2.resize(portrait(face, 8)[0], (_GABOR_SIDE, _GABOR_SIDE), interpolation=cv2.INTER_AREA)
    responses = np.abs(scipy.fft.ifft2(scipy.fft.fft2(image.astype(np.float32)) * _gabor_bank()))
    bands = np.maximum(responses[::2], responses[1::2]).reshape(-1, _GABOR_SIDE, _GABOR_SIDE)
    inside = bands[:, _GABOR_CELL:-_GABOR_CELL, _GABOR_CELL:-_GABOR_CELL].transpose(1, 2, 0).copy()
    cells = cv2.dilate(inside, np.ones((_GABOR_CELL, _GABOR_CELL), np.uint8), anchor=(0, 0))
    cells = cells[::_GABOR_CELL, ::_GABOR_CELL]
    return np.asarray(np.sqrt(cells / (cells.sum(2, keepdims=True) + 1)).ravel(), np.float16)


@cache
def _gabor_bank() -> Floats:
    """``(scales, orientations, side, side)`` frequency responses, an octave wide."""
    frequencies = scipy.fft.fftfreq(_GABOR_SIDE)
    plane = frequencies + 1j * frequencies[:, None]
    directions = np.exp(1j * np.pi * np.arange(_ORIENTATIONS) / _ORIENTATIONS)
    centres = (directions / np.array(_WAVELENGTHS)[:, None])[..., None, None]
    bank = np.exp(-0.5 * np.square(np.abs(plane - centres) / (0.3 * np.abs(centres))))
    bank[..., 0, 0] = 0
    return np.asarray(bank, np.float32)


def sift(face: Face) -> Floats:
    """Upright SIFT at nine landmarks and three scales. The square root makes the cosine a Hellinger measure."""
    image, mesh = portrait(face, 12)
    points = [cv2.KeyPoint(float(x), float(y), size, 0) for x, y in mesh[_FIDUCIALS] for size in _SIFT_SIZES]
    return np.asarray(np.sqrt(cv2.SIFT.create().compute(image, points)[1]).ravel(), np.float16)


def surf(face: Face) -> Floats:
    """``(n, 66)``: the place and the descriptor of the strongest interest points on the face."""
    # mahotas drops points whose descriptor would come near the edge, hence the wide margin.
    integral = mahotas_surf.integral(portrait(face, _SURF_MARGIN)[0])
    points = mahotas_surf.interest_points(
        integral, nr_octaves=1, nr_scales=4, initial_step_size=2, threshold=0.01, is_integral=True
    )
    places = points[:, :2] - _SURF_MARGIN
    on_face = points[((places >= 0) & (places < (HEIGHT, WIDTH))).all(1)][:_SURF_POINTS]
    described = mahotas_surf.descriptors(integral, on_face, is_integral=True)
    return np.asarray(np.delete(described, np.s_[2:6], 1), np.float16)


def surf_similarity(a: Floats, b: Floats) -> float:
    """How well each point matches its best counterpart near the same place, on average over both faces."""
    if not (len(a) and len(b)):
        return 0.0
    a, b = a.astype(np.float32), b.astype(np.float32)
    near = np.hypot(a[:, :1] - b[:, 0], a[:, 1:2] - b[:, 1]) < _SURF_REACH
    matches = a[:, 2:] @ b[:, 2:].T * near
    return float(matches.max(0).mean() + matches.max(1).mean()) / 2


def pixels(face: Face) -> Floats:
    """What the subspace methods start from: the portrait at 32×28, its histogram equalised."""
    return cv2.equalizeHist(cv2.resize(portrait(face)[0], (28, 32), interpolation=cv2.INTER_AREA)).ravel()
