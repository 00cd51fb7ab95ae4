"""One person's stay in front of one camera: where they have been, what was seen, and what has been said."""

import math
from dataclasses import dataclass, field

from doppel.visits import constants
from doppel.visits.decisions import Reason
from doppel.visits.evidence import Sighting, Sightings
from doppel.visits.motionless import Spot
from doppel.visits.path import Path
from doppel.watchlist import Candidate


@dataclass(eq=False)
class Visit:
    serial: int
    """A repeat has that of the visit which it repeats."""
    path: Path
    split_off: bool = False
    cut_short: bool = False
    """Whether it began, and whether it ended, when its track moved from one face to another."""

    # Its evidence
    sightings: Sightings | None = None
    no_face_reason: Reason = "too_brief"
    """What to say if it ends with no sighting."""
    first_good_at: float = math.inf

    # What the policy makes of that
    candidates: list[Candidate] = field(default_factory=list)
    """The enrolled people whom it is most like, best first."""
    closest: Candidate | None = None
    obstacle: Reason | None = None
    """Why it is not named as its best candidate, other than too low a score."""
    narrow_pass: float | None = None
    """Since when it has passed the threshold, though not by enough to be named at once."""

    # Its verdict
    person: str | None = None
    deciding_crop: Sighting | None = None
    called_unknown: bool = False
    forgotten: bool = False
    """It was named as somebody who has since been erased, so it must not end in an event with their pictures."""

    # Why the verdict raised no event
    repeat: bool = False
    """Another visit announced this face, as when one of them is a reflection."""
    spot: Spot | None = None
    """A motionless face was announced here before, and this may be it."""

    marked_motionless: bool = False

    @property
    def is_announced(self) -> bool:
        """Whether there is an event of its own to add to."""
        return bool(self.person or self.called_unknown) and not (self.repeat or self.forgotten or self.spot)

    @property
    def is_picture(self) -> bool:
        return bool(self.spot) or self.path.is_still_for(constants.LIKELY_STILL_FOR)

    @property
    def is_poor(self) -> bool:
        return not self.sightings or self.sightings.clarity < constants.FAIR_CLARITY

    def absorb(self, later: "Visit") -> int | None:
        """The stronger verdict stands. Returns the serial of the other, if that had an event of its own."""
        stronger, weaker = sorted((self, later), key=Visit._strength, reverse=True)
        overruled = weaker.serial if weaker.is_announced and weaker.serial != stronger.serial else None
        self.serial, self.repeat, self.spot = stronger.serial, stronger.repeat, stronger.spot
        self.person, self.deciding_crop = stronger.person, stronger.deciding_crop
        self.called_unknown |= later.called_unknown
        self.forgotten |= later.forgotten

        if self.sightings and later.sightings:
            self.sightings.absorb(later.sightings)
        self.sightings = self.sightings or later.sightings
        self.first_good_at = min(self.first_good_at, later.first_good_at)
        self.cut_short = False
        self.path.absorb(later.path)
        return overruled

    def forget_person(self) -> None:
        self.person = self.closest = self.narrow_pass = self.deciding_crop = None
        self.candidates, self.forgotten, self.repeat, self.called_unknown = [], True, False, False

    def _strength(self) -> tuple[bool, bool, bool]:
        return bool(self.person), self.is_announced, self.called_unknown
