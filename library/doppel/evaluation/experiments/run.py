"""Run the experiments, and gather their results."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from doppel.errors import DoppelError
from doppel.evaluation.data.datasets import Dataset
from doppel.evaluation.experiments.examples import examples
from doppel.evaluation.experiments.illustrations import illustrate
from doppel.evaluation.experiments.libraries import library_size, slicing
from doppel.evaluation.experiments.look_alikes import look_alikes
from doppel.evaluation.experiments.poses import pose_error
from doppel.evaluation.experiments.ranks import rank_changes, rank_measures
from doppel.evaluation.experiments.tracks import photo_against_track
from doppel.evaluation.experiments.verification import verification
from doppel.evaluation.trial import CURVE, EvaluationPlan, NotApplicableError, Result, Trial

VERSION = 1
"""Of the results' layout."""

EXPERIMENTS: dict[str, Callable[[Trial], Result]] = {
    "verification": verification,
    "measures": rank_measures,
    "ranks": rank_changes,
    "examples": examples,
    "pose": pose_error,
    "slicing": slicing,
    "size": library_size,
    "tracks": photo_against_track,
    "look-alikes": look_alikes,
}


def evaluate(
    setup: EvaluationPlan,
    datasets: Sequence[Dataset],
    experiments: Collection[str],
    named_pairs: Sequence[Dataset] = (),
) -> Result:
    library = setup.lists.library
    return {
        "version": VERSION,
        "pack": setup.lists.pack,
        "library": {"fingerprint": library.fingerprint, "people": library.size},
        "k": setup.k,
        "false_accepts": (100 * CURVE).round(2).tolist(),
        "datasets": [_run(Trial(setup, dataset), experiments) for dataset in datasets],
        "illustrations": [illustrate(setup, two) for two in named_pairs],
    }


def _run(trial: Trial, experiments: Collection[str]) -> Result:
    dataset, results, skipped = trial.dataset, {}, {}
    faceless = np.flatnonzero(np.isnan(trial.estimated_yaws))
    if len(faceless) == len(dataset.photos):
        raise DoppelError(f"no face was found in any of the {len(faceless)} photos of {dataset.name}")
    chosen = [name for name in EXPERIMENTS if name in experiments]
    for name in trial.setup.source.progress(chosen, dataset.name):
        try:
            results[name] = EXPERIMENTS[name](trial)
        except NotApplicableError as error:
            skipped[name] = str(error)
    return {
        "name": dataset.name,
        "collection": dataset.collection,
        "people": len(dataset.people),
        "photos": len(dataset.photos),
        "undetected": ["/".join(dataset.photos[photo].path.parts[-2:]) for photo in faceless],
        "experiments": results,
        "skipped": skipped,
    }
