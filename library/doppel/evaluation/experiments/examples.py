"""Schroff et al., Figures 5, 7 and 8: lists side by side, and pairs that Eq. 3 gets right and wrong."""

import cv2
import numpy as np

from doppel.arrays import Image, Integers
from doppel.evaluation.data.protocols import SEED
from doppel.evaluation.methods import equation_3
from doppel.evaluation.roc import UNSCORED, Roc
from doppel.evaluation.trial import NotApplicableError, Result, Trial, heading
from doppel.faces.face import Face
from doppel.library.explanation import draw_lists, thumbnail

SHOWN = 4
"""Pairs of each kind."""


def examples(trial: Trial) -> Result:
    protocol = trial.widest
    scores = trial.scores(equation_3(trial.setup.lists, trial.setup.k), protocol)
    scored = scores != UNSCORED
    genuine, impostors = np.flatnonzero(protocol.same & scored), np.flatnonzero(~protocol.same & scored)
    if not (len(genuine) and len(impostors)):
        raise NotApplicableError("too few faces were found")
    clear = genuine[np.argsort(scores[genuine])[len(genuine) * 9 // 10]]
    pictures: Result = {"lists": _lists(trial, int(protocol.a[clear]), int(protocol.b[clear])), "pairs": {}}
    accepted = scores >= Roc.of(scores, protocol.same).equal_error_threshold
    rng = np.random.default_rng(SEED)
    for title, pairs in {
        "Same person, accepted": genuine[accepted[genuine]],
        "Same person, wrongly rejected": genuine[~accepted[genuine]],
        "Different people, rejected": impostors[~accepted[impostors]],
        "Different people, wrongly accepted": impostors[accepted[impostors]],
    }.items():
        chosen = rng.permutation(pairs)[:SHOWN]
        pictures["pairs"][title] = pair_pictures(trial, protocol.a[chosen], protocol.b[chosen])
    return {"protocol": heading(protocol), "pictures": pictures}


def pair_pictures(trial: Trial, a: Integers, b: Integers) -> list[Image]:
    return [side_by_side(trial.face(first), trial.face(second)) for first, second in zip(a, b, strict=True)]


def side_by_side(*faces: Face) -> Image:
    return cv2.hconcat([thumbnail(face) for face in faces])


def _lists(trial: Trial, first: int, second: int) -> Image:
    """The stranger is whoever is posed most like the first photo."""
    found, owners = trial.descriptions(trial.widest.a, trial.widest.b), trial.dataset.owners
    strangers = [photo for photo, each in found.items() if each and owners[photo] != owners[first]]
    stranger = min(strangers, key=lambda photo: np.abs(np.subtract(found[photo].pose, found[first].pose)).sum())
    rows = {"A person": first, "The same person": second, "A stranger in the first pose": stranger}
    return draw_lists(
        trial.setup.lists.library, [(title, trial.face(photo), found[photo].likeness) for title, photo in rows.items()]
    )
