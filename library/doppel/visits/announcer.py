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

    def __init__(self, policy: Policy, summarise: Callable[[Summary], object], unknown_after: float) -> None:
        self._policy, self._summarise, self._unknown_after = policy, summarise, unknown_after
        self._spots = Spots()

    def decide(self, visit: Visit, visits: Sequence[Visit], seconds: float, over: bool = False) -> list[Decision]:
        """When its evidence or the watchlist has changed."""
        if not visit.person and (person := self._policy.weigh(visit, seconds, last_chance=over)):
            return self._name(visit, person, visits, seconds, over)
        return []

    def review(self, visit: Visit, visits: Sequence[Visit], seconds: float) -> list[Decision]:
        """When only time has passed."""
        if visit.spot and not visit.spot.may_hold(visit.path.movement):
            _release(visit)
            return self.decide(visit, visits, seconds)
        if visit.is_announced and not visit.marked_motionless and visit.path.is_still_for(constants.SURELY_STILL_FOR):
            visit.marked_motionless = True
            self._summarise(Summary(visit.serial, motionless=True))
        if visit.person or visit.forgotten:
            return []
        if visit.narrow_pass is not None:
            return self.decide(visit, visits, seconds)
        if visit.called_unknown or seconds - visit.first_good_at < self._unknown_after:
            return []
        return self._call_unknown(visit, visits, seconds, over=False) if self._policy.is_stranger(visit) else []

    def conclude(self, visit: Visit, visits: Sequence[Visit], seconds: float) -> list[Decision]:
        """What is left to say once it is over."""
        if visit.spot and not visit.spot.holds(visit.path.movement):
            _release(visit)
        announced_before = visit.is_announced
        decisions = self.decide(visit, visits, seconds, over=True) or self._last_word(visit, visits, seconds)
        if visit.spot:
            self._seen_again(visit.spot, visit.path.last.seconds)
        elif announced_before or decisions:
            crops = self._policy.own_crops(visit) if announced_before else []
            self._summarise(Summary(visit.serial, visit.path.duration, tuple(crop.token for crop in crops)))
            self._policy.learn(visit)
            if visit.path.is_still_for(constants.STILL_FOR):
                point, seen = visit.path.movement.usual, visit.path.last.seconds
                self._spots.remember(Spot(point, visit.person, visit.serial, seen, visit.marked_motionless))
        return decisions

    def _last_word(self, visit: Visit, visits: Sequence[Visit], seconds: float) -> list[Decision]:
        if visit.person or visit.forgotten or visit.spot or visit.repeat:
            return []
        decision, decisions = self._decision(visit, "undetermined", seconds), []
        if not visit.called_unknown:
            if self._policy.is_stranger(visit):
                return self._call_unknown(visit, visits, seconds, over=True)
            if self._is_scrap(visit, seconds):
                return []
            decisions.append(replace(decision, reason=self._policy.why_undetermined(visit)))
        if near := self._policy.near_misses(visit):
            decisions.append(replace(decision, outcome="possible", candidates=near))
        return decisions

    def _is_scrap(self, visit: Visit, seconds: float) -> bool:
        """A picture seen poorly, or one poor crop that a track has beside those of a clearer face."""
        if (visit.split_off or visit.cut_short) and visit.sightings and visit.is_poor and visit.sightings.examined == 1:
            return True
        movement = visit.path.movement
        return any(visit.is_poor or spot.holds(movement) for spot in self._spots.near(movement, seconds))

    def _name(self, visit: Visit, person: str, visits: Sequence[Visit], seconds: float, over: bool) -> list[Decision]:
        assert visit.sightings
        namesakes = [other for other in visits if other.person == person and joining.could_be_one(other, visit)]
        original = next((other for other in namesakes if self._repeats(visit, other, person)), None)
        # Two faces cannot both be the person. The second is named only if the first was merely a look-alike.
        rival = max((self._score(other, person) for other in namesakes), default=-math.inf)
        if not original and self._score(visit, person) < rival + constants.MARGIN:
            visit.obstacle, visit.narrow_pass = "ambiguous", None
            return []
        self._give_verdict(visit, person, original, seconds, over)
        visit.deciding_crop = self._policy.deciding_crop(visit.sightings, person)
        if not visit.is_announced:
            return []
        best, *rivals = visit.candidates
        evidence = self._policy.watchlist.evidence(person, visit.sightings.signature.description)
        margin = best.score - rivals[0].score if rivals else None
        return [replace(self._decision(visit, "match", seconds), person=person, margin=margin, evidence=evidence)]

    def _repeats(self, visit: Visit, namesake: Visit, person: str) -> bool:
        """In doubt it does, unless it comes after a fair view of the namesake, and is far more like the person."""
        faces = joining.compare(namesake, visit)
        if faces is not Faces.UNSURE or namesake.is_poor or joining.overlap(namesake, visit):
            return faces is not Faces.OTHER
        return self._score(visit, person) < self._score(namesake, person) + constants.CLEAR_LEAD

    def _call_unknown(self, visit: Visit, visits: Sequence[Visit], seconds: float, over: bool) -> list[Decision]:
        announced = (other for other in visits if other.is_announced and joining.could_be_one(other, visit))
        original = next((other for other in announced if joining.compare(other, visit) is Faces.SAME), None)
        self._give_verdict(visit, None, original, seconds, over)
        return [self._decision(visit, "unknown", seconds)] if visit.is_announced else []

    def _give_verdict(
        self, visit: Visit, person: str | None, original: Visit | None, seconds: float, over: bool
    ) -> None:
        """With no person, it is unknown. ``original`` is the visit that has announced this face already."""
        if original and visit.is_announced and original.serial != visit.serial:
            self._summarise(Summary(visit.serial, joined_to=original.serial))
        visit.person, visit.called_unknown, visit.forgotten = person, visit.called_unknown or not person, False
        visit.repeat, visit.serial = bool(original), (original or visit).serial
        movement = visit.path.movement
        spots = (spot for spot in self._spots.near(movement, seconds) if spot.person == person)
        visit.spot = next((spot for spot in spots if not over or spot.holds(movement)), None)

    def _score(self, visit: Visit, person: str) -> float:
        assert visit.sightings
        return self._policy.watchlist.score(visit.sightings.signature, person)

    def _seen_again(self, spot: Spot, seconds: float) -> None:
        if not spot.marked:
            self._summarise(Summary(spot.serial, motionless=True))
        spot.seen, spot.marked = seconds, True

    def _decision(self, visit: Visit, outcome: Outcome, seconds: float) -> Decision:
        crops = self._policy.own_crops(visit)
        weighty = [crop for crop in crops if crop.clarity >= constants.WEIGHTY * crops[0].clarity]
        newest = max(weighty, key=lambda crop: crop.seconds, default=None)
        return Decision(
            outcome,
            visit.path.first.track,
            position=newest.seconds if newest else visit.path.last.seconds,
            box=newest.box if newest else visit.path.last.box,
            decided_at=seconds,
            serial=visit.serial,
            score=visit.candidates[0].score if visit.candidates else 0.0,
            pose=newest.signature.description.pose if newest else None,
            frames=len(visit.sightings.best) if visit.sightings else 0,
            tokens=tuple(crop.token for crop in crops),
            zones=visit.path.zones,
            began=visit.path.first.seconds,
            closest=visit.closest,
        )


def _release(visit: Visit) -> None:
    """Somebody real has stepped into a picture's place, so their verdict is reached again and announced."""
    visit.spot, visit.person, visit.called_unknown = None, None, False
