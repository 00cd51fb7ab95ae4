"""The Library itself: how much of it a lookup needs to search, and how many people it needs."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from doppel.arrays import Floats
from doppel.evaluation.methods import Feature
from doppel.evaluation.trial import NotApplicableError, Result, Trial, heading, score_pairs, summarise
from doppel.faces.face import Face
from doppel.faces.pose import Pose
from doppel.lists import list_similarity, rank_agreement

_TIMED_FACES = 60
_SMALLEST = 10


def whole_search(trial: Trial) -> Feature:
    """The likeness when every view is searched, and the pose that this finds."""
    library, pack = trial.setup.lists.library, trial.setup.lists.pack
    return Feature("Searching the whole Library", pack, library.search_whole, library.fingerprint, tuple[Floats, Pose])


def slicing(trial: Trial) -> Result:
    protocol, library = trial.widest, trial.setup.lists.library
    sliced = _likenesses(trial)
    whole = trial.values(whole_search(trial), protocol.a, protocol.b)
    found = [photo for photo, likeness in sliced.items() if likeness is not None]
    if not found:
        raise NotApplicableError("no face was found")
    faces = [trial.face(photo) for photo in found[:: max(1, len(found) // _TIMED_FACES)]]
    searches = [
        {"title": "The slice for the face's pose", "milliseconds": _milliseconds(library.lookup, faces)}
        | _accuracies(trial, sliced),
        {"title": "The whole Library", "milliseconds": _milliseconds(library.search_whole, faces)}
        | _accuracies(trial, {photo: each and each[0] for photo, each in whole.items()}),
    ]
    return {"protocol": heading(protocol), "searches": searches}


def library_size(trial: Trial) -> Result:
    protocol, library = trial.widest, trial.setup.lists.library
    sizes = [{"people": library.size} | _accuracies(trial, _likenesses(trial))]
    while (people := sizes[0]["people"] // 2) >= _SMALLEST:
        title = f"A Library of {people}"
        feature = Feature(title, trial.setup.lists.pack, library.first(people).lookup, library.fingerprint)
        sizes.insert(0, {"people": people} | _accuracies(trial, trial.values(feature, protocol.a, protocol.b), people))
    return {"protocol": heading(protocol), "sizes": sizes}


def _likenesses(trial: Trial) -> dict[int, Any]:
    return {photo: each and each.likeness for photo, each in trial.descriptions(trial.widest.a, trial.widest.b).items()}


def _accuracies(trial: Trial, likenesses: dict[int, Any], people: int | None = None) -> Result:
    """In a smaller Library, ``k`` keeps its share."""
    size = trial.setup.lists.library.size
    k = max(1, round(trial.setup.k * (people or size) / size))
    measures: dict[str, Callable[[Floats, Floats], float]] = {
        "eq3": partial(rank_agreement, k=k),
        "doppelganger": lambda a, b: float(list_similarity(a, b)),
    }
    summaries = {
        name: summarise(score_pairs(likenesses, measure, trial.widest), trial.widest)
        for name, measure in measures.items()
    }
    return {name: {"accuracy": each["accuracy"], "spread": each["spread"]} for name, each in summaries.items()}


def _milliseconds(search: Callable[[Face], object], faces: list[Face]) -> float:
    """Of this thread's processor time for each face, at best of three, so that other work does not count."""
    rounds = []
    for _ in range(3):
        start = time.thread_time()
        for face in faces:
            search(face)
        rounds.append(time.thread_time() - start)
    return round(1000 * float(np.min(rounds)) / len(faces), 2)
