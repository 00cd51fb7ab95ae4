"""One person's stay in front of one camera: what has been seen of them, and what it comes to."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from doppel.faces.quality import FLAWS
from doppel.lists import list_similarity
from doppel.scoring.descriptions import GLANCE, RECHECK, STUDY, Description
from doppel.scoring.pooling import pool, worth
from doppel.scoring.scorer import Signature
from doppel.visits.decisions import Box, CropRequest, Decision, Outcome, Reason
from doppel.watchlist import Candidate, Watchlist

FalseAlertRate = Callable[[str], float]
"""The accepted share of stranger visits that raise an alert, at the sensitivity of one enrolled person."""

FIRST_REQUEST = CropRequest(2.0, 1.3, GLANCE)
_SETTLED = CropRequest(1.0, 100.0, RECHECK)
_AT_ONCE = CropRequest(0.0, 1.0, GLANCE)

KEPT_LOOKS, KEPT_TRACKS = 6, 200
GOOD_LOOK, CLEAR_LOOK = 0.6, 0.8
"""The clarity needed to call somebody unknown, and to stop examining them."""
MARGIN, MARGIN_BETWEEN_LOOK_ALIKES = 0.7, 0.45
"""The lead needed over the runner-up: in points, and as a share of the score."""
NEAR_MISS = 1.0
NARROW_PASS = 1.0
"""A score that passes the threshold by less than this must still pass after one more look, if there is one."""

_LOOKS_PER_TRY = 16
_CAUTION_WHILE_POOR = 0.5
_ALONE, _ALONE_SUPPORT = 1.0, 2.0
"""A single look counts this much less than the pool, and only if the pool is this near to the threshold."""
_STRANGERS_BEST = 0.52
"""Three strangers in four score no more than this above the logarithm of the watchlist's size."""
_LOWEST_DOUBT = 2.5
_SAME_SHOT, _SAME_LISTS = 0.7, 0.55
"""Cosines above which two looks need no closer comparison: of their embeddings, and of their lists."""
_SAME_FACE, _OTHER_FACE = 4.0, 2.0
_OWN_CROP = 3.0
"""The score that a look needs by itself to be kept with a match: one stranger in a thousand reaches it."""


class Sighting(NamedTuple):
    description: Description
    seconds: float
    box: Box
    token: object


class Visit:
    def __init__(self, id: int, seconds: float, box: Box, watchlist: Watchlist) -> None:
        self.id, self.began, self.first_box = id, seconds, box
        self.seen, self.box = seconds, box
        self.tracks: tuple[int, ...] = (id,)
        self.watchlist = watchlist
        self.looks: list[Sighting] = []
        """The best few, best first. Poorer ones never displace them, however long somebody lingers."""
        self.strays: list[Sighting] = []
        """The latest looks, if they seem to show somebody else."""
        self.person: str | None = None
        self.named_at = math.inf
        self.forgotten = False
        """It was named as somebody who has since been erased, so it must not end in an event with their pictures."""
        self.glimpsed = False
        """It is no more than the last look of somebody else's track."""
        self.reason: Reason = "too_brief"
        """What to say if it ends with no look."""
        self._signature: Signature | None = None
        self._candidates: list[Candidate] = []
        self._closest: Candidate | None = None
        self._hindrance: Reason | None = None
        self._latest: Sighting | None = None
        self._renewals = self._examined = 0
        self._unsettled = self._faceless = False
        self._passed_at: int | None = None

    @property
    def clarity(self) -> float:
        return self._signature.description.clarity if self._signature else 0.0

    def add(self, looks: Iterable[Sighting]) -> None:
        kept = self.looks
        for look in looks:
            self._examined += 1
            self._latest, self._unsettled, self._faceless = look, False, False
            if look.seconds >= self.seen:
                self.seen, self.box = look.seconds, look.box
            if len(self.looks) < KEPT_LOOKS or worth(look.description) > worth(self.looks[-1].description):
                self.looks = sorted([*self.looks, look], key=lambda each: -worth(each.description))[:KEPT_LOOKS]
        if self.looks is not kept:
            self._renewals += 1
            self._signature = self.watchlist.scorer.sign(pool([look.description for look in self.looks]))

    def absorb(self, later: "Visit") -> None:
        self.add(later.looks)
        self._renewals += later._renewals
        self.seen, self.box, self.strays = later.seen, later.box, later.strays
        self.person, self.named_at = self.person or later.person, min(self.named_at, later.named_at)
        self.forgotten, self.glimpsed = self.forgotten or later.forgotten, self.glimpsed and later.glimpsed
        tracks, half = tuple(dict.fromkeys(self.tracks + later.tracks)), KEPT_TRACKS // 2
        self.tracks = tracks[:half] + tracks[half:][-half:]

    def use(self, watchlist: Watchlist) -> None:
        self.watchlist = watchlist
        if self.person and self.person not in watchlist:
            self.person, self.named_at, self.forgotten = None, math.inf, True
            self._closest = self._passed_at = None

    def note_no_face(self) -> None:
        """The crop showed no face."""
        self.reason, self._faceless = "not_a_face", True

    def recheck(self, look: Sighting) -> None:
        """Lists alone cannot name anybody, but they cheaply tell when the embedder should look again."""
        face, latest = look.description, self._latest
        if latest is None or list_similarity(face.likeness, latest.description.likeness) < _SAME_LISTS:
            self._unsettled = True
        else:
            self.seen, self.box = look.seconds, look.box
            self._unsettled |= not self.person and face.clarity > self.clarity + 0.1

    def is_contradicted_by(self, face: Description) -> bool:
        """Only good looks can tell, so a head that turns away keeps its name."""
        if min(face.clarity, self.clarity) < GOOD_LOOK:
            return False
        return self._kinship(face) < min(_OTHER_FACE, self.watchlist.scorer.doubtful)

    def resembles(self, other: "Visit") -> bool:
        return bool(other._signature and self._signature and self._kinship(other._signature.description) > _SAME_FACE)

    def is_other_than(self, person: str | None, rate: FalseAlertRate) -> bool:
        """Whether it passes as another enrolled person, and is clearly more like them."""
        if self._signature is None or not (found := self.watchlist.candidates(self._signature)):
            return False
        own = self.watchlist.score(self._signature, person) if person else -math.inf
        return found[0].score > max(self._threshold(rate(found[0].person)), own + MARGIN)

    def _kinship(self, face: Description) -> float:
        assert self._signature
        scorer, own = self.watchlist.scorer, self._signature.description
        if scorer.width:
            a, b = own.embedding[: scorer.width], face.embedding[: scorer.width]
            alike = a @ b > _SAME_SHOT * math.sqrt((a @ a) * (b @ b))
        else:
            alike = list_similarity(own.likeness, face.likeness) > _SAME_SHOT
        return math.inf if alike else scorer.score(self._signature, scorer.sign(face))

    def weigh(self, rate: FalseAlertRate, last_chance: bool = False) -> str | None:
        """Compare it with the watchlist. Returns the person whom it can now be named as."""
        if self._signature is None:
            return None
        self._candidates, self._hindrance = self.watchlist.candidates(self._signature), None
        if not self._candidates:
            return None
        best = pooled = self._candidates[0]
        threshold = self._threshold(rate(best.person))
        if threshold - _ALONE_SUPPORT < best.score < threshold:
            best = Candidate(best.person, max(best.score, self._latest_alone(best.person)))
        excess = best.score - threshold
        if excess > -NEAR_MISS and self.watchlist.is_corrected(self._signature, pooled):
            self._hindrance = "corrected"
        elif excess > 0 and self._is_ambiguous():
            self._hindrance = "ambiguous"
        elif self._closest is None or excess > self._closest.score:
            self._closest = Candidate(best.person, excess)
        if excess <= 0 or self._hindrance:
            self._passed_at = None
            return None
        self._candidates[0], self._passed_at = best, self._passed_at or self._examined
        return best.person if excess > NARROW_PASS or last_chance or self._examined > self._passed_at else None

    def _latest_alone(self, person: str) -> float:
        """A look in the pose of the person's photo can tell more than the clearest ones do."""
        if self._latest is None or self._latest.description.clarity < GOOD_LOOK:
            return 0.0
        score = self.watchlist.score(self.watchlist.scorer.sign(self._latest.description), person)
        return score - _ALONE - math.log10(1 + self._examined / _LOOKS_PER_TRY)

    def _threshold(self, rate: float) -> float:
        """Each change of the best looks is part of another try. Far and poor looks get the least of the rate."""
        tries = 1 + self._renewals / _LOOKS_PER_TRY
        poor = min(max((60 - self.looks[0].description.height) / 35, (0.5 - self.clarity) / 0.15, 0), 1)
        return self.watchlist.threshold(rate / tries) + _CAUTION_WHILE_POOR * poor

    def _is_ambiguous(self) -> bool:
        best, *rivals = self._candidates
        return any(
            best.score - rival.score < MARGIN
            or (
                best.score - rival.score < MARGIN_BETWEEN_LOOK_ALIKES * best.score
                and self.watchlist.are_alike(best.person, rival.person)
            )
            for rival in rivals
        )

    def _resembles_nobody(self) -> bool:
        usual = max(math.log10(len(self.watchlist) + 1) + _STRANGERS_BEST, _LOWEST_DOUBT)
        return not self._candidates or self._candidates[0].score < min(usual, self.watchlist.scorer.doubtful)

    def crop_request(self) -> CropRequest:
        if self._faceless:
            return FIRST_REQUEST._replace(interval=_SETTLED.interval)
        if self.strays or self._unsettled:
            return _AT_ONCE
        if self.person:
            return _SETTLED
        if self._passed_at:
            return _AT_ONCE
        if self._resembles_nobody():
            return _SETTLED if self.clarity > CLEAR_LOOK else FIRST_REQUEST
        return CropRequest(min(0.3 + 0.03 * self._examined, 1.0), 1.1, STUDY if self._examined > 2 else GLANCE)

    def match(self, seconds: float) -> Decision:
        assert self.person and self._signature
        best, *rivals = self._candidates
        return self._decision(
            "match",
            seconds,
            self._looks_of(self.person),
            person=self.person,
            margin=best.score - rivals[0].score if rivals else None,
            evidence=self.watchlist.evidence(self.person, self._signature.description),
        )

    def _looks_of(self, person: str) -> list[Sighting]:
        """Poor looks are joined by place alone, so some may show a passer-by."""
        assert self._latest

        def support(look: Sighting) -> float:
            return self.watchlist.score(self.watchlist.scorer.sign(look.description), person)

        own = [look for look in self.looks if support(look) >= _OWN_CROP]
        return own or [max(*self.looks, self._latest, key=support)]

    def conclude(self, seconds: float, rate: FalseAlertRate) -> list[Decision]:
        """What is left to say once it is over."""
        if self.person or self.forgotten:
            return []
        if self._signature is None:
            details: dict[str, Any] = {"reason": self.reason, "began": self.began, "tracks": self.tracks}
            return [Decision("undetermined", self.id, self.seen, self.box, seconds, **details)]
        self.weigh(rate)
        if not self._hindrance and self.clarity >= GOOD_LOOK and self._resembles_nobody():
            return [self._decision("unknown", seconds)]
        decisions = [self._decision("undetermined", seconds, reason=self._hindrance or self._worst_flaw())]
        near = tuple(each for each in self._candidates if each.score > self._threshold(rate(each.person)) - NEAR_MISS)
        if near and self._hindrance != "corrected":
            decisions.append(self._decision("possible", seconds, candidates=near))
        return decisions

    def _worst_flaw(self) -> Reason:
        assert self._signature
        if self.clarity >= GOOD_LOOK:
            return "inconclusive"
        losses, reasons = self._signature.description.flaws * self.watchlist.losses, np.array(list(FLAWS.values()))
        return max(FLAWS.values(), key=lambda reason: losses[reasons == reason].sum())

    def _decision(self, outcome: Outcome, seconds: float, shown: Iterable[Sighting] = (), **details: Any) -> Decision:
        assert self._latest
        newest = max(self._latest, *self.looks, key=lambda look: look.seconds)
        return Decision(
            outcome,
            self.id,
            newest.seconds,
            newest.box,
            seconds,
            score=self._candidates[0].score if self._candidates else 0.0,
            pose=newest.description.pose,
            frames=len(self.looks),
            tokens=tuple(look.token for look in shown or self.looks),
            tracks=self.tracks,
            began=self.began,
            closest=self._closest,
            **details,
        )
