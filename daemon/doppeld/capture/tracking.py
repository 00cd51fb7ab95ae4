"""Follow faces from look to look, by time rather than by frame count."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from doppel.arrays import Floats
from doppel.faces.detections import Detection

LOST_AFTER = 0.9
"""Seconds unseen. Longer breaks are for the matcher to join, by what the face looks like."""
CONFIRMING_DOUBT = 0.2
"""A track counts once the product of its detections' doubts is under this."""
MAX_GROWTH = 1.6


@dataclass(eq=False)
class Track:
    id: int
    detection: Detection
    seen: float
    doubt: float
    velocity: Floats | None = None
    """Pixels a second; None until it has been seen twice."""
    missed: bool = False
    resumed: bool = False
    """Whether it was missed in the last look, and whether it was in the one before it was last seen."""

    @property
    def confirmed(self) -> bool:
        return self.doubt < CONFIRMING_DOUBT

    def expected_centre(self, seconds: float) -> Floats:
        return self.detection.centre + (0 if self.velocity is None else self.velocity * min(seconds - self.seen, 0.5))

    def reach(self, seconds: float) -> float:
        """How far from the expected place it may turn up, in face heights. People walk seven of those a second."""
        return min(2.0, 0.4 + (seconds - self.seen) * (7.0 if self.velocity is None else 1.5))

    def cost(self, detection: Detection, seconds: float) -> float:
        distance = math.dist(self.expected_centre(seconds), detection.centre) / self.detection.height
        growth = abs(math.log(detection.height / self.detection.height))
        if distance > self.reach(seconds) or growth > math.log(MAX_GROWTH):
            return math.inf
        return distance + 2 * growth + (seconds - self.seen)  # a track just seen has the first claim

    def follow(self, detection: Detection, seconds: float) -> None:
        step = (detection.centre - self.detection.centre) / np.float32(seconds - self.seen)
        self.velocity = step if self.velocity is None else 0.4 * self.velocity + 0.6 * step
        self.detection, self.seen = detection, seconds
        self.missed, self.resumed = False, self.missed
        self.doubt *= _doubt(detection)


@dataclass
class Tracker:
    ids: "itertools.count[int]"
    tracks: list[Track] = field(default_factory=list)

    def update(self, detections: list[Detection], seconds: float) -> list[Track]:
        """Take in one look. Returns the tracks that have ended."""
        ended = self._take_lost(seconds)
        unclaimed = list(detections)
        pairs = [(track.cost(found, seconds), track, found) for track in self.tracks for found in detections]
        for cost, track, found in sorted(pairs, key=lambda pair: pair[0]):
            if cost < math.inf and track.seen < seconds and found in unclaimed:
                track.follow(found, seconds)
                unclaimed.remove(found)
        for track in self.tracks:
            track.missed = track.seen < seconds
        self.tracks += [Track(next(self.ids), found, seconds, _doubt(found)) for found in unclaimed]
        return ended

    def _take_lost(self, seconds: float) -> list[Track]:
        """Only a look can miss a face, so the wait between a slow camera's frames ends no track."""
        lost = [track for track in self.tracks if track.missed and seconds - track.seen > LOST_AFTER]
        self.tracks = [track for track in self.tracks if track not in lost]
        return lost


def _doubt(detection: Detection) -> float:
    return 1 - detection.score
