"""Find look-alikes: for each photo, the stranger whom some model puts nearest."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from doppel.arrays import Floats, Integers
from doppel.evaluation.methods import Feature, classical_methods, network_method
from doppel.evaluation.trial import EvaluationPlan
from doppel.models.packs import PACKS

_ROWS_AT_ONCE = 500


class Miner(NamedTuple):
    feature: Feature
    """A vector, compared by its cosine."""
    excludes: tuple[str, ...]
    """The methods that rest on this very model, and so cannot be tested on its pairs."""
    burdens: tuple[str, ...]
    """The methods that have it as one part: the pairs are picked to deceive that part."""


def miners(setup: EvaluationPlan) -> list[Miner]:
    """Gabor features are no part of either pack, so each has a set of pairs that it had no hand in."""
    gabor = next(method for method in classical_methods(setup.lists.pack) if method.name == "gabor")
    found = []
    for network in setup.networks:
        own = network.depends_on
        users = (*(name for name, pack in PACKS.items() if own in pack.scrutiny), own)
        found.append(Miner(network, (own, network_method(network).name), users))
    return [*found, Miner(gabor.feature, (gabor.name,), ())]


def nearest_strangers(vectors: Mapping[int, Floats | None], owners: Integers) -> Integers:
    """``(n, 2)`` distinct pairs of photos, most alike first."""
    photos = np.array([photo for photo, vector in vectors.items() if vector is not None], int)
    if len(set(owners[photos])) < 2:
        return np.empty((0, 2), int)
    rows = normalize(np.array([vectors[photo] for photo in photos], np.float32))
    nearest, closeness = [], []
    for start in range(0, len(photos), _ROWS_AT_ONCE):
        some = np.s_[start : start + _ROWS_AT_ONCE]
        cosines = np.where(owners[photos[some], None] == owners[photos], -np.inf, rows[some] @ rows.T)
        nearest.append(cosines.argmax(1))
        closeness.append(cosines.max(1))
    pairs, first = np.unique(
        np.sort(np.column_stack([photos, photos[np.concatenate(nearest)]])), axis=0, return_index=True
    )
    return np.asarray(pairs[np.argsort(-np.concatenate(closeness)[first], kind="stable")])
