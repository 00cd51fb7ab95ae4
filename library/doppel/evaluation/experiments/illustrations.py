"""Pairs of people whom others are known to mistake for each other."""

from pathlib import Path

import numpy as np

from doppel.errors import DoppelError
from doppel.evaluation.data.datasets import Dataset, from_people
from doppel.evaluation.data.protocols import SEED, at_most_each, genuine_pairs, impostor_pairs, protocol_of
from doppel.evaluation.experiments.examples import pair_pictures
from doppel.evaluation.experiments.overlap import in_library
from doppel.evaluation.methods import CLASSICAL, network_method
from doppel.evaluation.roc import UNSCORED
from doppel.evaluation.trial import EvaluationPlan, Result, Trial
from doppel.faces.pairs import read_pairs

MAX_PAIRS = 100
_PHOTOS_EACH = 14


def read_named_pairs(path: Path) -> list[Dataset]:
    """From a CSV whose columns ``a`` and ``b`` each name a folder of one person's photos."""
    pairs = read_pairs(path)
    if len(pairs) > MAX_PAIRS:
        raise DoppelError(f"{path} has {len(pairs)} pairs; the limit is {MAX_PAIRS}")
    for pair in pairs:
        if not (pair.a.is_dir() and pair.b.is_dir()) or pair.a.name == pair.b.name:
            raise DoppelError(f"{pair.origin}: a and b must be two folders, with different names, of a person each")
    return [
        from_people(
            Path(f"{pair.a.name} and {pair.b.name}"),
            {folder.name: sorted(folder.rglob("[!.]*.*")) for folder in (pair.a, pair.b)},
        )
        for pair in pairs
    ]


def illustrate(setup: EvaluationPlan, two: Dataset) -> Result:
    """Each score's median within either person and between the two. A Library's own people get no lists."""
    trial, rng, owners = Trial(setup, two), np.random.default_rng(SEED), two.owners
    known = bool(in_library(setup.lists.library, two))
    methods = [network_method(each) for each in setup.networks]
    methods += [] if known else [method for method in setup.methods if method.family != CLASSICAL]
    photos = at_most_each(owners, np.ones(len(owners), bool), _PHOTOS_EACH)
    protocol = protocol_of("", *(draw(owners, photos, photos, 200, rng) for draw in (genuine_pairs, impostor_pairs)))
    scores = [trial.scores(method, protocol) for method in methods]
    rows: list[Result] = [{"title": method.title} for method in methods]
    for row, each in zip(rows, scores, strict=True):
        for name, kind in (("within", protocol.same), ("between", ~protocol.same)):
            found = each[kind & (each != UNSCORED)]
            row[name] = round(float(np.median(found)), 3) if len(found) else None
    nearest = [np.where(protocol.same, UNSCORED, scores[0]).argmax()] if rows[0]["between"] is not None else []
    # The first person's photos come first, so this puts the faces in the order of the title.
    pictures = pair_pictures(trial, *np.sort([protocol.a[nearest], protocol.b[nearest]], axis=0))
    return {"title": two.name, "in_library": known, "methods": rows, "pictures": pictures}
