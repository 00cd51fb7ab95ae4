"""Find out how a network wants its faces, by trying each way on labelled ones."""

import itertools
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from doppel.arrays import Floats, Labels
from doppel.errors import DoppelError
from doppel.faces.face import Face
from doppel.models.foreign import ALIGNMENTS, SCALINGS, Convention, ForeignEmbedder
from doppel.scoring.embedding import embed

T = TypeVar("T")
R = TypeVar("R")

LEAST_SEPARATION = 2.0
"""In standard deviations of strangers' cosines. Bare pixels stay under 1."""


class Workers(Protocol):
    """Does the slow work, perhaps on several cores and with a progress bar. Results are in order."""

    def __call__(self, title: str, work: Callable[[T], R], items: Sequence[T], /) -> list[R]: ...


def find_convention(network: ForeignEmbedder, faces: Sequence[Face], people: Labels, workers: Workers) -> Convention:
    """Raises unless one of them tells the people apart."""
    separations: dict[Convention, float] = {}

    def separation(convention: Convention) -> float:
        embedder = network.following(convention)
        try:
            vectors = centred(np.array([embed(embedder, face, False) for face in faces]))
        except DoppelError:  # pixels on the wrong scale may overflow
            return 0.0
        pairs = np.triu_indices(len(faces), 1)
        cosines, same = (vectors @ vectors.T)[pairs], (people[:, None] == people)[pairs]
        return float((cosines[same].mean() - cosines[~same].mean()) / (cosines[~same].std() + 1e-6))

    def best_of(title: str, conventions: list[Convention]) -> Convention:
        untried = [each for each in conventions if each not in separations]
        separations.update(zip(untried, workers(title, separation, untried), strict=True))
        return max(conventions, key=separations.__getitem__)

    def best_pixels(alignment: str) -> Convention:
        ways = itertools.product(("RGB", "BGR"), SCALINGS, [alignment])
        return best_of("Trying channel orders and scalings", list(map(Convention._make, ways)))

    first = best_pixels(Convention().alignment)
    aligned = best_of("Trying alignments", [first._replace(alignment=name) for name in ALIGNMENTS])
    best = best_pixels(aligned.alignment)
    if separations[best] < LEAST_SEPARATION:
        raise DoppelError(
            "the model does not tell these people apart, with any channel order, scaling or alignment:"
            " check that it is a face embedder, and that each folder holds one person"
        )
    return best


def centred(embeddings: Floats) -> Floats:
    """Less their mean, and of unit length."""
    moved = embeddings - embeddings.mean(0)
    return np.asarray(moved / (np.linalg.norm(moved, axis=1, keepdims=True) + 1e-6))
