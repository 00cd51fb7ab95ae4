"""Pool the crops of a visit, or the photos of a person, into one description."""

import math
from collections.abc import Sequence

import numpy as np

from doppel.scoring.descriptions import Description

_PREFERENCE = 7
"""The power of its clarity by which a crop counts. Misses hardly change from 4 to 10, and rise outside that."""


def pool(crops: Sequence[Description]) -> Description:
    """The crops of one visit."""
    return _blend(crops, [crop.clarity**_PREFERENCE + 1e-30 for crop in crops])


def pool_photos(photos: Sequence[Description]) -> Description:
    """Photos taken on different days err differently, so each counts nearly in full."""
    return _blend(photos, [photo.clarity**2 + 1e-30 for photo in photos])


def _blend(crops: Sequence[Description], weights: list[float]) -> Description:
    if len(crops) == 1:
        return crops[0]
    total, narrowest = sum(weights), min(crops, key=lambda crop: len(crop.embedding))
    shares = np.array([weight / total for weight in weights], np.float32)
    embeddings = np.array([crop.embedding[: len(narrowest.embedding)] for crop in crops])
    embedding = shares @ embeddings
    for place in narrowest.parts:  # a mean is shorter than its parts, which would lower all its scores
        part, parts = embedding[place], embeddings[:, place]
        part *= math.sqrt(shares @ np.vecdot(parts, parts) / (part @ part + 1e-12))
    best = crops[weights.index(max(weights))]
    return Description(
        embedding,
        shares @ np.array([crop.likeness for crop in crops]),
        best.pose,
        best.height,
        best.effort,
        shares @ np.array([crop.flaws for crop in crops]),
        sum(weight * crop.clarity for weight, crop in zip(weights, crops, strict=True)) / total,
        len(crops),
        narrowest.splits,
    )
