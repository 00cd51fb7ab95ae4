"""The enrolled people, ready to be compared with a face."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from doppel.lists import list_similarity, refined, shared_doppelgangers
from doppel.scoring.agreements import Agreements
from doppel.scoring.calibration import Calibration
from doppel.scoring.descriptions import Description, embedding_similarity
from doppel.scoring.pooling import pool_photos
from doppel.scoring.signatures import Signature

FALSE_ALERT_RATE = 1 / 500

_SHORTLIST = 3
_UNLISTED = 3
"""A threshold allows for this many more people. Relatives and neighbours are more alike than strangers in a
data set, and a short watchlist can afford the caution."""
_LISTS_ALONE = 1.0
"""Lists follow the light and the camera more than an embedding does, and vary with the Library."""
_CORRECTION_LEAD = 0.5
"""A "not this person" example is a camera's crop, so it scores lower than a photo of the same face would."""
_DISAGREEMENT = 2.0
_SURELY_THEM = 1.25


class Candidate(NamedTuple):
    person: str
    score: float


class Similarities(NamedTuple):
    embedding_similarity: float | None
    list_similarity: float
    shared_doppelgangers: tuple[int, ...]


def threshold(people: int, false_alert_rate: float) -> float:
    """The score that one look at a stranger passes, against any of so many people, at no more than that rate."""
    return math.log10((people + _UNLISTED) / false_alert_rate)


def compare_evidence(a: Description, b: Description, width: int) -> Similarities:
    """``width`` is how much of the embeddings counts."""
    return Similarities(
        embedding_similarity(a, b, width) if width else None,
        float(list_similarity(a.likeness, b.likeness)),
        tuple(shared_doppelgangers(a.likeness, b.likeness)),
    )


class Watchlist:
    """Immutable: make a new one when anything changes."""

    def __init__(
        self,
        pack: str | Calibration,
        method: str,
        people: Mapping[str, Sequence[Description]],
        negatives: Mapping[str, Sequence[Description]] = MappingProxyType({}),
        from_cameras: Mapping[str, float] = MappingProxyType({}),
    ) -> None:
        """``pack`` is a shipped pack's name, or any recognizer's ``calibration``.

        ``from_cameras`` gives the share of a person's photos that were cut from the site's own cameras.
        """
        calibration = Calibration(pack) if isinstance(pack, str) else pack
        self.scorer = scale = calibration.scorers[int(method == "fused")]
        self.losses = calibration.spaces[0].losses
        self._people = {person: scale.sign(pool_photos(photos)) for person, photos in people.items() if photos}
        self._negatives = {person: [scale.sign(face) for face in faces] for person, faces in negatives.items()}
        self.people, signatures = tuple(self._people), list(self._people.values())
        self._indices = {person: index for index, person in enumerate(self.people)}
        self._from_cameras = from_cameras
        self.agreements = Agreements(signatures, scale.width)
        self._vectors = np.array([each.vector * scale.emphasis for each in signatures])
        self._offsets = np.array([each.offset for each in signatures], np.float32)
        self._lists = None if scale.width else np.array([each.lists[0] for each in signatures])

    def __len__(self) -> int:
        return len(self._people)

    def __contains__(self, person: str) -> bool:
        return person in self._people

    def index(self, person: str) -> int:
        """Their place in ``people`` and in ``agreements``."""
        return self._indices[person]

    def share_from_cameras(self, person: str) -> float:
        return self._from_cameras.get(person, 0.0)

    def threshold(self, false_alert_rate: float = FALSE_ALERT_RATE) -> float:
        return threshold(len(self), false_alert_rate) + (0 if self.scorer.width else _LISTS_ALONE)

    def candidates(self, face: Signature) -> list[Candidate]:
        """The few most similar people, best first."""
        if not self._people:
            return []
        resemblances = self._vectors @ face.vector
        resemblances += self._offsets
        order = resemblances if self._lists is None else self._lists @ refined(face.description.likeness)
        shortlist = order.argpartition(-min(_SHORTLIST, len(order)))[-_SHORTLIST:]
        found = []
        for index, resemblance in zip(shortlist.tolist(), resemblances[shortlist].tolist(), strict=True):
            person = self.people[index]
            found.append(Candidate(person, self.scorer.complete(resemblance + face.offset, face, self._people[person])))
        return sorted(found, key=lambda candidate: -candidate.score)

    def score(self, face: Signature, person: str) -> float:
        return self.scorer.score(face, self._people[person])

    def is_corrected(self, face: Signature, person: str) -> bool:
        """Whether the face is as like one of the person's "not this person" examples as it is like them."""
        examples = self._negatives.get(person, ())
        return any(self.scorer.score(face, each) + _CORRECTION_LEAD > self.score(face, person) for each in examples)

    def are_alike(self, person: str, other: str) -> bool:
        """Whether one's photos would be taken for the other."""
        return self.score(self._people[person], other) > self.threshold()

    def evidence(self, person: str, face: Description) -> Similarities:
        return compare_evidence(face, self._people[person].description, self.scorer.width)

    def look_alikes(self, photo: Description, person: str | None = None) -> list[Candidate]:
        """The people, other than ``person``, whom this photo would be taken for."""
        found = self.candidates(self.scorer.sign(photo))
        return [other for other in found if other.person != person and other.score > self.threshold()]

    def disagrees(self, photo: Description, person: str) -> bool:
        """Whether a new photo seems not to show the person in those already enrolled."""
        lowest = min(_DISAGREEMENT, self.scorer.doubtful)
        return person in self and self.score(self.scorer.sign(photo), person) < lowest

    def resembles(self, negative: Description, person: str) -> bool:
        """Whether a "not this person" example is so like the person that it is probably them.

        Every false alert has passed the threshold, but only one in ten or so passes it by a whole point.
        """
        return person in self and self.score(self.scorer.sign(negative), person) > self.threshold() + _SURELY_THEM
