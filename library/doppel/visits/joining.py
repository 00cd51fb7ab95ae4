"""Whether two stretches of track are one visit. Place and time only allow it: the faces must confirm it."""

from doppel.visits import constants
from doppel.visits.evidence import Faces
from doppel.visits.path import distance
from doppel.visits.visit import Visit


def continues(earlier: Visit, later: Visit) -> bool:
    if not could_be_one(earlier, later):
        return False
    if not earlier.sightings or not later.sightings:
        return _continues_unseen(earlier, later)
    if earlier.person and later.person:
        return earlier.serial == later.serial
    return compare(earlier, later) is Faces.SAME


def compare(a: Visit, b: Visit) -> Faces:
    return a.sightings.compare(b.sightings.signature) if a.sightings and b.sightings else Faces.UNSURE


def could_be_one(a: Visit, b: Visit) -> bool:
    """Whether one person could have made both, going by place and time."""
    earlier, later = sorted((a.path, b.path), key=lambda path: path.first.seconds)
    before, after = earlier.last, later.first
    if a.is_picture or b.is_picture:  # somebody may walk in beside their own portrait
        return distance(before, after) < constants.SAME_PLACE
    gap = after.seconds - before.seconds
    if gap < constants.OVERLAP or (before.track == after.track and (a.split_off or b.split_off)):
        return True
    growth = after.box[3] / max(before.box[3], 1)
    within_reach = distance(before, after) < constants.NEARBY + constants.WALKING_SPEED * gap
    return within_reach and 1 / constants.SHRINKING < growth < constants.GROWTH


def overlap(a: Visit, b: Visit) -> bool:
    """Whether both were in view at once."""
    return max(a.path.first.seconds, b.path.first.seconds) <= min(a.path.last.seconds, b.path.last.seconds)


def may_yet_continue(earlier: Visit, later: Visit) -> bool:
    """A head that turns away can seem to be another face, until it turns back."""
    return later.split_off and later.is_poor and later.path.first.track == earlier.path.last.track


def _continues_unseen(earlier: Visit, later: Visit) -> bool:
    """A face that sends no crop comes and goes. Such scraps have no name, crop or verdict to pass on."""
    if not earlier.sightings and not later.sightings:
        return distance(earlier.path.last, later.path.first) < constants.SAME_PLACE
    if earlier.path.last.track != later.path.first.track:
        return False
    scrap = later if earlier.sightings else earlier
    is_its_late_crop = scrap is earlier and later.path.first.seconds <= earlier.path.last.seconds
    return is_its_late_crop or scrap.no_face_reason in ("too_small", "not_a_face")
