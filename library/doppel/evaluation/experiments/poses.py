"""The error in yaw of the mesh, and of the Library lookup used as a pose estimator."""

import re

import numpy as np

from doppel.arrays import Floats, Integers
from doppel.evaluation.data.conditions import LONDON, POINTING
from doppel.evaluation.data.datasets import FOLDS, Dataset
from doppel.evaluation.data.protocols import LEVEL, condition
from doppel.evaluation.experiments.libraries import whole_search
from doppel.evaluation.methods import Feature
from doppel.evaluation.trial import NotApplicableError, Result, Trial, percent
from doppel.faces.face import Face
from doppel.faces.pose import FITTED_POINTING_PEOPLE, fit_correction, mesh_model, pose_features

CLOSE = 15


def pose_error(trial: Trial) -> Result:
    truth = condition(trial.dataset, "yaw")
    labelled = not np.isnan(truth).all()
    if labelled:
        tested = np.flatnonzero(~np.isnan(truth) & (np.abs(condition(trial.dataset, "pitch")) <= LEVEL))
    else:
        truth = (trial.estimated_yaws / 15).round() * 15
        tested = np.intersect1d(np.flatnonzero(~np.isnan(truth)), np.r_[trial.widest.a, trial.widest.b])
    searched = trial.values(whole_search(trial), tested).values()
    looked_up = np.array([each[1].yaw if each else np.nan for each in searched])
    estimates = [("Library lookup", tested, looked_up)]
    if labelled:
        fresh = tested[~_fitted_on(trial.dataset)[tested]]
        estimates.append(("Mesh, as shipped, on people it was not fitted on", fresh, trial.estimated_yaws[fresh]))
        estimates.append(("Mesh, refitted here without the people tested", tested, _refitted(trial)[tested]))
    estimators = [
        {"title": title} | _errors(truth[photos], yaws) for title, photos, yaws in estimates if np.isfinite(yaws).any()
    ]
    if not estimators:
        raise NotApplicableError("no face was found")
    return {"reference": "labels" if labelled else "mesh", "estimators": estimators}


def _fitted_on(dataset: Dataset) -> Integers:
    """The photos of the people whom the shipped correction has seen."""
    if dataset.collection != POINTING:
        return np.full(len(dataset.photos), dataset.collection == LONDON)
    numbers = (re.search(r"\d\d", photo.path.stem) for photo in dataset.photos)
    return np.array([number is None or int(number[0]) in FITTED_POINTING_PEOPLE for number in numbers])


def _both_ways(face: Face) -> Floats:
    return np.array([pose_features(each.mesh, mesh_model().mean)[0] for each in (face, face.mirrored())], np.float32)


def _refitted(trial: Trial) -> Floats:
    """Each photo's yaw under a correction fitted to the people of the other folds, and their mirror images."""
    truth = condition(trial.dataset, "yaw")
    usable = ~np.isnan(truth + trial.estimated_yaws) & (np.abs(condition(trial.dataset, "pitch")) < 90)
    photos, yaws = np.flatnonzero(usable), np.full(len(truth), np.nan)
    folds = trial.dataset.owners[photos] % FOLDS
    if len(set(folds)) < 2:
        return yaws
    features = np.array(list(trial.values(Feature("Meshes", trial.setup.lists.pack, _both_ways), photos).values()))
    angles = np.outer(truth[photos], [1, -1])
    for fold in trial.setup.source.progress(sorted(set(folds)), "Refitting the pose"):
        others = features[folds != fold].reshape(-1, features.shape[-1]).astype(float)
        correction = fit_correction(others, angles[folds != fold].ravel())
        yaws[photos[folds == fold]] = np.clip(features[folds == fold, 0] @ correction, -90, 90)
    return yaws


def _errors(truth: Floats, yaws: Floats) -> Result:
    """A photo with no face has no error to average, but it counts against the share that is close."""
    errors, found = np.abs(yaws - truth), np.isfinite(yaws)
    turns = np.abs(truth)
    return {
        "photos": len(truth),
        "undetected": int((~found).sum()),
        "mean_error": round(float(errors[found].mean()), 2),
        "close": percent(float((errors <= CLOSE).mean())),
        "by_yaw": [
            {"yaw": float(turn), "mean_error": round(float(errors[found & (turns == turn)].mean()), 2)}
            for turn in np.unique(turns[found])
        ],
    }
