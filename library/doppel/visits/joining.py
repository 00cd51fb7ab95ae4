"""Whether two stretches of track are one visit. Place and time only allow it: the faces must confirm it."""

import math

from doppel.visits import constants
from doppel.visits.decisions import Box
from doppel.visits.evidence import Faces
from doppel.visits.visit import Visit


def continues(earlier: Visit, later: Visit) -> bool:
    if not could_be_one(earlier, later):
        return False
    if not earlier.sightings or not later.sightings:
        return _continues_unseen(earlier, later)
    faces = compare(earlier, later)
    if earlier.person and later.person:
        return earlier.person == later.person and faces is not Faces.OTHER
    return faces is Faces.SAME


def compare(a: Visit, b: Visit) -> Faces:
    return a.sightings.compare(b.sightings.signature) if a.sightings and b.sightings else Faces.UNSURE


def could_be_one(a: Visit, b: Visit) -> bool:
    """Whether one person could have made both, going by place and time."""
    earlier, later = sorted((a, b), key=lambda visit: visit.began)
    gap = later.began - earlier.seen
    if gap < constants.OVERLAP:
        return True
    growth = later.first_box[3] / max(earlier.box[3], 1)
    within_reach = _distance(earlier.box, later.first_box) < constants.NEARBY + constants.WALKING_SPEED * gap
    return within_reach and 1 / constants.SHRINKING < growth < constants.GROWTH


def _continues_unseen(earlier: Visit, later: Visit) -> bool:
    """A face too small to crop comes and goes. Such scraps have no name, crop or verdict to pass on."""
    if earlier.sightings or later.sightings:
        scrap = later if earlier.sightings else earlier
        return scrap.no_face_reason in ("too_small", "not_a_face") and earlier.track == later.track
    return _distance(earlier.box, later.first_box) < constants.SAME_PLACE


def _distance(a: Box, b: Box) -> float:
    """Between their centres, in face heights."""
    across, down = a[0] - b[0] + (a[2] - b[2]) / 2, a[1] - b[1] + (a[3] - b[3]) / 2
    return math.hypot(across, down) / max(a[3], b[3], 1)
