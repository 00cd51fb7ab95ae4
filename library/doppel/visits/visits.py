"""Turn one camera's tracks into one decision for each visit.

A track that breaks, or that moves to another face, always begins a new visit. That is joined to an earlier one only
once their faces agree, so no name, crop or verdict ever passes from one person to the next.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Sequence

from doppel.scoring.descriptions import Description
from doppel.visits import constants, joining
from doppel.visits.announcer import Announcer
from doppel.visits.decisions import Box, CropRequest, Decision, Reason, Summary, Whereabouts
from doppel.visits.evidence import Faces, Sighting, Sightings
from doppel.visits.path import Path, Step
from doppel.visits.policy import FalseAlertRate, Policy
from doppel.visits.visit import Visit
from doppel.watchlist import FALSE_ALERT_RATE, Watchlist

_KEPT_SUMMARIES = 200


class Visits:
    def __init__(
        self,
        watchlist: Watchlist,
        false_alert_rate: FalseAlertRate = lambda person: FALSE_ALERT_RATE,
        *,
        early_unknown: bool = True,
    ) -> None:
        """Without ``early_unknown``, a stranger is reported only once their visit is over."""
        self._policy = Policy(watchlist, false_alert_rate)
        self._summaries: deque[Summary] = deque(maxlen=_KEPT_SUMMARIES)
        self._serials = itertools.count()
        unknown_after = constants.UNKNOWN_AFTER if early_unknown else math.inf
        self._announcer = Announcer(self._policy, self._summaries.append, unknown_after)
        self._open: dict[int, Visit] = {}
        self._hidden: list[Visit] = []
        self._watchlist_changed = False

    def use(self, watchlist: Watchlist) -> None:
        """It must have the same fingerprint. Those in view are compared with it at the next ``advance``."""
        if watchlist is not self._policy.watchlist:
            self._policy.watchlist, self._watchlist_changed = watchlist, True
            for visit in self._visits():
                if visit.person and visit.person not in watchlist:
                    visit.forget_person()

    def follow(self, track: int, seconds: float, box: Sequence[float], zones: Iterable[str] = ()) -> None:
        """Where a track is in this frame. Without it, a picture on the wall cannot be told from a visitor."""
        step = Step(track, seconds, _box(box), frozenset(zones))
        self._visit_at(step).path.add(step)

    def observe(
        self, track: int, seconds: float, box: Sequence[float], description: Description, token: object = None
    ) -> list[Decision]:
        """``token`` comes back in a decision if this crop is among the best."""
        step = Step(track, seconds, _box(box))
        visit = self._visit_at(step)
        if not description.clarity:
            visit.no_face_reason = "not_a_face"
            visit.path.confirm(seconds)
            return []
        scorer = self._policy.watchlist.scorer
        sighting = Sighting(scorer.sign(description), seconds, step.box, token)
        faces = visit.sightings.compare(sighting.signature) if visit.sightings else Faces.SAME
        if faces is Faces.UNSURE and self._policy.shows_its_person(visit, sighting):
            faces = Faces.SAME
        lost = visit if faces is Faces.OTHER else None
        if lost:
            visit.cut_short = True
            self._hidden.append(visit)
            visit = self._open[track] = Visit(next(self._serials), visit.path.split(step), split_off=True)
        if seconds > visit.path.last.seconds:
            visit.path.add(step)
        visit.path.confirm(seconds)
        if not visit.sightings:
            visit.sightings = Sightings(scorer, sighting)
        elif faces is Faces.SAME or not visit.person:  # a named head may turn away, but gains nothing by it
            visit.sightings.add(sighting, confirmed=faces is Faces.SAME)
        if sighting.clarity >= constants.GOOD_CLARITY:
            visit.first_good_at = min(visit.first_good_at, seconds)
        self._rejoin(track, self._hidden)
        decisions = self._announcer.decide(self._open[track], self._visits(), seconds)
        return decisions + (self._hand_over(lost, seconds) if lost else [])

    def end(self, track: int, seconds: float, box: Sequence[float], reason: Reason | None = None) -> list[Decision]:
        """The track was last seen at that time and place, though it may resume. ``reason`` says why it sent no crop."""
        step = Step(track, seconds, _box(box))
        visit = self._visit_at(step)
        visit.path.end(step)
        visit.no_face_reason = reason or visit.no_face_reason
        self._rejoin(track, self._hidden, ending=True)
        self._hidden.append(lost := self._open.pop(track))
        return self._hand_over(lost, seconds)

    def advance(self, seconds: float) -> list[Decision]:
        """Call it after each frame. ``math.inf`` concludes every visit whose track has ended."""
        decisions, visits = [], self._visits()
        for visit in visits:
            decide = self._announcer.decide if self._watchlist_changed else self._announcer.review
            decisions += decide(visit, visits, _time_for(visit, seconds))
        for visit in [visit for visit in self._hidden if self._is_over(visit, seconds)]:
            self._hidden.remove(visit)
            decisions += self._announcer.conclude(visit, visits, _time_for(visit, seconds))
        self._watchlist_changed = False
        return decisions

    def crop_request(self, track: int) -> CropRequest:
        return self._policy.crop_request(self._open[track]) if track in self._open else constants.FIRST_REQUEST

    def person(self, track: int) -> str | None:
        return self._open[track].person if track in self._open else None

    def whereabouts(self) -> list[Whereabouts]:
        return [Whereabouts(each.serial, each.person, each.path.zones, *each.path.last[:3]) for each in self._visits()]

    def take_summaries(self) -> list[Summary]:
        """What has been learnt, since the last call, of visits that were announced."""
        taken = list(self._summaries)
        self._summaries.clear()
        return taken

    def _visits(self) -> list[Visit]:
        return [*self._open.values(), *self._hidden]

    def _visit_at(self, step: Step) -> Visit:
        if step.track not in self._open:
            self._open[step.track] = Visit(next(self._serials), Path(step))
        return self._open[step.track]

    def _rejoin(self, track: int, hidden: list[Visit], ending: bool = False) -> bool:
        """Hand the track to one of those, if it continues it. Until it ends, its own face may yet be seen."""
        later = self._open[track]
        if not (later.sightings or ending):
            return False
        earlier = next((visit for visit in reversed(hidden) if joining.continues(visit, later)), None)
        if earlier:
            self._hidden.remove(earlier)
            if (overruled := earlier.absorb(later)) is not None:
                self._summaries.append(Summary(overruled, joined_to=earlier.serial))
            self._open[track] = earlier
        return earlier is not None

    def _hand_over(self, lost: Visit, seconds: float) -> list[Decision]:
        """A visit's next track may have begun before the last was known to have ended."""
        for track in self._open if lost in self._hidden else ():
            if self._rejoin(track, [lost]):
                return self._announcer.decide(lost, self._visits(), seconds)
        return []

    def _is_over(self, visit: Visit, seconds: float) -> bool:
        if any(joining.may_yet_continue(visit, other) for other in self._open.values()):
            return False
        patience = constants.LONGEST_BREAK_IN_A_CROWD if visit.person and self._open else constants.LONGEST_BREAK
        return seconds - visit.path.last.seconds > patience


def _time_for(visit: Visit, seconds: float) -> float:
    """``advance`` may be given infinity."""
    return min(seconds, visit.path.last.seconds + constants.LONGEST_BREAK)


def _box(box: Sequence[float]) -> Box:
    x, y, width, height = map(float, box)
    return x, y, width, height
