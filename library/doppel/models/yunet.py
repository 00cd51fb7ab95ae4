"""The YuNet face detector (Wu et al. 2023)."""

from pathlib import Path

import numpy as np

from doppel.arrays import Image
from doppel.faces.detections import Detection, distinct
from doppel.models.cache import built_once
from doppel.models.runtime import OnnxNetwork
from doppel.models.zoo import YUNET

STRIDES = (8, 16, 32)
MIN_SCORE = 0.6


class YuNet:
    smallest = 14

    def __init__(self, models: Path, provider: str) -> None:
        self._network = OnnxNetwork(built_once("yunet", YUNET.read(models), lambda: YUNET.load(models)), provider)

    def detect(self, image: Image, leniency: float = 0.0) -> list[Detection]:
        height, width = image.shape[:2]
        batch = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
        batch[0, ::-1, :height, :width] = image.transpose(2, 0, 1)  # the network takes BGR
        outputs = self._network(batch)
        boxes, points, scores = [], [], []
        for level, stride in enumerate(STRIDES):
            is_face, is_object, box, landmarks = (output[0] for output in outputs[level::3])
            squared_score = (is_face * is_object)[:, 0]
            cells = np.flatnonzero(squared_score > (MIN_SCORE - leniency) ** 2)
            if not len(cells):
                continue
            corner = np.stack(np.divmod(cells, batch.shape[3] // stride)[::-1], 1).astype(np.float32)
            size = np.exp(box[cells, 2:])
            boxes.append(np.hstack([corner + box[cells, :2] - size / 2, size]) * stride)
            points.append((corner[:, None] + landmarks[cells].reshape(-1, 5, 2)) * stride)
            scores.append(np.sqrt(squared_score[cells]))
        return distinct(np.concatenate(boxes), np.concatenate(points), np.concatenate(scores)) if boxes else []

    def detect_near(self, image: Image) -> list[Detection]:
        return self.detect(image)
