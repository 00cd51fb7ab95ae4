"""The fused score of two descriptions.

A score is minus the decimal logarithm of the chance that a stranger, seen as well, resembles the person as
much: 5 means one stranger in 100,000. ``doppel.fitting`` fits every number used here.
"""

from bisect import bisect
from typing import Any, NamedTuple

import numpy as np

from doppel.arrays import Floats
from doppel.scoring.descriptions import Description
from doppel.scoring.embedding import Space
from doppel.scoring.signatures import Signature


class Weights(NamedTuple):
    """What each piece of evidence adds to a resemblance."""

    embeddings: Floats
    """For each embedder's dot product."""
    lists: Floats
    """For each of ``list_agreements``."""
    shared_flaws: Floats
    traits: Floats
    """For each of ``Scorer.traits``, of either face."""
    tail: Floats
    """Two rows: resemblances, and their scores."""
    doubtful: Floats
    """One number: the score that a person's own clear looks nearly always pass."""


def chance_agreement(library_size: int) -> float:
    """How many times more the lists from a small Library agree by chance than those from a large one."""
    return 1 + 4 / library_size


def list_agreements(similarity: Any, rank_agreement: Any, library_size: int) -> tuple[Any, Any]:
    """Of two numbers, or two arrays."""
    chance = chance_agreement(library_size)
    return np.arctanh(0.98 * similarity) / chance, rank_agreement / chance


class Scorer:
    """For one choice of embedders, perhaps none."""

    def __init__(self, spaces: list[Space], weights: Weights) -> None:
        widths = np.array([space.width for space in spaces], int)
        self.spaces, self.width, self.doubtful = spaces, int(widths.sum()), weights.doubtful.item()
        self.emphasis = np.concatenate([weights.embeddings.repeat(widths), weights.shared_flaws])
        self._traits = weights.traits.tolist()
        self._list_weights = weights.lists.tolist()
        self._resemblances, self._scores = weights.tail.tolist()

    @staticmethod
    def traits(spaces: list[Space], face: Description) -> list[float]:
        """What makes one face resemble everybody more, or less."""
        found = []
        for space, place in zip(spaces, face.parts, strict=False):
            part = face.embedding[place]
            found += [float(part @ part), space.crowding(part)]
        return [*found, *face.flaws.tolist(), 1 - 1 / face.looks]

    def sign(self, face: Description) -> Signature:
        offset = sum(map(float.__mul__, self._traits, self.traits(self.spaces, face)))
        return Signature(face, np.concatenate([face.embedding[: self.width], face.flaws]), offset)

    def score(self, a: Signature, b: Signature) -> float:
        return self.complete(float(a.vector * self.emphasis @ b.vector) + a.offset + b.offset, a, b)

    def complete(self, resemblance: float, a: Signature, b: Signature) -> float:
        """The score, given all of the resemblance but the lists' share."""
        if any(self._list_weights):
            (lists, ranks), (other_lists, other_ranks) = a.lists, b.lists
            agreements = list_agreements(float(lists @ other_lists), float(ranks @ other_ranks), len(ranks))
            resemblance += float(self._list_weights[0] * agreements[0] + self._list_weights[1] * agreements[1])
        known, scores = self._resemblances, self._scores
        if resemblance < known[0]:  # it nears 0 without reaching it, so that the order is kept
            return scores[0] / (1 + known[0] - resemblance)  # type: ignore[no-any-return]
        at = min(bisect(known, resemblance), len(known) - 1)
        slope = (scores[at] - scores[at - 1]) / (known[at] - known[at - 1])
        return scores[at] + slope * (resemblance - known[at])  # type: ignore[no-any-return]
