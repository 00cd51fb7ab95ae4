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
        return len(self._recent) >= 3 and self.is_steady

    @property
    def is_steady(self) -> bool:
        """So far. It goes by the median, since a box jumps while something half covers the face."""
        if self.has_strayed:
            return False
        usual = self.usual
        jitter = np.median([math.dist(point, usual) for point in self._recent or [usual]])
        return bool(jitter < constants.STILL_JITTER * usual[2])

    @property
    def is_brief(self) -> bool:
        return len(self._recent) < constants.FRAMES_TO_TELL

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
        """Exactly here, and as still as a picture."""
        return movement.is_steady and math.dist(movement.usual, self.point) < constants.SAME_SPOT * self.point[2]

    def may_hold(self, movement: Movement) -> bool:
        """While it is being uncovered, a picture shows a smaller face to one side."""
        *centre, height = movement.usual
        smallest, largest = (share * self.point[2] for share in constants.HALF_COVERED_HEIGHTS)
        is_near = math.dist(centre, self.point[:2]) < constants.NEAR_SPOT * self.point[2]
        is_uncovering = movement.is_brief and not movement.has_strayed and is_near and smallest < height < largest
        return is_uncovering or self.holds(movement)


class Spots:
    def __init__(self) -> None:
        self._spots: list[Spot] = []

    def remember(self, spot: Spot) -> None:
        self._spots = [spot, *self._spots][: constants.MOST_SPOTS]

    def near(self, movement: Movement, seconds: float) -> list[Spot]:
        self._spots = [spot for spot in self._spots if seconds - spot.seen < constants.SPOT_MEMORY]
        return [spot for spot in self._spots if spot.may_hold(movement)]


def _point(box: Box) -> Point:
    x, y, width, height = box
    return x + width / 2, y + height / 2, max(height, 1.0)
