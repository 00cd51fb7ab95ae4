"""The fused score of two descriptions.

A score is minus the decimal logarithm of the chance that a stranger, seen as well, resembles the person as
much: 5 means one stranger in 100,000. ``scripts/fit_scores.py`` fits every number used here.
"""

import zlib
from bisect import bisect
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import NamedTuple

import numpy as np

from doppel.arrays import Floats
from doppel.scoring.descriptions import Description
from doppel.scoring.embedding import EMBEDDERS, WIDTH, Space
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


def list_agreements(similarity: float, rank_agreement: float, library_size: int) -> tuple[float, float]:
    chance = chance_agreement(library_size)
    return np.arctanh(0.98 * similarity) / chance, rank_agreement / chance


class Scorer:
    """For one choice of embedders, perhaps none."""

    def __init__(self, spaces: list[Space], weights: Weights) -> None:
        self.spaces, self.width, self.doubtful = spaces, WIDTH * len(spaces), weights.doubtful.item()
        self.emphasis = np.concatenate([weights.embeddings.repeat(WIDTH), weights.shared_flaws])
        self._traits = weights.traits.tolist()
        self._list_weights = weights.lists.tolist()
        self._resemblances, self._scores = weights.tail.tolist()

    @staticmethod
    def traits(spaces: list[Space], face: Description) -> list[float]:
        """What makes one face resemble everybody more, or less."""
        found = []
        for number, space in enumerate(spaces):
            part = face.embedding[number * WIDTH : (number + 1) * WIDTH]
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


@cache
def _fitted() -> tuple[dict[str, Floats], str]:
    content = files("doppel").joinpath("data/scores.npz").read_bytes()
    arrays = {name: array.astype(np.float32) for name, array in np.load(BytesIO(content)).items()}
    spaces = b"".join(array.tobytes() for name, array in sorted(arrays.items()) if name.startswith("space/"))
    return arrays, f"{zlib.crc32(spaces):08x}"


def fit_checksum() -> str:
    """Of the fitted numbers that go into a description."""
    return _fitted()[1]


@cache
def space(pack: str) -> Space:
    return Space(*(_fitted()[0][f"space/{pack}/{field}"] for field in Space._fields))


@cache
def scorer(pack: str, embedders: int) -> Scorer:
    """The one that uses that many of the pack's embedders."""
    packs = EMBEDDERS[pack][:embedders]
    weights = Weights(*(_fitted()[0][f"weights/{'+'.join(packs)}/{field}"] for field in Weights._fields))
    return Scorer([space(name) for name in packs], weights)
