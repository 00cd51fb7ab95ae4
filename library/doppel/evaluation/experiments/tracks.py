"""Photo against track: what is gained by pooling several looks at a person, as the daemon does."""

from collections.abc import Iterator

import numpy as np

from doppel.arrays import Integers
from doppel.evaluation.data.protocols import (
    SEED,
    at_most_each,
    condition,
    genuine_pairs,
    impostor_pairs,
    labelled_views,
    protocol_of,
)
from doppel.evaluation.methods import FUSED
from doppel.evaluation.trial import NotApplicableError, Result, Trial, accuracy, label, score_pairs
from doppel.scoring.pooling import pool

LENGTHS = (1, 2, 4, 8, 16)
_FEWEST_PEOPLE = 3
_TRACKS = 200
"""On each side, about: with few people, several are drawn for each."""
_MOST_PHOTOS = 25


def photo_against_track(trial: Trial) -> Result:
    setup, owners = trial.setup, trial.owners
    methods = setup.list_methods + [method for method in setup.methods if method.family == FUSED]
    results = []
    for title, *sides in _sides(trial):
        first, second = (at_most_each(owners, side, _MOST_PHOTOS) for side in sides)
        counts = np.minimum(*(np.bincount(owners[side], minlength=owners.max() + 1) for side in (first, second)))
        # The same people are tested at every length, so the longest is one that half of them can fill.
        enough = np.sort(counts[counts > 1])[::-1]
        if len(enough) < _FEWEST_PEOPLE:
            continue
        lengths = [n for n in LENGTHS if n <= enough[max(_FEWEST_PEOPLE - 1, len(enough) // 2)]]
        people = np.flatnonzero(counts >= lengths[-1])[:_TRACKS]
        rng = np.random.default_rng(SEED)
        drawn = np.repeat(people, _TRACKS // len(people))
        tracks = [
            rng.permutation(side[owners[side] == one])[: lengths[-1]] for side in (first, second) for one in drawn
        ]
        places = np.arange(len(drawn))
        choices = np.tile(drawn, 2), places, places + len(drawn), setup.pairs, rng
        protocol = protocol_of(title, genuine_pairs(*choices), impostor_pairs(*choices))
        rows = []
        for method in setup.source.progress(methods, "Tracks"):
            values = trial.values(method.feature, *tracks)
            accuracies = []
            for length in lengths:
                looks = ([values[photo] for photo in track[:length] if values[photo]] for track in tracks)
                pooled = {place: pool(seen) if seen else None for place, seen in enumerate(looks)}
                accuracies.append(accuracy(score_pairs(pooled, method.compare, protocol), protocol.same))
            rows.append(label(method) | {"accuracies": accuracies})
        results.append({"title": title, "people": len(people), "lengths": lengths, "methods": rows})
    if not results:
        raise NotApplicableError(f"it needs four or more photos each of {_FEWEST_PEOPLE} people")
    return {"protocols": results}


def _sides(trial: Trial) -> Iterator[tuple[str, Integers, Integers]]:
    """A pair's two tracks share no photo: they come from two sittings or expressions, or else from two halves."""
    dataset = trial.dataset
    frontal, profile = labelled_views(dataset)
    sitting, smiling = condition(dataset, "sitting"), condition(dataset, "smiling")
    if {1, 2} <= set(sitting):
        first, second, remark = sitting == 1, sitting == 2, ", across sittings"
    elif {0, 1} <= set(smiling):
        yield "Neutral against smiling, any pose", smiling == 0, smiling == 1
        return
    else:
        first = np.argsort(np.argsort(dataset.owners, kind="stable")) % 2 == 0
        second, remark = ~first, ""
    if not (frontal.any() and profile.any()):
        yield f"Any photos{remark}", first, second
        return
    yield f"Frontal against frontal{remark}", first & frontal, second & frontal
    if not remark:  # the two views share no photo as it is
        first, second = frontal, profile
    yield f"Frontal against profile{remark}", first & frontal, second & profile
