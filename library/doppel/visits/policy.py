"""What a visit's evidence comes to against the watchlist, and which crop to ask for next."""

import math
from collections.abc import Callable

import numpy as np

from doppel.faces.quality import FLAWS, Hindrance
from doppel.visits import constants
from doppel.visits.decisions import CropRequest, Reason
from doppel.visits.evidence import Sighting, Sightings
from doppel.visits.shared_conditions import SharedConditions, discounted
from doppel.visits.visit import Visit
from doppel.watchlist import Candidate, Watchlist

FalseAlertRate = Callable[[str], float]
"""The accepted share of stranger visits that raise an alert, at the sensitivity of one enrolled person."""


class Policy:
    """For one camera. ``watchlist`` may be replaced."""

    def __init__(self, watchlist: Watchlist, false_alert_rate: FalseAlertRate) -> None:
        self.watchlist, self._rate = watchlist, false_alert_rate
        self._conditions = SharedConditions()

    def weigh(self, visit: Visit, seconds: float, last_chance: bool = False) -> str | None:
        """Compare it with the watchlist. Returns the person whom it can now be named as."""
        if not (sightings := visit.sightings):
            return None
        visit.candidates, visit.obstacle = self._candidates(sightings), None
        if not visit.candidates:
            return None
        best = visit.candidates[0]
        excess = best.score - self._threshold(sightings, best.person)
        if excess > -constants.NEAR_MISS and self.watchlist.is_corrected(sightings.signature, best.person):
            visit.obstacle = "corrected"
        elif excess > 0 and self._is_ambiguous(visit.candidates):
            visit.obstacle = "ambiguous"
        elif visit.closest is None or excess > visit.closest.score:
            visit.closest = Candidate(best.person, excess)
        if excess <= 0 or visit.obstacle:
            visit.narrow_pass = None
            return None
        if visit.narrow_pass is None:
            visit.narrow_pass = seconds
        poorness = _poorness(sightings)
        narrow = np.interp(poorness, (0, 1), constants.NARROW_PASS)
        wait = float(np.interp(poorness, (0, 1), constants.NARROW_PASS_WAIT))
        confirmed = last_chance or seconds - visit.narrow_pass >= wait
        return best.person if excess > narrow or confirmed else None

    def shows_its_person(self, visit: Visit, crop: Sighting) -> bool:
        """Whether the crop by itself is more like the visit's named person than all that went before."""
        if not (visit.person and visit.sightings):
            return False
        score = self.watchlist.score
        return score(crop.signature, visit.person) > score(visit.sightings.signature, visit.person)

    def is_stranger(self, visit: Visit) -> bool:
        """Seen well, and no more like anybody enrolled than most strangers are."""
        if not visit.sightings or visit.obstacle or (visit.split_off and visit.sightings.examined < 2):
            return False
        return visit.sightings.clarity >= constants.GOOD_CLARITY and self._resembles_nobody(visit)

    def why_undetermined(self, visit: Visit) -> Reason:
        if not visit.sightings:
            return visit.no_face_reason
        if visit.obstacle:
            return visit.obstacle
        if visit.sightings.clarity >= constants.GOOD_CLARITY:
            return "too_brief" if self._resembles_nobody(visit) else "inconclusive"
        losses: dict[Hindrance, float] = dict.fromkeys(FLAWS.values(), 0.0)
        amounts = visit.sightings.signature.description.flaws * self.watchlist.losses
        for hindrance, amount in zip(FLAWS.values(), amounts.tolist(), strict=True):
            losses[hindrance] += amount
        return max(losses, key=losses.__getitem__)

    def near_misses(self, visit: Visit) -> tuple[Candidate, ...]:
        if not (sightings := visit.sightings) or visit.obstacle == "corrected":
            return ()
        return tuple(
            each
            for each in visit.candidates
            if each.score > self._threshold(sightings, each.person) - constants.NEAR_MISS
        )

    def own_crops(self, visit: Visit) -> list[Sighting]:
        """Those that surely show whom the visit is about, best first."""
        if not (sightings := visit.sightings):
            return []
        return sightings.like(visit.deciding_crop or sightings.best[0])

    def deciding_crop(self, sightings: Sightings, person: str) -> Sighting:
        """The clearest that shows them by itself or, failing that, the one that is most like them."""

        def support(crop: Sighting) -> tuple[float, float]:
            return min(self.watchlist.score(crop.signature, person), constants.OWN_CROP), crop.clarity

        return max(*sightings.best, sightings.latest, key=support)

    def crop_request(self, visit: Visit) -> CropRequest:
        sightings = visit.sightings
        if not sightings:
            return constants.SETTLED_REQUEST if visit.no_face_reason == "not_a_face" else constants.FIRST_REQUEST
        if visit.path.awaits_zone:
            return constants.URGENT_REQUEST
        if visit.person:
            return constants.SETTLED_REQUEST
        if visit.split_off and sightings.examined < 2:
            return constants.URGENT_REQUEST
        if visit.narrow_pass is not None and not visit.obstacle:
            return constants.CONFIRMING_REQUEST
        if not self._resembles_nobody(visit):
            request = constants.DOUBTFUL_REQUEST
        elif visit.called_unknown or sightings.clarity > constants.CLEAR_CLARITY:
            request = constants.SETTLED_REQUEST
        else:  # a poor face resembles nobody, whoever it is
            request = constants.CONFIRMING_REQUEST if visit.is_poor else constants.FIRST_REQUEST
        slowed = request.interval + constants.SLOWING * sightings.examined
        return request._replace(interval=min(slowed, constants.SETTLED_REQUEST.interval))

    def learn(self, visit: Visit) -> None:
        """From a visit that is over."""
        if visit.person:
            self._conditions.count_match()
        elif visit.sightings and not visit.forgotten and not visit.is_poor:
            self._conditions.count_stranger(self.watchlist, visit.sightings.signature)

    def _candidates(self, sightings: Sightings) -> list[Candidate]:
        found = self.watchlist.candidates(sightings.signature)
        if not found:
            return []
        person, score = found[0]
        threshold = self._threshold(sightings, person)
        if threshold - constants.ALONE_SUPPORT < score < threshold:
            found[0] = Candidate(person, max(score, self._latest_alone(sightings, person)))
        # The best one's allowance is made for all, so that it cannot hand the visit to a runner-up.
        allowance = self._conditions.allowance(self.watchlist, sightings.signature, person)
        allowance = max(0.0, allowance - _caution(sightings))  # both are for what poor crops have in common
        return [Candidate(each.person, discounted(each.score, allowance)) for each in found]

    def _latest_alone(self, sightings: Sightings, person: str) -> float:
        """A crop in the pose of the person's photo can tell more than the clearest ones do."""
        if sightings.latest.clarity < constants.GOOD_CLARITY:
            return 0.0
        tries = max(1, sightings.examined / constants.CROPS_PER_TRY)
        return self.watchlist.score(sightings.latest.signature, person) - constants.ALONE_PENALTY - math.log10(tries)

    def _threshold(self, sightings: Sightings, person: str) -> float:
        """The rate is shared between a visit's tries, and those made while it is small or poor get the least."""
        tries = max(1, sightings.renewals / constants.CROPS_PER_TRY)
        return self.watchlist.threshold(self._rate(person) / tries) + _caution(sightings)

    def _is_ambiguous(self, candidates: list[Candidate]) -> bool:
        best, *rivals = candidates
        for rival in rivals:
            lead = best.score - rival.score
            if lead < constants.MARGIN:
                return True
            narrow = lead < constants.MARGIN_BETWEEN_LOOK_ALIKES * best.score
            if narrow and self.watchlist.are_alike(best.person, rival.person):
                return True
        return False

    def _resembles_nobody(self, visit: Visit) -> bool:
        usual = max(math.log10(len(self.watchlist) + 1) + constants.STRANGERS_BEST, constants.LOWEST_DOUBT)
        return not visit.candidates or visit.candidates[0].score < min(usual, self.watchlist.scorer.doubtful)


def _caution(sightings: Sightings) -> float:
    return constants.CAUTION_WHILE_POOR * _poorness(sightings)


def _poorness(sightings: Sightings) -> float:
    """From 0 to 1."""
    small = np.interp(sightings.best[0].signature.description.height, constants.POOR_HEIGHT, (1, 0))
    unclear = np.interp(sightings.clarity, constants.POOR_CLARITY, (1, 0))
    return float(max(small, unclear))
