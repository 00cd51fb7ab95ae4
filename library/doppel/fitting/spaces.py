"""Fit the space in which an embedder's faces are compared."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from doppel.arrays import Flags, Floats, Integers, Labels
from doppel.faces.quality import FLAWS
from doppel.fitting.looks import STILL, Looks, Roles
from doppel.scoring.embedding import Space

SHRINKAGE = 3.0
DISCOUNT = 0.7
"""Not all of it: whether somebody wears spectacles does tell a little of who they are."""
BLEND = 3
"""How many people are averaged into each face of the cohort, so that it holds no real person's."""
FOLDS, REPEATS = 4, 3


class Group(NamedTuple):
    looks: Looks
    spaces: dict[str, Space]
    """Fitted on all the other people."""


def held_out(looks: Looks, roles: Roles, losses: Floats | None = None) -> Iterator[Group]:
    people, rng = np.unique(looks.person), np.random.default_rng(0)
    for _ in range(REPEATS):
        for group in np.array_split(rng.permutation(people), FOLDS):
            inside = np.isin(looks.person, group)
            others = looks.only(~inside)
            yield Group(looks.only(inside), {pack: fit_space(others, pack, roles, losses) for pack in looks.embeddings})


def fit_space(looks: Looks, pack: str, roles: Roles, losses: Floats | None = None) -> Space:
    """``losses`` are fitted too, unless they are given."""
    embeddings, flaws = looks.embeddings[pack], with_ones(looks.flaws)
    centres = np.linalg.solve(flaws.T @ flaws + 10 * np.eye(flaws.shape[1]), flaws.T @ embeddings)
    centred = embeddings - flaws @ centres
    several = _sums((looks.condition == STILL)[:, None], looks.person)[:, 0] > 1
    means = _sums(centred, looks.person) / _sums(np.ones((len(centred), 1)), looks.person)
    deviations = (centred - means)[several]
    strengths, axes = np.linalg.eigh(deviations.T @ deviations)
    whitening = (axes * (strengths / strengths.mean() + SHRINKAGE) ** -0.5) @ axes.T
    whitening = whitening @ _discount_alterations(looks, centred @ whitening)
    whitening /= np.sqrt(np.square(centred @ whitening).sum(1).mean())
    placed = centred @ whitening
    if losses is None:
        losses = _fit_losses(looks.only(several), placed[several])
    portraits = _first_of_each(looks, looks.portraits)
    altered = np.sort(_first_of_each(looks, looks.altered & (looks.source == roles.crowd)))
    cohort = np.array([*_blend(placed[portraits]), *_blend(placed[altered])])
    fields = losses, centres, whitening, cohort, np.vecdot(cohort, cohort) / 2
    return Space(*(field.astype(np.float32) for field in fields))


def with_ones(columns: Floats) -> Floats:
    return np.column_stack([np.ones(len(columns)), columns])


def _sums(vectors: Floats, labels: Labels) -> Floats:
    """For each row, the sum over all the rows with its label."""
    numbers = np.unique(labels, return_inverse=True)[1]
    sums = np.zeros((numbers.max() + 1, vectors.shape[1]))
    np.add.at(sums, numbers, vectors)
    return sums[numbers]


def _first_of_each(looks: Looks, chosen: Flags) -> Integers:
    """One row for each person."""
    return np.flatnonzero(chosen)[np.unique(looks.person[chosen], return_index=True)[1]]


def _fit_losses(looks: Looks, placed: Floats) -> Floats:
    """From how much each look resembles its person's other portraits."""
    portraits = placed * looks.portraits[:, None]
    others = _sums(portraits, looks.person) - _sums(portraits, looks.photo)
    cosines = np.vecdot(placed, others) / np.linalg.norm(placed, axis=1)
    cosines /= np.linalg.norm(others, axis=1) + 1e-9
    inputs = with_ones(looks.flaws)

    def errors(losses: Floats) -> Floats:
        return np.asarray(np.exp(-inputs @ losses) - cosines)

    return least_squares(errors, np.full(1 + len(FLAWS), 0.05), bounds=(0, 9)).x[1:]


def _discount_alterations(looks: Looks, placed: Floats) -> Floats:
    """A matrix that shortens the directions in which spectacles, a cap and the like move every face alike."""
    still = looks.condition == STILL
    plain = dict(zip(looks.photo[still], placed[still], strict=True))
    shifts = []
    for condition in np.unique(looks.condition[looks.altered]):
        rows = looks.condition == condition
        shifts.append((placed[rows] - [plain[photo] for photo in looks.photo[rows]]).mean(0))
    _, strengths, directions = np.linalg.svd(shifts, full_matrices=False)
    marked = directions[strengths > 0.3 * strengths[0]]  # the flaws already explain the weaker ones
    return np.asarray(np.eye(placed.shape[1]) - DISCOUNT * marked.T @ marked)


def _blend(faces: Floats) -> list[Floats]:
    """Averages of near neighbours, each as long as its members. The most crowded faces choose first."""
    if len(faces) < BLEND:
        return []
    lengths = np.linalg.norm(faces, axis=1)
    nearness, free, blends = (faces @ faces.T) / lengths / lengths[:, None], np.ones(len(faces), bool), []
    for face in np.argsort(-np.sort(nearness)[:, -BLEND]):
        if free[face] and free.sum() >= BLEND:
            members = np.argsort(np.where(free, -nearness[face], np.inf))[:BLEND]
            free[members] = False
            blends.append(faces[members].mean(0))
    return blends
