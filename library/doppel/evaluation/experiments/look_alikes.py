"""Lamba et al.: verification at 0.1% false accepts on ordinary impostors, then the same methods on look-alikes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from doppel.arrays import Floats, Integers
from doppel.evaluation.baselines.descriptors import pixels
from doppel.evaluation.baselines.subspaces import fit_subspaces, subspace_scores
from doppel.evaluation.data.datasets import Protocol
from doppel.evaluation.data.protocols import (
    SEED,
    at_most_each,
    genuine_pairs,
    impostor_pairs,
    labelled_views,
    protocol_of,
)
from doppel.evaluation.experiments.examples import SHOWN, pair_pictures
from doppel.evaluation.experiments.mining import Miner, miners, nearest_strangers
from doppel.evaluation.methods import CLASSICAL, FUSED, Feature, network_method
from doppel.evaluation.roc import UNSCORED, Roc
from doppel.evaluation.trial import CURVE, NotApplicableError, Result, Trial, label, percent, spread

# Lamba et al. fit on 40% of the people, test on the rest, repeat that ten times, and report at 0.1% false accepts.
SPLITS = 10
FITTING_SHARE = 0.4
FALSE_ACCEPTS = 0.001
SUBSPACE = "subspace"
_GENUINE, _ORDINARY, _FIRST_MINED = range(3)
_PHOTOS_EACH = 17
"""As in their database: about 10,000 photos of 600 people."""
_MOST_PHOTOS, _MOST_FITTED = 6000, 1000
"""Mining takes the square of the first, and the kernel methods the cube of the second."""
_IMPOSTORS_TO_GENUINE = 12
"""Many impostors are needed to measure so few false accepts."""
_FEWEST_PEOPLE = 10


class Split(NamedTuple):
    fitting: Integers
    """Photos."""
    tested: Integers
    """Which pairs have neither person among the fitting people."""


class Pairs(NamedTuple):
    """Every pair of the experiment in one list, so that each method is run once."""

    protocol: Protocol
    groups: Integers
    """For each pair: ``_GENUINE``, ``_ORDINARY``, or the number of its mined set, from ``_FIRST_MINED``."""
    splits: list[Split]


class Scored(NamedTuple):
    label: Result
    scores: list[Floats]
    """Of every pair, once for each split."""


def look_alikes(trial: Trial) -> Result:
    owners, most_pairs = trial.owners, trial.setup.pairs
    photos = _sample(owners, labelled_views(trial.dataset)[0])
    people_with_several = (np.bincount(owners[photos]) > 1).sum()
    if people_with_several < _FEWEST_PEOPLE:
        raise NotApplicableError(f"it needs two or more photos each of {_FEWEST_PEOPLE} people")

    rng = np.random.default_rng(SEED)
    genuine = genuine_pairs(owners, photos, photos, most_pairs, rng)
    ordinary = impostor_pairs(owners, photos, photos, _IMPOSTORS_TO_GENUINE * most_pairs, rng)
    mined = {miner: nearest_strangers(trial.values(miner.feature, photos), owners) for miner in miners(trial.setup)}
    pairs = _gather(owners, photos, genuine, [ordinary, *mined.values()])
    methods = _score_methods(trial, photos, pairs)

    mined_sets = []
    for group, (miner, nearest) in enumerate(mined.items(), _FIRST_MINED):
        result = _mined_set(_against(group, pairs, methods), miner)
        result["pictures"] = pair_pictures(trial, *_close(nearest).T)
        mined_sets.append(result)
    return {
        "people": len(set(owners[photos])),
        "photos": len(photos),
        "splits": SPLITS,
        "ordinary": _against(_ORDINARY, pairs, methods),
        "mined": mined_sets,
    }


def _gather(owners: Integers, photos: Integers, genuine: Integers, impostors: list[Integers]) -> Pairs:
    protocol = protocol_of("", genuine, np.concatenate(impostors))
    sizes = [len(group) for group in (genuine, *impostors)]
    groups = np.repeat(np.arange(len(sizes)), sizes)
    splits = list(split_people(owners, photos, protocol))
    for split in splits:
        if len(np.unique(groups[split.tested])) < len(sizes):
            raise NotApplicableError("too few faces were found")
    return Pairs(protocol, groups, splits)


def _score_methods(trial: Trial, photos: Integers, pairs: Pairs) -> list[Scored]:
    """The subspaces come first. They are fitted anew for each split; the other methods need no fitting."""
    setup = trial.setup
    unfitted = [*setup.methods, *map(network_method, setup.networks)]
    scored = [
        Scored(label(method), [trial.scores(method, pairs.protocol)] * SPLITS)
        for method in setup.source.progress(unfitted, "Look-alikes")
    ]
    subspaces = _subspace_scores(trial, photos, pairs.protocol, pairs.splits) if setup.subspaces else {}
    fitted = [Scored({"method": SUBSPACE, "title": name, "family": SUBSPACE}, each) for name, each in subspaces.items()]
    return fitted + scored


def _against(impostors: int, pairs: Pairs, methods: list[Scored]) -> Result:
    """How well each method tells the genuine pairs from one group of impostors."""
    is_genuine, is_impostor = pairs.groups == _GENUINE, pairs.groups == impostors
    tested = [split.tested & (is_genuine | is_impostor) for split in pairs.splits]
    return {
        "same": round(np.mean([is_genuine[chosen].sum() for chosen in tested])),
        "different": round(np.mean([is_impostor[chosen].sum() for chosen in tested])),
        "methods": [method.label | _over_splits(method.scores, pairs.protocol.same, tested) for method in methods],
    }


def split_people(owners: Integers, photos: Integers, protocol: Protocol) -> Iterator[Split]:
    """Those with one photo and those with more are split alike, so that LDA always has people to learn from."""
    rng, counts = np.random.default_rng(SEED), np.bincount(owners[photos])
    for _ in range(SPLITS):
        strata = (rng.permutation(np.flatnonzero(kind)) for kind in (counts > 1, counts == 1))
        fitting = np.concatenate([people[: round(FITTING_SHARE * len(people))] for people in strata])
        in_order = np.concatenate([photos[owners[photos] == person] for person in fitting])
        yield Split(in_order, ~np.isin(owners[protocol.a], fitting) & ~np.isin(owners[protocol.b], fitting))


def _close(pairs: Integers) -> Integers:
    """Some of the nearest tenth, but not the very nearest, which are often one person under two names."""
    nearest_fiftieth, nearest_tenth = len(pairs) / 50, len(pairs) / 10
    places = np.linspace(nearest_fiftieth, nearest_tenth, SHOWN).astype(int)
    return np.asarray(pairs[np.unique(places)])


def _sample(owners: Integers, frontal: Integers) -> Integers:
    """As many photos of each person as the paper had and, like its look-alikes, frontal if the names tell."""
    usable = frontal if frontal.any() else np.ones_like(frontal)
    photos = at_most_each(owners, usable, _PHOTOS_EACH)
    counts = np.bincount(owners[photos])
    shuffled = np.random.default_rng(SEED).permutation(len(counts))
    within_limit = shuffled[counts[shuffled].cumsum() <= _MOST_PHOTOS]
    return photos[np.isin(owners[photos], within_limit)]


def _subspace_scores(
    trial: Trial, photos: Integers, protocol: Protocol, splits: list[Split]
) -> dict[str, list[Floats]]:
    values, owners = trial.values(Feature("Pixels", trial.setup.lists.pack, pixels), photos), trial.dataset.owners
    found = np.array([photo for photo, value in values.items() if value is not None])
    rows = np.array([values[photo] for photo in found], np.float32)
    scorable = np.isin(protocol.a, found) & np.isin(protocol.b, found)
    scores = defaultdict(list)
    for split in trial.setup.source.progress(splits, "Fitting subspaces"):
        pairs = scorable & split.tested
        fitting = split.fitting[np.isin(split.fitting, found)][:_MOST_FITTED]
        # LDA learns nothing from a person seen once, and the choice of kernel needs two halves.
        photos_of = np.bincount(owners[fitting], minlength=owners.max() + 1)
        fitting = fitting[photos_of[owners[fitting]] > 1]
        if len(set(owners[fitting])) < FITTING_SHARE * _FEWEST_PEOPLE:
            raise NotApplicableError("too few faces were found")
        a, b, fitted = (np.searchsorted(found, each) for each in (protocol.a[pairs], protocol.b[pairs], fitting))
        for name, coordinates in fit_subspaces(rows[fitted], owners[fitting], rows):
            scores[name].append(np.full(len(pairs), UNSCORED, np.float32))
            scores[name][-1][pairs] = subspace_scores(name, coordinates[a], coordinates[b])
    return scores


def _over_splits(scores: list[Floats], same: Integers, chosen: list[Integers]) -> Result:
    curves = [Roc.of(each[pairs], same[pairs]) for each, pairs in zip(scores, chosen, strict=True)]
    equal_errors = [percent(curve.equal_error) for curve in curves]
    verified = [percent(float(curve.true_accepts_at(FALSE_ACCEPTS))) for curve in curves]
    mean_curve = np.mean([curve.true_accepts_at(CURVE) for curve in curves], 0)
    return {
        "equal_error": _mean_and_spread(equal_errors),
        "verified": _mean_and_spread(verified),
        "true_accepts": (100 * mean_curve).round(2).tolist(),
    }


def _mean_and_spread(figures: list[float]) -> Result:
    return {"mean": round(float(np.mean(figures)), 2), "spread": spread(figures)}


def _mined_set(test: Result, miner: Miner) -> Result:
    methods: list[Result] = []
    for row in test["methods"]:
        if row["method"] not in miner.excludes:
            del row["verified"]  # too few pairs are mined to measure so rare a false accept
            methods.append(row | {"has_miner": row["method"] in miner.burdens})
    classical = [row for row in methods if row["family"] in (CLASSICAL, SUBSPACE)]
    best = min(classical, key=lambda row: row["equal_error"]["mean"], default=None)
    for row in methods:
        if row["family"] == FUSED and best and best["equal_error"]["mean"]:
            row["share_of_best_classical"] = round(row["equal_error"]["mean"] / best["equal_error"]["mean"], 3)
    origin = {"labels": "model-labelled", "mined_with": miner.feature.title}
    return origin | test | {"methods": methods, "best_classical": best and best["title"]}
