"""The description of a visit or an enrolled person, made ready for scoring."""

import math
from functools import cached_property

import numpy as np

from doppel.arrays import Floats
from doppel.lists import rank_weights, refined, similarities
from doppel.scoring.descriptions import Description


class Signature:
    def __init__(self, description: Description, vector: Floats, offset: float) -> None:
        self.description, self.vector, self.offset = description, vector, offset

    @cached_property
    def lists(self) -> tuple[Floats, Floats]:
        return list_vectors(self.description.likeness)


def list_vectors(likeness: Floats) -> tuple[Floats, Floats]:
    """Unit vectors whose dot products are the list similarity and the paper's Eq. 3."""
    lists = refined(likeness)
    ranks = rank_weights(likeness, min(100, 1 + len(similarities(likeness)) // 3)).astype(np.float32)
    return lists / math.sqrt(lists @ lists + 1e-12), ranks / math.sqrt(ranks @ ranks)
