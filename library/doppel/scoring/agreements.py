"""How much a face agrees with a group of enrolled people, beyond what strangers from different places do."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from doppel.arrays import Floats
from doppel.lists import REFINED, refined, similarities
from doppel.scoring.scorer import chance_agreement
from doppel.scoring.signatures import Signature

_UNRELATED = np.array([0.18, 0.015])
"""The mean for LFW's strangers: of their lists from the generated Library, and of their embeddings."""
_GOOD_PHOTO, _MOST_POORNESS = 0.9, 0.2
"""In clarity. Press photos have about 0.92, and stills from a surveillance camera about 0.75."""


class Agreements:
    """Each is a pair of numbers, of lists and of embeddings, which is 0 for unrelated faces on average."""

    def __init__(self, people: Sequence[Signature], width: int) -> None:
        self._width = width
        self._vectors = np.array([self._vector(each) for each in people], np.float32).reshape(-1, REFINED + width)
        self._sum = self._vectors.sum(0)
        library_size = len(similarities(people[0].description.likeness)) if people else 1
        self._scale = np.array([1 / chance_agreement(library_size), bool(width)])
        clarities = np.array([each.description.clarity for each in people])
        self.poorness: Floats = np.clip(_GOOD_PHOTO - clarities, 0, _MOST_POORNESS)
        """How far each person's photos fall short of a good one."""

    def with_each(self, face: Signature) -> Floats:
        return self._between(self._vectors, self._vector(face))

    def with_one(self, face: Signature, index: int) -> Floats:
        return self._between(self._vectors[index], self._vector(face))

    def with_others(self, face: Signature, index: int) -> Floats:
        """The mean over everybody but that person."""
        return self._between(self._mean_without(index), self._vector(face))

    def of_photos(self, index: int) -> Floats:
        """Half is the person's mean with the others, and half the mean over all pairs."""
        people, own = len(self._vectors), self._vectors[index]
        if people < 2:
            return np.zeros(2)
        all_pairs = (self._dots(self._sum, self._sum) - self._selves) / (people * (people - 1))
        among_all: Floats = (all_pairs - _UNRELATED) * self._scale
        halves: Floats = (self._between(self._mean_without(index), own) + among_all) / 2
        return halves

    @cached_property
    def _selves(self) -> Floats:
        squares = np.einsum("ij,ij->j", self._vectors, self._vectors)
        return np.array([squares[:REFINED].sum(), squares[REFINED:].sum()])

    def _mean_without(self, index: int) -> Floats:
        mean: Floats = (self._sum - self._vectors[index]) / max(len(self._vectors) - 1, 1)
        return mean

    def _between(self, one_or_many: Floats, other: Floats) -> Floats:
        agreement: Floats = (self._dots(one_or_many, other) - _UNRELATED) * self._scale
        return agreement

    @staticmethod
    def _dots(a: Floats, b: Floats) -> Floats:
        return np.stack([a[..., :REFINED] @ b[:REFINED], a[..., REFINED:] @ b[REFINED:]], -1)

    def _vector(self, face: Signature) -> Floats:
        lists = refined(face.description.likeness)
        return np.concatenate([lists / (np.linalg.norm(lists) + 1e-6), face.description.embedding[: self._width]])
