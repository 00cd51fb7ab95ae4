"""Turn one camera's tracks into one decision for each visit.

A visit outlasts a track that breaks for a moment, and a track that jumps to another face begins a new visit.
"""

import math
from collections.abc import Sequence

from doppel.scoring.descriptions import Description
from doppel.visits.decisions import Box, CropRequest, Decision, Reason
from doppel.visits.visit import FIRST_REQUEST, GOOD_LOOK, FalseAlertRate, Sighting, Visit
from doppel.watchlist import FALSE_ALERT_RATE, Watchlist

__all__ = ["FIRST_REQUEST", "Visits"]

LONGEST_BREAK = 3.0
"""Seconds for which a face may be hidden and still be the same visit."""
_GROWTH_WHILE_HIDDEN = 1.5
_WALKING_SPEED = 5.0
"""In face heights a second."""
_ECHO_SECONDS = 10.0
"""Somebody named this lately, and still in view, is not announced again for a reflection or a second track."""


class Visits:
    def __init__(
        self, watchlist: Watchlist, false_alert_rate: FalseAlertRate = lambda person: FALSE_ALERT_RATE
    ) -> None:
        self._watchlist, self._rate = watchlist, false_alert_rate
        self._open: dict[int, Visit] = {}
        self._hidden: list[Visit] = []
        self._stale: set[Visit] = set()

    def use(self, watchlist: Watchlist) -> None:
        """It must have the same fingerprint. Those in view are compared with it at the next ``advance``."""
        if watchlist is not self._watchlist:
            self._watchlist, self._stale = watchlist, set(self._open.values())
            for visit in (*self._open.values(), *self._hidden):
                visit.use(watchlist)

    def observe(
        self, track: int, seconds: float, box: Sequence[float], description: Description, token: object = None
    ) -> list[Decision]:
        """``token`` comes back in a decision if this look is among the best."""
        look = Sighting(description, seconds, _box(box), token)
        visit = self._open.get(track) or self._begin(track, look)
        if not description.clarity:
            visit.note_no_face()
            return []
        if len(description.embedding) < self._watchlist.scorer.width:
            visit.recheck(look)
            return []
        strays, visit.strays = [*visit.strays[-1:], look], []
        if visit.is_contradicted_by(description):
            if len(strays) < 2:
                visit.strays = strays
                return []
            self._hidden.append(visit)
            visit = self._begin(track, strays[0])
        elif visit.person:
            strays = [look]
        visit.add(strays)
        return self._weigh(track, seconds)

    def end(self, track: int, seconds: float, box: Sequence[float], reason: Reason | None = None) -> list[Decision]:
        """The track was last seen at that time and place. ``reason`` says why it sent no crop."""
        decisions = self._weigh(track, seconds, last_chance=True) if track in self._open else []
        visit = self._open.pop(track, None) or Visit(track, seconds, _box(box), self._watchlist)
        visit.reason = reason or visit.reason
        self._hidden.append(visit)
        strays, visit.strays = visit.strays, []
        if strays:
            return decisions + self._hand_over(visit, seconds) + self._end_strays(track, strays, seconds, box)
        visit.seen, visit.box = seconds, _box(box)
        return decisions + self._hand_over(visit, seconds)

    def _end_strays(self, track: int, strays: list[Sighting], seconds: float, box: Sequence[float]) -> list[Decision]:
        """The track jumped to another face for its last look, which counts only if it names somebody."""
        glimpse = self._begin(track, strays[0])
        glimpse.glimpsed = True
        glimpse.add(strays)
        decisions = self.end(track, seconds, box)
        if glimpse in self._hidden and not glimpse.person:
            self._hidden.remove(glimpse)
        return decisions

    def _hand_over(self, visit: Visit, seconds: float) -> list[Decision]:
        """Its next track may have begun before this one was known to have ended."""
        successors = [track for track, other in self._open.items() if _could_follow(visit, other)]
        return [decision for track in successors if self._rejoin(track) for decision in self._weigh(track, seconds)]

    def advance(self, seconds: float) -> list[Decision]:
        """Call it after each frame. ``math.inf`` concludes every visit whose track has ended."""
        decisions = []
        if self._stale:
            stale, self._stale = [track for track, visit in self._open.items() if visit in self._stale], set()
            decisions += [decision for track in stale for decision in self._weigh(track, seconds)]
        for visit in [visit for visit in self._hidden if seconds - visit.seen > LONGEST_BREAK]:
            self._hidden.remove(visit)
            decisions += visit.conclude(min(seconds, visit.seen + LONGEST_BREAK), self._rate)
        return decisions

    def crop_request(self, track: int) -> CropRequest:
        return self._open[track].crop_request() if track in self._open else FIRST_REQUEST

    def person(self, track: int) -> str | None:
        visit = self._open.get(track)
        return visit.person if visit and visit.person and visit.person in self._watchlist and not visit.strays else None

    def tracks(self) -> set[int]:
        """Those that a later decision may list."""
        return {track for visit in (*self._open.values(), *self._hidden) for track in visit.tracks}

    def _begin(self, track: int, look: Sighting) -> Visit:
        self._open[track] = Visit(track, look.seconds, look.box, self._watchlist)
        return self._open[track]

    def _weigh(self, track: int, seconds: float, last_chance: bool = False) -> list[Decision]:
        self._rejoin(track)
        visit = self._open[track]
        if visit.person or not (person := visit.weigh(self._rate, last_chance)):
            return []
        announced = any(
            other.person == person
            and (visit.glimpsed or other.glimpsed or _could_follow(other, visit) or seconds - other.named_at < echo)
            for others, echo in ((self._open.values(), _ECHO_SECONDS), (self._hidden, 0))
            for other in others
        )
        visit.person, visit.named_at = person, seconds
        return [] if announced else [visit.match(seconds)]

    def _rejoin(self, track: int) -> bool:
        """Hand the track to a hidden visit, if it continues one."""
        later = self._open[track]
        earlier = next((visit for visit in self._hidden if _continues(visit, later, self._rate)), None)
        if earlier:
            self._hidden.remove(earlier)
            earlier.absorb(later)
            self._open[track] = earlier
        return earlier is not None


def _could_follow(earlier: Visit, later: Visit) -> bool:
    gap, (before, after) = later.began - earlier.seen, (earlier.box, later.first_box)
    return (
        0 <= gap <= LONGEST_BREAK
        and max(before[3], after[3]) < _GROWTH_WHILE_HIDDEN * min(before[3], after[3])
        and _distance(before, after) < 1.5 + _WALKING_SPEED * gap
    )


def _continues(earlier: Visit, later: Visit, rate: FalseAlertRate) -> bool:
    if not _could_follow(earlier, later):
        return False
    if earlier.person and later.person:
        return earlier.person == later.person
    if earlier.person or earlier.forgotten:  # relatives resemble each other, so the watchlist has a say too
        return earlier.resembles(later) and not later.is_other_than(earlier.person, rate)
    # Where the faces cannot tell, the place does; but that alone never passes a name on.
    unseen = min(earlier.clarity, later.clarity) < GOOD_LOOK
    return (unseen and _distance(earlier.box, later.first_box) < 1) or earlier.resembles(later)


def _distance(a: Box, b: Box) -> float:
    """Between their centres, in face heights."""
    return math.hypot(a[0] - b[0] + (a[2] - b[2]) / 2, a[1] - b[1] + (a[3] - b[3]) / 2) / max(a[3], b[3], 1)


def _box(box: Sequence[float]) -> Box:
    x, y, width, height = map(float, box)
    return x, y, width, height
