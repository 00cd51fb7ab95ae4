"""Pool the looks of a visit, or the photos of a person, into one description."""

import math
from collections.abc import Sequence

import numpy as np

from doppel.scoring.descriptions import Description

_PREFERENCE = 7
"""The power of its clarity by which a crop counts. Misses hardly change from 4 to 10, and rise outside that."""


def pool(looks: Sequence[Description]) -> Description:
    """The looks of one visit."""
    return _blend(looks, [look.clarity**_PREFERENCE + 1e-30 for look in looks])


def pool_photos(photos: Sequence[Description]) -> Description:
    """Photos taken on different days err differently, so each counts nearly in full."""
    return _blend(photos, [photo.clarity**2 + 1e-30 for photo in photos])


def _blend(looks: Sequence[Description], weights: list[float]) -> Description:
    if len(looks) == 1:
        return looks[0]
    total, narrowest = sum(weights), min(looks, key=lambda look: len(look.embedding))
    shares = np.array([weight / total for weight in weights], np.float32)
    embeddings = np.array([look.embedding[: len(narrowest.embedding)] for look in looks])
    embedding = shares @ embeddings
    for place in narrowest.parts:  # a mean is shorter than its parts, which would lower all its scores
        part, parts = embedding[place], embeddings[:, place]
        part *= math.sqrt(shares @ np.vecdot(parts, parts) / (part @ part + 1e-12))
    best = looks[weights.index(max(weights))]
    return Description(
        embedding,
        shares @ np.array([look.likeness for look in looks]),
        best.pose,
        best.height,
        best.effort,
        shares @ np.array([look.flaws for look in looks]),
        sum(weight * look.clarity for weight, look in zip(weights, looks, strict=True)) / total,
        len(looks),
        narrowest.splits,
    )
