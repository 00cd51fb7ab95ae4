"""The human protocol of Lamba et al. (2011): ten seconds to rate each pair, and say whether the faces are familiar."""

import itertools
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from doppel.errors import DoppelError, PhotoError
from doppel.evaluation.roc import Roc
from doppel.lists import list_similarity
from doppel.photos import Photo
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import Description
from doppeld.installation.enrolment import Submission
from doppeld.processes.parallel import parallel_map
from doppeld.store.errors import ConflictError
from doppeld.store.faces import pack_snapshot
from doppeld.web.api import data_url

SECONDS_A_PAIR = 10
MAX_PHOTOS = 200
_SECONDS_IN_TRANSIT = 2
_DONT_KNOW = 3


class _Photo(NamedTuple):
    person: str
    jpeg: bytes
    description: Description


@dataclass
class _Pair:
    faces: tuple[bytes, bytes]
    same: bool
    score: float
    shown_at: float | None = None
    rating: int | None = None
    """None if the time ran out."""
    familiar: bool = False


@dataclass(frozen=True)
class Curve:
    name: str
    pairs: int
    points: list[tuple[float, float]]
    """The ROC: the shares of different-person and of same-person pairs accepted, at each threshold."""
    area: float


@dataclass(frozen=True)
class BlindTestResult:
    curves: list[Curve]
    timeouts: int
    """They count as "don't know"."""


@dataclass(frozen=True)
class Step:
    """The next pair or, after the last, the result."""

    number: int
    pairs: int
    faces: list[str]
    seconds_left: float
    result: BlindTestResult | None = None


class BlindTest:
    """The labels and the machine's scores stay here until the end."""

    def __init__(self, recognizer: Recognizer, submissions: Sequence[Submission], pairs: int) -> None:
        if len(submissions) > MAX_PHOTOS:
            raise DoppelError(f"{len(submissions)} photos were sent; the limit is {MAX_PHOTOS}")
        described = parallel_map(lambda submission: _describe(recognizer, submission), submissions)
        photos = list({photo.jpeg: photo for photo in described if photo}.values())
        self._pairs = [
            _Pair((a.jpeg, b.jpeg), a.person == b.person, recognizer.compare(a.description, b.description).score)
            for a, b in _choose_pairs(photos, pairs)
        ]
        self._answered = 0

    def step(self) -> Step:
        """A pair's clock starts when it is first asked for."""
        if self._answered == len(self._pairs):
            return Step(self._answered, len(self._pairs), [], 0, self._result())
        pair = self._pairs[self._answered]
        pair.shown_at = pair.shown_at or time.monotonic()
        left = max(0, SECONDS_A_PAIR - (time.monotonic() - pair.shown_at))
        return Step(self._answered + 1, len(self._pairs), [data_url(face) for face in pair.faces], left)

    def answer(self, number: int, rating: int | None, familiar: bool) -> None:
        pair = self._pairs[self._answered] if number - 1 == self._answered < len(self._pairs) else None
        if pair is None or pair.shown_at is None:
            raise ConflictError(f"pair {number} is not the one being shown")
        in_time = time.monotonic() - pair.shown_at <= SECONDS_A_PAIR + _SECONDS_IN_TRANSIT
        pair.rating, pair.familiar = rating if in_time else None, familiar
        self._answered += 1

    def _result(self) -> BlindTestResult:
        rated = [(pair.rating or _DONT_KNOW, pair.same, pair.familiar) for pair in self._pairs]
        curves = [roc("The machine", [(pair.score, pair.same) for pair in self._pairs])]
        curves.append(roc("You", [(rating, same) for rating, same, _ in rated]))
        if len({familiar for *_, familiar in rated}) == 2:
            for name, wanted in (("You, familiar faces", True), ("You, unfamiliar faces", False)):
                curves.append(roc(name, [(rating, same) for rating, same, familiar in rated if familiar == wanted]))
        return BlindTestResult([curve for curve in curves if curve], sum(pair.rating is None for pair in self._pairs))


def roc(name: str, scored: Sequence[tuple[float, bool]]) -> Curve | None:
    """None unless there are pairs of both kinds."""
    if len({same for _, same in scored}) < 2:
        return None
    curve = Roc.of([score for score, _ in scored], [same for _, same in scored])
    points = list(zip(curve.false_accepts.tolist(), curve.true_accepts.tolist(), strict=True))
    return Curve(name, len(scored), points, curve.area)


def _describe(recognizer: Recognizer, submission: Submission) -> _Photo | None:
    assert isinstance(submission.photo, bytes)
    try:
        face = recognizer.finder.subject(Photo(submission.photo))
    except PhotoError:
        return None
    return _Photo(submission.name, pack_snapshot(face).jpeg, recognizer.describe(face))


def _choose_pairs(photos: list[_Photo], count: int) -> list[tuple[_Photo, _Photo]]:
    """As many of one person as of look-alikes: each photo with the stranger whose Doppelgänger list is nearest."""
    random.shuffle(photos)
    same = [(a, b) for a, b in itertools.combinations(photos, 2) if a.person == b.person]
    if not same or len({photo.person for photo in photos}) < 2:
        raise DoppelError("the test needs clear photos of at least two people, and two of one of them")
    likenesses = np.stack([photo.description.likeness for photo in photos])
    look_alikes = set()
    for index, photo in enumerate(photos):
        similarity = list_similarity(photo.description.likeness, likenesses)
        nearest = int(np.where([other.person == photo.person for other in photos], -np.inf, similarity).argmax())
        look_alikes.add((min(index, nearest), max(index, nearest)))
    each = min(count // 2, len(same), len(look_alikes))
    pairs = random.sample(same, each) + [(photos[a], photos[b]) for a, b in random.sample(sorted(look_alikes), each)]
    return random.sample(pairs, len(pairs))
