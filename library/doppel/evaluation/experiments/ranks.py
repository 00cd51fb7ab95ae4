"""Schroff et al., Figures 3 and 6: how two lists differ, and the measures of it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.stats

from doppel.arrays import Floats, Integers
from doppel.evaluation.trial import NotApplicableError, Result, Trial, heading, score_pairs, summarise
from doppel.lists import doppelganger_list, rank_agreement

_CHOICES_OF_K = (5, 10, 25, 50, 100, 200)
_BINS = 7
"""As many as the paper's 337 people make in bins of 50."""


def positions(likeness: Floats) -> Integers:
    """Each Library person's place in the list, from 0."""
    return np.argsort(doppelganger_list(likeness))


def spearman(a: Integers, b: Integers) -> float:
    return float(1 - 6 * np.square(a - b).sum() / (len(a) ** 3 - len(a)))


def footrule(a: Integers, b: Integers) -> float:
    """1 for the same order and 0 for the reverse."""
    return float(1 - np.abs(a - b).sum() / (len(a) ** 2 // 2))


def kendall(a: Integers, b: Integers) -> float:
    return float(scipy.stats.kendalltau(a, b, method="asymptotic").statistic)


def rank_measures(trial: Trial) -> Result:
    protocol, size = trial.widest, trial.setup.lists.library.size
    found = trial.descriptions(protocol.a, protocol.b)
    likenesses = {photo: each and each.likeness for photo, each in found.items()}
    places = {photo: each and positions(each.likeness) for photo, each in found.items()}
    by_k = {
        k: summarise(score_pairs(likenesses, partial(rank_agreement, k=k), protocol), protocol)
        for k in sorted({*(k for k in _CHOICES_OF_K if k < size), size, trial.setup.k})
    }
    others: dict[str, Callable[[Integers, Integers], float]] = {
        "Spearman's rank": spearman,
        "Spearman's footrule": footrule,
        "Kendall's tau": kendall,
    }
    measures = [{"title": f"Eq. 3 (k = {trial.setup.k})"} | by_k[trial.setup.k]]
    measures += [
        {"title": title} | summarise(score_pairs(places, others[title], protocol), protocol)
        for title in trial.setup.source.progress(list(others), "Rank measures")
    ]
    by_k_rows = [{"k": k, "accuracy": each["accuracy"], "spread": each["spread"]} for k, each in by_k.items()]
    return {"protocol": heading(protocol), "measures": measures, "by_k": by_k_rows}


def rank_changes(trial: Trial) -> Result:
    protocol, size = trial.widest, trial.setup.lists.library.size
    count = min(_BINS, size)
    found = trial.descriptions(protocol.a, protocol.b)
    bins = {photo: positions(each.likeness) * count // size for photo, each in found.items() if each}
    moves = np.zeros((2, count, count))
    for a, b, same in zip(protocol.a, protocol.b, protocol.same, strict=True):
        if a in bins and b in bins:
            np.add.at(moves[int(same)], (bins[a], bins[b]), 1)
    if not moves.any((1, 2)).all():
        raise NotApplicableError("too few faces were found")
    different, same = (moves / moves.sum(2, keepdims=True)).round(4).tolist()
    firsts = np.searchsorted(np.arange(size) * count // size, np.arange(count)) + 1
    return {"protocol": heading(protocol), "first_places": firsts.tolist(), "same": same, "different": different}
