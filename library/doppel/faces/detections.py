"""Where a detector found a face."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from doppel.arrays import Floats, Image

MAX_FACES = 100
"""The most faces taken from one picture, surest first."""


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    box: Floats
    """``x, y, width, height``, from the hairline to the chin."""
    points: Floats
    """``(5, 2)``: the eyes, the nose and the mouth's corners, each pair from the picture's left."""
    score: float

    @property
    def centre(self) -> Floats:
        return self.box[:2] + self.box[2:] / 2

    @property
    def height(self) -> float:
        """The face's size. Unlike the width, it holds as the head turns."""
        return float(self.box[3])

    def moved(self, scale: float, offset: Floats | tuple[float, float] = (0.0, 0.0)) -> "Detection":
        """The same face in a picture where this one's point ``p`` lies at ``p * scale + offset``."""
        shift = np.asarray(offset, np.float32)
        box = self.box * np.float32(scale)
        box[:2] += shift
        return Detection(box, self.points * np.float32(scale) + shift, self.score)


class Detector(Protocol):
    smallest: int
    """The height of the smallest face that it finds reliably, in pixels of the image it is given."""

    def detect(self, image: Image, leniency: float = 0.0) -> list[Detection]:
        """``leniency`` lowers the score that a face needs."""
        ...

    def detect_near(self, image: Image) -> list[Detection]:
        """As ``detect``, but perhaps cheaper, for a small square that a face fills a third of or more."""
        ...


def without_repeats(found: list[Detection]) -> list[Detection]:
    if len(found) < 2:
        return found
    return distinct(*(np.array(values) for values in zip(*((f.box, f.points, f.score) for f in found), strict=True)))


def distinct(boxes: Floats, points: Floats, scores: Floats) -> list[Detection]:
    """The surest of each group of overlapping candidates."""
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0.0, 0.3)
    return [Detection(boxes[i], points[i], float(scores[i])) for i in kept[:MAX_FACES]]
