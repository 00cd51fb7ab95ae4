"""What is kept of one look at a face, or of several pooled: numbers, and no pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from doppel.arrays import Floats
from doppel.faces.pose import Pose

METHODS = ("fused", "doppelganger")

GLANCE, STUDY, SCRUTINY = 1, 2, 3
"""How much effort a face is given: one view of it; several, such as its mirror image; those by every embedder."""


@dataclass(frozen=True, slots=True, eq=False)
class Description:
    """Comparable only with those made under the same ``Recognizer.fingerprint``."""

    embedding: Floats
    """Centred and whitened, one embedder after another. Empty with the ``doppelganger`` method."""
    likeness: Floats
    """See ``doppel.lists``."""
    pose: Pose
    height: float
    """In pixels of the picture that it was cut from."""
    effort: int
    flaws: Floats
    """How much it has of each of ``doppel.faces.quality.FLAWS``."""
    clarity: float
    """From 0 to 1: the share of a perfect photo's resemblance to the person that such a look keeps."""
    looks: int = 1
    """How many crops or photos are pooled in it."""
    splits: tuple[int, ...] = ()
    """Where in ``embedding`` each embedder after the first begins."""

    @property
    def parts(self) -> list[slice]:
        """Of ``embedding``, one for each embedder."""
        edges = (0, *self.splits, len(self.embedding))
        return [slice(start, end) for start, end in pairwise(edges) if end]


def join_embeddings(placed: Sequence[Floats]) -> tuple[Floats, tuple[int, ...]]:
    """The ``embedding`` and ``splits`` of a description."""
    return np.concatenate([[], *placed], dtype=np.float32), tuple(accumulate(map(len, placed[:-1])))


def embedding_similarity(a: Description, b: Description, width: int) -> float:
    """The cosine of the first ``width`` numbers of each."""
    first, second = a.embedding[:width], b.embedding[:width]
    return float(first @ second) / math.sqrt((first @ first) * (second @ second) + 1e-12)
