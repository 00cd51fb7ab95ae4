"""Where a visit has been. A step counts as its own only once a crop shows that the track still has its face."""

import math
from typing import NamedTuple

from doppel.visits import constants
from doppel.visits.decisions import Box
from doppel.visits.motionless import Movement


class Step(NamedTuple):
    track: int
    seconds: float
    box: Box
    zones: frozenset[str] = frozenset()


class Path:
    def __init__(self, first: Step) -> None:
        self.first = self.last = self._last_confirmed = first
        self.zones: frozenset[str] = frozenset()
        """All that it is known to have been in."""
        self.movement = Movement(first.box)
        self._unconfirmed: list[Step] = []

    @property
    def duration(self) -> float:
        return self.last.seconds - self.first.seconds

    @property
    def awaits_zone(self) -> bool:
        """Whether its track is in a new zone, which the next crop would confirm."""
        return any(step.zones - self.zones for step in self._unconfirmed)

    def is_still_for(self, seconds: float) -> bool:
        return self.duration >= seconds and self.movement.is_still

    def add(self, step: Step) -> None:
        self.last = step
        self._unconfirmed.append(step)
        self.confirm(step.seconds - constants.LONGEST_BREAK)  # no crop may ever come, as of a face too small

    def confirm(self, until: float) -> None:
        while self._unconfirmed and self._unconfirmed[0].seconds <= until:
            step = self._last_confirmed = self._unconfirmed.pop(0)
            self.zones |= step.zones
            self.movement.add(step.box)

    def end(self, last: Step) -> None:
        """Its last steps count for zones. They do not for movement, since a passer-by can drag a picture's track."""
        self.zones = self.zones.union(*(step.zones for step in self._unconfirmed))
        self.last, self._unconfirmed = last, []

    def split(self, first: Step) -> "Path":
        """The path of another face, which was seen at that step. Those just before it may be either's."""
        later = Path(first)
        for step in self._unconfirmed:
            if step.seconds >= first.seconds:
                later.add(step)
        self.last, self._unconfirmed = self._last_confirmed, []
        return later

    def absorb(self, later: "Path") -> None:
        self.first = min(self.first, later.first, key=lambda step: step.seconds)
        self.last, self._last_confirmed, self._unconfirmed = later.last, later._last_confirmed, later._unconfirmed
        self.zones |= later.zones
        self.movement.absorb(later.movement)


def distance(a: Step, b: Step) -> float:
    """Between their centres, in face heights."""
    (x, y, width, height), (other_x, other_y, other_width, other_height) = a.box, b.box
    across, down = x - other_x + (width - other_width) / 2, y - other_y + (height - other_height) / 2
    return math.hypot(across, down) / max(height, other_height, 1)
