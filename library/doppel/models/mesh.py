"""MediaPipe's Face Mesh (Kartynnik et al. 2019)."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from doppel.arrays import Floats, Image
from doppel.faces.detections import Detection
from doppel.models.runtime import LiteNetwork

SIDE = 192
FOREHEAD, CHIN = 10, 152
SURE_PRESENCE = 10.0


class _Frame(NamedTuple):
    """The square that the network is shown."""

    centre: Floats
    side: float
    roll: float

    def is_close_to(self, other: "_Frame") -> bool:
        """So close that the eyes, nose and mouth would move by under 1% of the face's height."""
        shift = math.dist(self.centre, other.centre) / other.side
        return max(2 * shift, abs(self.side / other.side - 1), abs(self.roll - other.roll)) < 0.12


def _roll(down: Floats) -> float:
    return math.atan2(-down[0], down[1])


class FaceMesh:
    def __init__(self) -> None:
        self._network = LiteNetwork("face_landmark/face_landmark")

    def fit(self, image: Image, detection: Detection) -> tuple[Floats, float]:
        """468 points as ``x, y, depth`` in pixels, and the log-odds that a face is there.

        If the detector framed the face badly, a second pass is framed by the first.
        """
        centre = detection.centre + np.array([0, 0.04 * detection.height], np.float32)
        guess = _Frame(
            centre, 1.38 * detection.height, _roll(detection.points[3:].mean(0) - detection.points[:2].mean(0))
        )
        mesh, presence = fitted = self._look(image, guess)
        low, high = mesh[:, :2].min(0), mesh[:, :2].max(0)
        frame = _Frame((low + high) / 2, 1.5 * float((high - low).max()), _roll(mesh[CHIN] - mesh[FOREHEAD]))
        if presence < SURE_PRESENCE or not frame.is_close_to(guess):
            fitted = self._look(image, frame)
        if fitted[1] > 0:
            return fitted
        # In full profile the mesh tends to settle on the ear, unless it is shown little but the face's front.
        towards_nose = np.array([np.sign(detection.points[2, 0] - detection.centre[0]) * 0.1, 0.05], np.float32)
        front = self._look(image, _Frame(detection.centre + towards_nose * detection.height, 1.2 * detection.height, 0))
        return max(fitted, front, key=lambda attempt: attempt[1])

    def _look(self, image: Image, frame: _Frame) -> tuple[Floats, float]:
        roll, scale = frame.roll, frame.side / SIDE
        turn = scale * np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]], np.float32)
        origin = frame.centre - turn.sum(1) * SIDE / 2
        view = cv2.warpAffine(
            image, np.column_stack([turn, origin]), (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        points, presence = self._network(view * np.float32(1 / 255))
        points = points.reshape(-1, 3)
        return np.column_stack([points[:, :2] @ turn.T + origin, points[:, 2] * scale]), float(presence.item())
