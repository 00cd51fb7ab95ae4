"""What has been seen of one face, and whether another crop shows that face too."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

import numpy as np

from doppel.lists import list_similarity
from doppel.scoring.descriptions import Description, embedding_similarity
from doppel.scoring.pooling import pool
from doppel.scoring.scorer import Scorer
from doppel.scoring.signatures import Signature
from doppel.visits import constants
from doppel.visits.decisions import Box


class Sighting(NamedTuple):
    """One crop, described."""

    signature: Signature
    seconds: float
    box: Box
    token: object

    @property
    def clarity(self) -> float:
        return self.signature.description.clarity


class Faces(Enum):
    SAME = "same"
    OTHER = "other"
    UNSURE = "unsure"


def compare_faces(scorer: Scorer, a: Signature, b: Signature) -> Faces:
    """For crops of one camera, taken moments apart. Those of one person are far more alike than two photos are."""
    if _cosine(scorer.width, a.description, b.description) > constants.SAME_SHOT:
        return Faces.SAME
    score, clarity = scorer.score(a, b), min(a.description.clarity, b.description.clarity)
    same = np.interp(clarity, *constants.SAME_FACE) * np.interp(scorer.doubtful, *constants.SAME_FACE_SHARE)
    other = np.interp(clarity, *constants.OTHER_FACE) * np.interp(scorer.doubtful, *constants.OTHER_FACE_SHARE)
    return Faces.SAME if score > same else Faces.OTHER if score < other else Faces.UNSURE


def _cosine(width: int, a: Description, b: Description) -> float:
    return embedding_similarity(a, b, width) if width else float(list_similarity(a.likeness, b.likeness))


class Sightings:
    """The best few crops of one face, and their pooled signature. It is never empty."""

    def __init__(self, scorer: Scorer, first: Sighting) -> None:
        self._scorer = scorer
        self.best = [first]
        """Best first. Poorer ones never displace them, however long somebody lingers."""
        self.signature = first.signature
        self.latest = self._last_confirmed = first
        self.examined = self.renewals = 1
        """How many crops there have been, and how often they changed the best."""

    @property
    def clarity(self) -> float:
        return self.signature.description.clarity

    def compare(self, face: Signature) -> Faces:
        """A head that turns drifts from the pool, but each crop still resembles the one before."""
        with_pool = compare_faces(self._scorer, self.signature, face)
        if with_pool is not Faces.SAME and self._is_same(self._last_confirmed.signature, face):
            return Faces.SAME
        return with_pool

    def add(self, sighting: Sighting, confirmed: bool) -> None:
        self.latest, self.examined = sighting, self.examined + 1
        if confirmed:
            self._last_confirmed = sighting
        if len(self.best) < constants.KEPT_CROPS or sighting.clarity > self.best[-1].clarity:
            self.renewals += 1
            self._keep_best([*self.best, sighting])

    def absorb(self, later: "Sightings") -> None:
        self.latest, self._last_confirmed = later.latest, later._last_confirmed
        self.examined += later.examined
        self.renewals += later.renewals
        self._keep_best([*self.best, *later.best])

    def like(self, model: Sighting) -> list[Sighting]:
        """``model``, and those of the best that surely show its face, best first. The rest may show a passer-by."""
        others = [each for each in self.best if each is not model and self._is_same(each.signature, model.signature)]
        return _best_first([model, *others])

    def _is_same(self, a: Signature, b: Signature) -> bool:
        return compare_faces(self._scorer, a, b) is Faces.SAME

    def _keep_best(self, sightings: Iterable[Sighting]) -> None:
        self.best = _best_first(sightings)
        self.signature = self._scorer.sign(pool([each.signature.description for each in self.best]))


def _best_first(sightings: Iterable[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda each: -each.clarity)[: constants.KEPT_CROPS]
