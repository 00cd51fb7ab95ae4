"""Choose each track's best and most varied crops, before paying for a mesh or an embedding."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from doppel.faces.detections import Detection
from doppel.visits.decisions import CropRequest
from doppeld.capture.picture import Picture

FULL_DETAIL = 112
"""A face taller than this is no better for it."""
NOVELTY = 1.2
"""What a pose not yet sent is worth, as a factor on quality."""
NEW_TURN = 0.1
FRESH_FOR, HALF_LIFE = 0.5, 1.0
"""Seconds, after which a held crop loses its worth. An old one would hide that the track has a new face."""


@dataclass(frozen=True, eq=False)
class CandidateCrop:
    picture: Picture
    detection: Detection
    seconds: float
    quality: float
    turn: float
    """How far the nose is to the side of the eyes and mouth, in face heights."""

    @classmethod
    def assess(cls, picture: Picture, detection: Detection, seconds: float) -> "CandidateCrop":
        turn = float(detection.points[2, 0] - detection.points[[0, 1, 3, 4], 0].mean()) / detection.height
        box = detection.box
        visible = np.minimum(box[:2] + box[2:], picture.size) - np.maximum(box[:2], 0)
        whole = float(np.prod(np.clip(visible / box[2:], 0, 1))) ** 2
        frontal = 1 / (1 + (turn / 0.22) ** 2) ** 0.5
        quality = min(detection.height, FULL_DETAIL) * _sharpness(picture, detection) ** 0.5 * frontal * whole
        return cls(picture, detection, seconds, quality * detection.score, turn)


@dataclass
class Chooser:
    """One track's best crop since it last sent one."""

    crop_request: CropRequest
    held: CandidateCrop | None = None
    sent_at: float = -math.inf
    best_sent: float = 0.0
    turns_sent: list[float] = field(default_factory=list)

    @property
    def has_sent(self) -> bool:
        return bool(self.turns_sent)

    def offer(self, candidate: CandidateCrop) -> None:
        held = self.held
        if held is None or self._worth(candidate) >= self._worth(held) * _freshness(held, candidate):
            self.held = candidate

    def is_due(self, seconds: float, ending: bool) -> bool:
        if self.held is None:
            return False
        if ending:  # its last chance, so half the usual gain will do
            return self._worth(self.held) >= self.best_sent * math.sqrt(self.crop_request.growth - 0.2)
        waited = seconds - self.sent_at >= self.crop_request.interval - 0.01
        return waited or self._worth(self.held) >= self.best_sent * self.crop_request.growth

    def take(self, seconds: float) -> CandidateCrop:
        assert self.held
        chosen, self.held = self.held, None
        self.sent_at, self.best_sent = seconds, max(self.best_sent, chosen.quality)
        self.turns_sent = [*self.turns_sent[-7:], chosen.turn]
        return chosen

    def _worth(self, candidate: CandidateCrop) -> float:
        novel = all(abs(candidate.turn - turn) > NEW_TURN for turn in self.turns_sent)
        return candidate.quality * (NOVELTY if novel else 1)


def _freshness(held: CandidateCrop, newer: CandidateCrop) -> float:
    return math.pow(0.5, max(0.0, newer.seconds - held.seconds - FRESH_FOR) / HALF_LIFE)


def _sharpness(picture: Picture, detection: Detection) -> float:
    """Fine detail as a share of coarse detail, which does not depend on the light: 0 to 1."""
    middle = picture.grey(detection.centre, 0.6 * detection.height, 32).astype(np.float32)
    once = cv2.GaussianBlur(middle, (3, 3), 0)
    twice = cv2.GaussianBlur(once, (5, 5), 0)
    coarse = cv2.norm(twice, cv2.GaussianBlur(twice, (9, 9), 0))
    return min(1.0, cv2.norm(once, twice) / (coarse + 1e-3))
