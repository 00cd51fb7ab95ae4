"""Cross-validated figures for a fit, as rows of a table."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from doppel.arrays import Floats
from doppel.fitting.spaces import FOLDS
from doppel.fitting.trials import Trials
from doppel.fitting.weights import fit_identity, fit_weights, level_flaws
from doppel.watchlist import FALSE_ALERT_RATE, threshold

SIZES = (1, 20, 200, 2000)
HEIGHTS = ((20, 50), (50, 65), (65, 90), (90, 150))
YAWS = ((0, 30), (30, 70), (70, 91))


Row: TypeAlias = dict[str, str | float]


def report(trials: Trials) -> Iterator[Row]:
    scores = _held_out_scores(trials)
    for row in (*_false_alerts(trials, scores), *_misses(trials, scores), *_parts(trials)):
        yield {key: value if isinstance(value, str) else float(f"{value:.3g}") for key, value in row.items()}


def _held_out_scores(trials: Trials) -> Floats:
    """Each fold's scores, from the weights and the tail that the other folds of its repeat give."""
    scores = np.empty(len(trials.same))
    for group in np.unique(trials.group):
        inside = trials.group == group
        weights, tail = fit_weights(trials.only(~inside & (trials.group // FOLDS == group // FOLDS)))
        scores[inside] = np.interp(trials.only(inside).resemblances(weights), *tail)
    return scores


def _false_alerts(trials: Trials, scores: Floats) -> Iterator[Row]:
    """Per 1,000 looks at strangers, by the watchlist's size, at the default rate. One pair may alert once."""
    kinds = {name: trials.source == name for name in np.unique(trials.source)}
    kinds |= {name: (trials.condition == name) & ~trials.in_studio for name in np.unique(trials.condition)}
    for name in np.unique(trials.condition[trials.shared_condition]):
        kinds[f"both {name}"] = kinds[name] & trials.shared_condition
    kinds["several photos"] = trials.several_photos & trials.varied
    for name, chosen in kinds.items():
        strangers = scores[chosen & ~trials.same]
        rates = {str(size): 1000 * size * (strangers > threshold(size, FALSE_ALERT_RATE)).mean() for size in SIZES}
        yield {"strangers": name, "pairs": str(len(strangers)), **rates}


def _misses(trials: Trials, scores: Floats) -> Iterator[Row]:
    """The share of people who are missed, by the watchlist's size."""
    own = trials.same & trials.varied & ~trials.from_camera
    day, frontal, large = trials.condition == "day", trials.yaw <= 30, trials.height > 60
    kinds = {
        f"{low} to {high} px": day & frontal & (trials.height > low) & (trials.height <= high) for low, high in HEIGHTS
    }
    kinds |= {f"{low} to {high} degrees": day & large & (trials.yaw > low) & (trials.yaw <= high) for low, high in YAWS}
    kinds |= {name: (trials.condition == name) & frontal & large for name in np.unique(trials.condition)}
    kinds = {name: chosen & ~trials.several_photos for name, chosen in kinds.items()}
    for name, chosen in (kinds | {"several photos": day & frontal & large & trials.several_photos}).items():
        found = scores[own & chosen]
        shares = {str(size): (found < threshold(size, FALSE_ALERT_RATE)).mean() for size in SIZES}
        yield {"missed": name, "pairs": str(len(found)), **shares}


def _parts(trials: Trials) -> Iterator[Row]:
    """The misses when one stranger in 10,000 passes, with each kind of evidence left out in turn."""
    for without in ("nothing", "list", "crowding", "flaws"):
        weights = fit_identity(trials, (without,))
        resemblances = trials.resemblances(weights if without == "flaws" else level_flaws(trials, weights))
        own = trials.same & trials.varied
        bar = np.quantile(resemblances[~trials.same], 0.9999)
        yield {"without": without, "missed": (resemblances[own] < bar).mean()}
