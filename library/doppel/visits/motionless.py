"""Faces that never move, such as a framed photo. Only their places are remembered, and nothing of the faces."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from doppel.visits import constants
from doppel.visits.decisions import Box

Point = tuple[float, float, float]
"""A box's centre and its height."""


class Movement:
    """How much a face's box has moved and changed in size."""

    def __init__(self, first: Box) -> None:
        self._origin = _point(first)
        self._recent: deque[Point] = deque(maxlen=constants.STILL_FRAMES)
        self.has_strayed = False

    def add(self, box: Box) -> None:
        self._recent.append(point := _point(box))
        self.has_strayed |= self._is_far(point)

    def absorb(self, later: "Movement") -> None:
        self._recent += later._recent
        self.has_strayed |= later.has_strayed or self._is_far(later._origin)

    @property
    def usual(self) -> Point:
        x, y, height = np.median(self._recent or [self._origin], 0).tolist()
        return x, y, height

    @property
    def is_still(self) -> bool:
        """By the median, since a box jumps while something half covers the face."""
        if self.has_strayed or len(self._recent) < 3:
            return False
        usual = self.usual
        return bool(np.median([math.dist(point, usual) for point in self._recent]) < constants.STILL_JITTER * usual[2])

    @property
    def may_be_still(self) -> bool:
        return not self.has_strayed and (len(self._recent) < constants.FRAMES_TO_TELL or self.is_still)

    def _is_far(self, point: Point) -> bool:
        return math.dist(point[:2], self._origin[:2]) > constants.STILL_REACH * max(point[2], self._origin[2])


@dataclass(eq=False)
class Spot:
    point: Point
    person: str | None
    serial: int
    """Of the visit that announced it."""
    seen: float
    marked: bool
    """Whether that visit's event has been marked as motionless."""

    def holds(self, movement: Movement) -> bool:
        """Half covered, a picture shows a smaller face to one side."""
        *centre, height = movement.usual
        smallest, largest = (share * self.point[2] for share in constants.SPOT_HEIGHTS)
        is_here = math.dist(centre, self.point[:2]) < constants.SAME_SPOT * self.point[2]
        return is_here and smallest < height < largest and movement.may_be_still


class Spots:
    def __init__(self) -> None:
        self._spots: list[Spot] = []

    def remember(self, spot: Spot) -> None:
        self._spots = [spot, *self._spots][: constants.MOST_SPOTS]

    def find(self, movement: Movement, person: str | None, seconds: float) -> Spot | None:
        """A picture is not always seen well enough to be named, but a new name at its spot is news."""
        self._spots = [spot for spot in self._spots if seconds - spot.seen < constants.SPOT_MEMORY]
        return next((spot for spot in self._spots if spot.holds(movement) and person in (None, spot.person)), None)


def _point(box: Box) -> Point:
    x, y, width, height = box
    return x + width / 2, y + height / 2, max(height, 1.0)
