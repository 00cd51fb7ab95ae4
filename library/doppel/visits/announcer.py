"""Say what each visit comes to, once: not again for a reflection, a second track or a picture on the wall."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from doppel.visits import constants, joining
from doppel.visits.decisions import Decision, Outcome, Summary
from doppel.visits.evidence import Faces
from doppel.visits.motionless import Spot, Spots
from doppel.visits.policy import Policy
from doppel.visits.visit import Visit


class Announcer:
    """Each method takes a visit, all the camera's visits that are not over, and the time."""

    def __init__(self, policy: Policy, summarise: Callable[[Summary], object]) -> None:
        self._policy, self._summarise = policy, summarise
        self._spots = Spots()

    def decide(
        self, visit: Visit, visits: Sequence[Visit], seconds: float, last_chance: bool = False
    ) -> list[Decision]:
        """When its evidence or the watchlist has changed."""
        if not visit.person and (person := self._policy.weigh(visit, seconds, last_chance)):
            return self._name(visit, person, visits, seconds)
        return []

    def review(self, visit: Visit, visits: Sequence[Visit], seconds: float) -> list[Decision]:
        """When only time has passed."""
        if visit.spot and not visit.spot.holds(visit.movement):  # somebody real had stepped into a picture's place
            visit.spot, visit.person, visit.called_unknown = None, None, False
            return self.decide(visit, visits, seconds)
        if visit.is_announced and not visit.marked_motionless and _is_still_for(visit, constants.SURELY_STILL_FOR):
            visit.marked_motionless = True
            self._summarise(Summary(visit.serial, motionless=True))
        if visit.person or visit.forgotten:
            return []
        if visit.narrow_pass is not None:
            return self.decide(visit, visits, seconds)
        if visit.called_unknown or seconds - visit.first_good_at < constants.UNKNOWN_AFTER:
            return []
        return self._call_unknown(visit, visits, seconds) if self._policy.is_stranger(visit) else []

    def conclude(self, visit: Visit, visits: Sequence[Visit], seconds: float) -> list[Decision]:
        """What is left to say once it is over."""
        decisions = self.decide(visit, visits, seconds, last_chance=True) or self._last_word(visit, visits, seconds)
        if visit.spot:
            self._seen_again(visit.spot, visit.seen)
        elif visit.is_announced or decisions:
            crops = () if decisions else tuple(crop.token for crop in self._policy.own_crops(visit))
            self._summarise(Summary(visit.serial, visit.seen - visit.began, crops))
            if _is_still_for(visit, constants.STILL_FOR):
                spot = Spot(visit.movement.usual, visit.person, visit.serial, visit.seen, visit.marked_motionless)
                self._spots.remember(spot)
            self._policy.learn(visit)
        return decisions

    def _last_word(self, visit: Visit, visits: Sequence[Visit], seconds: float) -> list[Decision]:
        if visit.person or visit.called_unknown or visit.forgotten:
            return []
        if self._policy.is_stranger(visit):
            return self._call_unknown(visit, visits, seconds)
        if spot := self._spots.find(visit.movement, None, seconds):
            visit.spot = spot
            return []
        undetermined = self._decision(visit, "undetermined", seconds)
        decisions = [replace(undetermined, reason=self._policy.why_undetermined(visit))]
        if near := self._policy.near_misses(visit):
            decisions.append(replace(undetermined, outcome="possible", candidates=near))
        return decisions

    def _name(self, visit: Visit, person: str, visits: Sequence[Visit], seconds: float) -> list[Decision]:
        assert visit.sightings
        namesakes = [other for other in visits if other.person == person and joining.could_be_one(other, visit)]
        repeat = any(joining.compare(other, visit) is not Faces.OTHER for other in namesakes)
        # Two faces cannot both be the person. The second is named only if the first was merely a look-alike.
        rival = max((self._score(other, person) for other in namesakes), default=-math.inf)
        if not repeat and self._score(visit, person) < rival + constants.MARGIN:
            visit.obstacle, visit.narrow_pass = "ambiguous", None
            return []
        visit.person, visit.repeat, visit.forgotten = person, repeat, False
        visit.deciding_crop = self._policy.deciding_crop(visit.sightings, person)
        visit.spot = self._spots.find(visit.movement, person, seconds)
        if not visit.is_announced:
            return []
        best, *rivals = visit.candidates
        evidence = self._policy.watchlist.evidence(person, visit.sightings.signature.description)
        margin = best.score - rivals[0].score if rivals else None
        return [replace(self._decision(visit, "match", seconds), person=person, margin=margin, evidence=evidence)]

    def _call_unknown(self, visit: Visit, visits: Sequence[Visit], seconds: float) -> list[Decision]:
        announced = [other for other in visits if other.is_announced and joining.could_be_one(other, visit)]
        visit.called_unknown = True
        visit.repeat = any(joining.compare(other, visit) is Faces.SAME for other in announced)
        visit.spot = self._spots.find(visit.movement, None, seconds)
        return [self._decision(visit, "unknown", seconds)] if visit.is_announced else []

    def _score(self, visit: Visit, person: str) -> float:
        assert visit.sightings
        return self._policy.watchlist.score(visit.sightings.signature, person)

    def _seen_again(self, spot: Spot, seconds: float) -> None:
        if not spot.marked:
            self._summarise(Summary(spot.serial, motionless=True))
        spot.seen, spot.marked = seconds, True

    def _decision(self, visit: Visit, outcome: Outcome, seconds: float) -> Decision:
        crops = self._policy.own_crops(visit)
        newest = max(crops, key=lambda crop: crop.seconds, default=None)
        return Decision(
            outcome,
            visit.first_track,
            position=newest.seconds if newest else visit.seen,
            box=newest.box if newest else visit.box,
            decided_at=seconds,
            serial=visit.serial,
            score=visit.candidates[0].score if visit.candidates else 0.0,
            pose=newest.signature.description.pose if newest else None,
            frames=len(visit.sightings.best) if visit.sightings else 0,
            tokens=tuple(crop.token for crop in crops),
            zones=visit.zones,
            began=visit.began,
            closest=visit.closest,
        )


def _is_still_for(visit: Visit, seconds: float) -> bool:
    return visit.seen - visit.began >= seconds and visit.movement.is_still
