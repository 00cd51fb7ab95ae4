"""What stands between a look at a face and a perfect photo of it."""

import math
from typing import Literal, TypeAlias

import cv2
import numpy as np

from doppel.arrays import Floats
from doppel.faces.alignment import align
from doppel.faces.face import Face

Hindrance: TypeAlias = Literal["too_small", "blurred", "turned_away", "too_dark", "covered"]

FLAWS: dict[str, Hindrance] = {
    "small": "too_small",
    "soft": "blurred",
    "turned": "turned_away",
    "in_profile": "turned_away",
    "bowed": "turned_away",
    "raised": "turned_away",
    "dark": "too_dark",
    "noisy": "too_dark",
    "grey": "too_dark",
    "unshaped": "turned_away",
    "covered": "covered",
    "shaded": "covered",
}
"""Each flaw, and the reason given when it spoils a visit."""

_SIDE = 72
_TEMPLATE = np.array([[18, 18], [54, 18], [36, 38], [21, 59], [51, 59]], np.float32)
_EYES, _MOUTH = np.s_[10:26, 12:60], np.s_[40:64, 22:50]
_LENSES, _CHEEKS = np.s_[12:25, np.r_[8:28, 44:64]], np.s_[36:48, 14:58]
_EYE_SHADE = (0.45, 0.8)
"""How much darker than the cheeks, in the logarithm: bare eyes up to the first, and sunglasses from the second."""
# Immerkær's mask: it cancels edges and slopes, and keeps white noise at its own strength.
_NOISE_MASK = np.array([[1, -2, 1], [-2, 4, -2], [1, -2, 1]], np.float32) / 6
_MOST = 4.0


def measure_flaws(face: Face) -> Floats:
    """Each is 0 in a good photo and about 1 where it is plain to see."""
    chip = align(face.crop, face.mesh_points, _TEMPLATE, _SIDE)
    grey, red, blue = cv2.split(cv2.cvtColor(chip, cv2.COLOR_RGB2YCrCb).astype(np.float32))
    # The brighter parts tell the exposure; the mean would count dark skin or a beard as poor light.
    brightness = float(grey.mean() + grey.std()) + 1
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 4))
    detail = middle - coarse
    sharpness = float((fine - middle).std() / (detail.std() + 0.1))
    eye_shade = math.log((grey[_CHEEKS].mean() + 8) / (grey[_LENSES].mean() + 8))
    turn = max(abs(face.pose.yaw) - 20, 0) / 60
    amounts = {
        "small": (40 / max(face.height, 1)) ** 2,
        "soft": (max(0.38 - sharpness, 0) / 0.15) ** 2,
        "turned": turn,
        "in_profile": turn**2,
        "bowed": (min(face.pose.pitch + 15, 0) / 30) ** 2,
        "raised": (max(face.pose.pitch + 15, 0) / 45) ** 2,
        "dark": math.log(100 / brightness),
        "noisy": 50 * _noise(face) / brightness,
        "grey": math.exp(-100 * math.hypot(red.std(), blue.std()) / brightness),
        "unshaped": (1 - math.tanh(face.presence / 8)) / 2,
        "covered": min(math.log((detail[_EYES].std() + 0.1) / (detail[_MOUTH].std() + 0.1)) - 0.7, 1),
        "shaded": np.interp(eye_shade, _EYE_SHADE, (0, 1)),
    }
    return np.clip(np.array([amounts[name] for name in FLAWS], np.float32), 0, _MOST)


def _noise(face: Face) -> float:
    """In grey levels. It is measured before alignment, whose interpolation would smooth it."""
    x, y, width, height = np.maximum(face.detection.box, [0, 0, 3, 3]).astype(int)
    response = cv2.filter2D(cv2.cvtColor(face.crop, cv2.COLOR_RGB2GRAY), cv2.CV_32F, _NOISE_MASK)
    return 1.48 * float(np.median(np.abs(response[y : y + height, x : x + width])))
