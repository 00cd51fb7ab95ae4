"""Fit what each piece of evidence adds to a resemblance, and the tail that turns a resemblance into a score."""

from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from doppel.arrays import Flags, Floats
from doppel.fitting.spaces import with_ones
from doppel.fitting.trials import LISTS, Trials
from doppel.scoring.scorer import Weights

MEASURED_SCORES = np.array([0.05, 0.15, 0.3, 0.6, 1, 1.5, 2, 2.5, 3, 3.5, 4])
LEVELLED_AT = 3e-4
SAME_DISGUISE = 1.7
"""Each painted mask or pair of sunglasses is different, but two strangers may wear the very same kind."""
CLEAR = 0.7

ByName: TypeAlias = dict[str, float]
_Bounds: TypeAlias = list[tuple[float | None, float | None]]


def _logistic(inputs: Floats, outcomes: Flags, counts: Floats, bounds: _Bounds) -> Floats:
    """The weights, without the constant. ``counts`` says how many pairs each row stands for."""
    mean, spread = inputs.mean(0), inputs.std(0) + 0.05
    scaled = with_ones((inputs - mean) / spread)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = scaled @ weights
        cost = counts @ (np.logaddexp(0, odds) - outcomes * odds) + weights[1:] @ weights[1:]
        return cost, (counts * (expit(odds) - outcomes)) @ scaled + 2 * np.r_[0, weights[1:]]

    start = np.r_[-5, np.zeros(inputs.shape[1])]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(None, None), *bounds])
    return np.asarray(found.x[1:] / spread)


def fit_identity(trials: Trials, without: tuple[str, ...] = ()) -> ByName:
    """What best tells a person from the strangers most like them."""
    rng = np.random.default_rng(0)
    used = [name for name in trials.identity if not name.startswith(without)]
    hardness = trials.resemblances(dict.fromkeys(used[:1], 1.0))
    hard = hardness > np.quantile(hardness, 0.97)
    chosen = trials.varied & (trials.same | hard | (rng.random(len(hard)) < 0.02))
    counts = np.where(trials.same | hard, 1, 50)[chosen] / trials.repeats
    bounds: _Bounds = [
        (None, None) if name.startswith("length") else (None, 0) if "crowding" in name else (0, None) for name in used
    ]
    weights = _logistic(trials.columns(used, chosen), trials.same[chosen], counts, bounds)
    return dict(zip(used, weights, strict=True))


def level_flaws(trials: Trials, weights: ByName) -> ByName:
    """Add what makes strangers score alike in every condition: flaws that raise their scores are charged for."""
    rng, strangers = np.random.default_rng(0), ~trials.same & ~trials.in_studio
    for _ in range(2):
        resemblances = trials.resemblances(weights)
        bar = np.quantile(resemblances[strangers], 1 - LEVELLED_AT)
        high = resemblances > bar
        chosen = strangers & (high | (rng.random(len(high)) < 0.01))
        counts = np.where(high, 1, 100)[chosen] / trials.repeats
        inputs = np.column_stack([trials.columns(trials.quality, chosen), trials.crowd[chosen]])
        raised = _logistic(inputs, high[chosen], counts, [(None, None)] * inputs.shape[1])[:-1]
        decay = np.mean(resemblances[high & strangers] - bar)
        weights |= {name: weights.get(name, 0) - decay * by for name, by in zip(trials.quality, raised, strict=True)}
    return weights


def _fit_tail(strangers: Floats, reach: float) -> Floats:
    """Above the score ``reach``, too few pairs remain, and the tail is taken to go on falling exponentially."""
    scores = MEASURED_SCORES[reach >= MEASURED_SCORES]
    known = np.quantile(strangers, 1 - 10**-scores)
    start = np.quantile(strangers, 1 - 10 ** -scores[-2])
    tenfold = np.log(10) * np.mean(strangers[strangers > start] - start)
    return np.array([[*known, known[-1] + 30 * tenfold], [*scores, scores[-1] + 30]])


def fit_weights(trials: Trials, reach: float = np.inf) -> tuple[ByName, Floats]:
    weights = dict.fromkeys(trials.quality, 0.0) | fit_identity(trials)
    if trials.packs:  # lists alone tell too little to measure it, so the watchlist adds a margin instead
        weights = level_flaws(trials, weights)
        weights |= {name: weights[name] * SAME_DISGUISE for name in ("shared shaded", "shared covered")}
    return weights, _fit_tail(trials.resemblances(weights)[~trials.same & trials.crowd], reach)


def final_weights(trials: Trials, weights: ByName, tail: Floats) -> Weights:
    """What ``fit_weights`` gives, as a scorer takes it."""
    scores = np.interp(trials.resemblances(weights), *tail)
    clear = trials.same & trials.varied & (trials.clarity > CLEAR)
    clear &= (trials.condition == "day") & ~trials.from_camera

    def named(*prefixes: str) -> Floats:
        return np.array([weights[name] for name in trials.identity + trials.quality if name.startswith(prefixes)])

    traits = named("length", "crowding", "flaw", "looks")
    lists = np.array([weights.get(name, 0.0) for name in LISTS])
    doubtful = np.array(np.quantile(scores[clear], 0.07) if clear.any() else 0.0)
    return Weights(named("embedding"), lists, named("shared"), traits, tail, doubtful)
