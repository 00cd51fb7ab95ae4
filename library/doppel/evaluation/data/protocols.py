"""Draw pairs from labelled photos: by pose range, across light and across expression."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from doppel.arrays import Floats, Integers
from doppel.evaluation.data.conditions import CFP, LONDON, POINTING, YALE
from doppel.evaluation.data.datasets import Dataset, Protocol, even_folds

SEED = 2011
LEVEL = 30
"""Heads tilted further than this are left out: the paper's sets turn only from side to side."""
FRONTAL, PROFILE = 30, 70
_MOST_OF_ONE_PERSON = 40
"""Photos on each side of a protocol, so that one much-photographed person does not decide it."""
_FEWEST_BY_ESTIMATE = 20
_LIGHT_SUBSETS = (12, 25, 50, 77, 180)
"""The limits of the five subsets of Georghiades et al. (2001)."""


class Sides(NamedTuple):
    """Which photos may come first in a pair, and which second."""

    title: str
    first: Integers
    second: Integers


def condition(dataset: Dataset, name: str) -> Floats:
    """NaN for a photo whose name does not give it."""
    return np.array([getattr(photo.conditions, name) for photo in dataset.photos], float)


def labelled_views(dataset: Dataset) -> tuple[Integers, Integers]:
    """Which photos are named as frontal, and which as profiles."""
    turn, views = np.abs(condition(dataset, "yaw")), np.array([str(each.conditions.view) for each in dataset.photos])
    level = np.abs(condition(dataset, "pitch")) <= LEVEL
    return level & (turn <= FRONTAL) | (views == "frontal"), level & (turn > PROFILE) | (views == "profile")


def draw_protocols(dataset: Dataset, count: int, estimate_yaws: Callable[[], Floats]) -> list[Protocol]:
    """Each has up to ``count`` pairs of each kind. The first is the one that spans the most conditions."""
    if dataset.listed:
        return dataset.listed
    protocols = []
    for place, sides in enumerate(_sides(dataset, estimate_yaws)):
        rng = np.random.default_rng(SEED)
        first, second = (at_most_each(dataset.owners, side, _MOST_OF_ONE_PERSON) for side in sides[1:])
        genuine = genuine_pairs(dataset.owners, first, second, count, rng)
        impostors = impostor_pairs(dataset.owners, first, second, len(genuine), rng)
        if len(impostors) >= (_FEWEST_BY_ESTIMATE if place and not dataset.collection else 1):
            protocols.append(protocol_of(sides.title, genuine, impostors))
    return protocols


def protocol_of(title: str, genuine: Integers, impostors: Integers) -> Protocol:
    same = np.arange(len(genuine) + len(impostors)) < len(genuine)
    a, b = np.concatenate([genuine, impostors]).T
    return Protocol(title, a, b, same, even_folds(same))


def at_most_each(owners: Integers, allowed: Integers, most: int) -> Integers:
    """The indices of the allowed photos, thinned at random to so many of each person."""
    shuffled = np.random.default_rng(SEED).permutation(np.flatnonzero(allowed))
    grouped = shuffled[np.argsort(owners[shuffled], kind="stable")]
    place = np.arange(len(grouped)) - np.searchsorted(owners[grouped], owners[grouped])
    return np.sort(grouped[place < most])


def genuine_pairs(
    owners: Integers, first: Integers, second: Integers, count: int, rng: np.random.Generator
) -> Integers:
    """``(n, 2)``: distinct pairs of two photos of one person, all of them if there are no more than ``count``."""
    second = second[np.argsort(owners[second], kind="stable")]
    start, stop = (np.searchsorted(owners[second], owners[first], side) for side in ("left", "right"))
    ends: Integers = np.cumsum(stop - start)
    total = int((stop - start).sum())
    drawn: Integers = rng.choice(total, min(total, 4 * count), replace=False)
    row: Integers = np.searchsorted(ends, drawn, "right")
    a, b = first[row], second[stop[row] - (ends[row] - drawn)]
    return _distinct(a[a != b], b[a != b])[:count]


def impostor_pairs(
    owners: Integers, first: Integers, second: Integers, count: int, rng: np.random.Generator
) -> Integers:
    total = len(first) * len(second)
    row, column = np.divmod(rng.choice(total, min(total, 6 * count), replace=False), max(len(second), 1))
    a, b = first[row], second[column]
    strangers = owners[a] != owners[b]
    return _distinct(a[strangers], b[strangers])[:count]


def _distinct(a: Integers, b: Integers) -> Integers:
    pairs = np.column_stack([a, b])
    return pairs[np.sort(np.unique(np.sort(pairs), axis=0, return_index=True)[1])]


def _sides(dataset: Dataset, estimate_yaws: Callable[[], Floats]) -> Iterator[Sides]:
    everything = np.ones(len(dataset.photos), bool)
    turn = np.abs(condition(dataset, "yaw"))
    if dataset.collection == POINTING:
        level, sitting = np.abs(condition(dataset, "pitch")) <= LEVEL, condition(dataset, "sitting")
        # Within one sitting, the clothes and the light would give a person away.
        first, second = (level & (sitting == number) for number in (np.nanmin(sitting), np.nanmax(sitting)))
        yield Sides("Any pose against any pose", first, second)
        yield from _pose_ranges(turn, first, second, "")
    elif dataset.collection == YALE:
        subset = np.searchsorted(_LIGHT_SUBSETS, condition(dataset, "light").round(3))
        yield Sides("Any light against any light", subset < len(_LIGHT_SUBSETS), subset < len(_LIGHT_SUBSETS))
        for place, limit in enumerate(_LIGHT_SUBSETS[1:], 1):
            reach = f"{_LIGHT_SUBSETS[place - 1]}° to {limit}°" if limit < 90 else f"over {_LIGHT_SUBSETS[-2]}°"
            yield Sides(f"Light from the front against {reach}", subset == 0, subset == place)
    elif dataset.collection == LONDON:
        neutral, smiling = (condition(dataset, "smiling") == state for state in (0, 1))
        yield Sides("Neutral against smiling, any pose", neutral, smiling)
        for view, angle in (("frontal", 0), ("three-quarter", 45), ("profile", 90)):
            yield Sides(f"Neutral frontal against smiling {view}", neutral & (turn == 0), smiling & (turn == angle))
    elif dataset.collection == CFP:
        frontal, profile = labelled_views(dataset)
        yield Sides("Frontal against profile", frontal, profile)
        yield Sides("Frontal against frontal", frontal, frontal)
    else:
        yield Sides("Any photo against any other", everything, everything)
        yield from _pose_ranges(np.abs(estimate_yaws()), everything, everything, ", by estimated pose")


def _pose_ranges(turn: Floats, first: Integers, second: Integers, remark: str) -> Iterator[Sides]:
    """The other two rows of the paper's Table 1."""
    yield Sides(f"Both within {FRONTAL}°{remark}", first & (turn <= FRONTAL), second & (turn <= FRONTAL))
    yield Sides(f"Within 10° against over {PROFILE}°{remark}", first & (turn <= 10), second & (turn > PROFILE))
