"""One person's stay in front of one camera: where they have been, what was seen, and what has been said."""

import math
from dataclasses import dataclass, field

from doppel.visits.decisions import Box, Reason
from doppel.visits.evidence import Sighting, Sightings
from doppel.visits.motionless import Movement, Spot
from doppel.watchlist import Candidate


@dataclass(eq=False)
class Visit:
    serial: int
    first_track: int
    track: int
    began: float
    first_box: Box
    seen: float
    box: Box
    movement: Movement
    zones: frozenset[str] = frozenset()
    """All that it has been in."""
    zones_now: frozenset[str] = frozenset()
    split_off: bool = False
    """It began when a track moved from another face to this one."""

    sightings: Sightings | None = None
    no_face_reason: Reason = "too_brief"
    """What to say if it ends with no sighting."""
    first_good_at: float = math.inf

    candidates: list[Candidate] = field(default_factory=list)
    """The enrolled people whom it is most like, best first."""
    closest: Candidate | None = None
    obstacle: Reason | None = None
    """Why it is not named as its best candidate, other than too low a score."""
    narrow_pass: float | None = None
    """Since when it has passed the threshold, though not by enough to be named at once."""

    person: str | None = None
    deciding_crop: Sighting | None = None
    called_unknown: bool = False
    repeat: bool = False
    """Its face was announced by another visit, as when it is a reflection."""
    forgotten: bool = False
    """It was named as somebody who has since been erased, so it must not end in an event with their pictures."""
    spot: Spot | None = None
    """Where a motionless face was announced before, while this one stays there."""
    marked_motionless: bool = False

    @property
    def is_announced(self) -> bool:
        """Whether there is an event of its own to add to."""
        return bool(self.person or self.called_unknown) and not (self.repeat or self.forgotten or self.spot)

    def move(self, seconds: float, box: Box, zones: frozenset[str]) -> None:
        self.seen, self.box, self.zones_now = seconds, box, zones
        self.zones |= zones
        self.movement.add(box)

    def absorb(self, later: "Visit") -> None:
        """Of two events, the one that names somebody stays the visit's."""
        if self.sightings and later.sightings:
            self.sightings.absorb(later.sightings)
        self.sightings = self.sightings or later.sightings
        if later.is_announced and (not self.is_announced or (later.person and not self.person)):
            self.serial, self.repeat, self.spot = later.serial, False, None
        elif later.person and not self.person:
            self.repeat = True
        self.person, self.deciding_crop = self.person or later.person, self.deciding_crop or later.deciding_crop
        self.called_unknown |= later.called_unknown
        self.forgotten |= later.forgotten
        self.first_good_at = min(self.first_good_at, later.first_good_at)
        self.track, self.seen, self.box, self.zones_now = later.track, later.seen, later.box, later.zones_now
        self.zones |= later.zones
        self.movement.absorb(later.movement)

    def forget_person(self) -> None:
        self.person = self.closest = self.narrow_pass = self.deciding_crop = None
        self.candidates, self.forgotten, self.repeat, self.called_unknown = [], True, False, False
