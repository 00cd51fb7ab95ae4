"""MediaPipe's BlazeFace detectors (Bazarevsky et al. 2019), combined to cover all face sizes."""

import math

import cv2
import numpy as np

from doppel.arrays import Floats, Image
from doppel.faces.detections import Detection, distinct
from doppel.models.runtime import LiteNetwork

MIN_SCORE = 0.5
TILE = 192
TILE_OVERLAP = 40


class _Range:
    """One BlazeFace network, which sees a square of a fixed size."""

    def __init__(self, name: str, side: int, anchors_by_stride: dict[int, int]) -> None:
        self._network = LiteNetwork(f"face_detection/face_detection_{name}")
        self._side = side
        grids = [
            (np.indices((side // stride,) * 2)[::-1].reshape(2, -1).T.repeat(count, 0) + 0.5) * stride
            for stride, count in anchors_by_stride.items()
        ]
        self._anchors = np.concatenate(grids).astype(np.float32)

    def candidates(self, image: Image, least: float = MIN_SCORE, offset: tuple[int, int] = (0, 0)) -> Floats:
        """Rows of: score, centre, size, then six points (eyes, nose, mouth, ears), moved by ``offset``."""
        scale = self._side / max(image.shape[:2])
        size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
        square = np.zeros((self._side, self._side, 3), np.float32)
        square[: size[1], : size[0]] = cv2.resize(
            image, size, interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
        )
        geometry, logits = self._network(square / 127.5 - 1)
        found = logits[:, 0] > math.log(least / (1 - least))
        pairs = geometry[found].reshape(-1, 8, 2) / scale
        pairs[:, [0, 2, 3, 4, 5, 6, 7]] += self._anchors[found, None] / scale + offset
        return np.hstack([1 / (1 + np.exp(-logits[found])), pairs.reshape(-1, 16)])


class BlazeFace:
    smallest = 18

    def __init__(self) -> None:
        self._near = _Range("short_range", 128, {8: 2, 16: 6})
        self._far = _Range("full_range_sparse", TILE, {4: 1})

    def detect(self, image: Image, leniency: float = 0.0) -> list[Detection]:
        (height, width), least = image.shape[:2], MIN_SCORE - leniency
        found = [self._far.candidates(image, least)]
        if max(height, width) <= 2 * TILE:  # the short-range network knows profiles better, if they fill the view
            found.append(self._near.candidates(image, least))
        if max(height, width) > 1.25 * TILE:
            for y in _tile_starts(height):
                for x in _tile_starts(width):
                    tile = self._far.candidates(image[y : y + TILE, x : x + TILE], least, (x, y))
                    found.append(tile[tile[:, 3] < 1.25 * TILE_OVERLAP])  # a larger face may be cut by the tile's edge
        return _detections(np.concatenate(found))

    def detect_near(self, image: Image) -> list[Detection]:
        return _detections(self._near.candidates(image)) or _detections(self._far.candidates(image))


def _detections(rows: Floats) -> list[Detection]:
    # BlazeFace draws a square from the brows to the chin.
    size = rows[:, 3:5] * np.array([0.85, 1.12], np.float32)
    centre = rows[:, 1:3] - rows[:, 3:5] * np.array([0, 0.07], np.float32)
    points = rows[:, 5:].reshape(-1, 6, 2)[:, [0, 1, 2, 3, 3]]
    points[:, 3:] += (points[:, 1] - points[:, 0])[:, None] * np.array([[-0.41], [0.41]], np.float32)
    return distinct(np.hstack([centre - size / 2, size]), points, rows[:, 0])


def _tile_starts(length: int) -> list[int]:
    count = max(1, math.ceil((length - TILE_OVERLAP) / (TILE - TILE_OVERLAP)))
    return [round(start) for start in np.linspace(0, max(0, length - TILE), count)]
