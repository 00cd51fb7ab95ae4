"""Calibrate a user's embedder on the user's own photos."""

import math
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from doppel.arrays import Flags, Floats
from doppel.errors import DoppelError, PhotoError
from doppel.faces.face import Face
from doppel.finder import FaceFinder
from doppel.fitting.conventions import Workers, centred, find_convention
from doppel.fitting.looks import STILL, Looks, Roles, study
from doppel.fitting.spaces import fit_space, held_out
from doppel.fitting.trials import Trials
from doppel.fitting.weights import final_weights, fit_weights
from doppel.models.embedder import Embedder
from doppel.models.foreign import Convention, ForeignEmbedder
from doppel.photos import read_photo
from doppel.scoring.calibration import Calibration, Fit
from doppel.visits.constants import SAME_SHOT

FEWEST_PEOPLE, MOST_PEOPLE, MOST_PHOTOS, MOST_OF_ONE = 30, 600, 1200, 10
FILMED, ALTERED = 0.8, 0.4
"""The shares of the photos that are also made into visits, and that have something painted on."""
CAUTION = 4.0
"""Divided by the root of the number of people: the points by which other strangers were seen to outscore these."""
COMPARED_AT = 1e-3
"""The share of strangers who pass, where two networks are compared."""

_TRIED_PEOPLE, _TRIED_PHOTOS = 30, 3
_PAIRS_TO_MEASURE = 10
"""How many pairs of strangers must be expected to pass a score, for it to count as measured."""
_MOST_TAKEN_FOR_ONE_SHOT = 1e-3
_OWN, _CURRENT = "own", "current"
_ROLES = Roles(varied=_OWN, crowd=_OWN)


class Recognised(NamedTuple):
    """The shares of one person's pairs that a bare network passes, at ``COMPARED_AT``."""

    photos: float
    camera_views: float


class Adoption(NamedTuple):
    convention: Convention
    fit: Fit
    people: int
    photos: int
    skipped: int
    """Photos that cannot be read, or show no face."""
    reach: float
    """The highest score that so many people can check."""
    caution: float
    """The points taken off, since they are few."""
    recognised: Recognised
    recognised_now: Recognised


def adopt(
    network: ForeignEmbedder,
    photos: Mapping[str, Sequence[Path]],
    finder: FaceFinder,
    current: Embedder,
    workers: Workers,
) -> Adoption:
    """``photos`` are by person. ``current`` is the embedder to compare it with."""
    people, skipped = _find_faces(_choose(photos), finder, workers)
    tried = [faces[:_TRIED_PHOTOS] for faces in people if len(faces) > 1][:_TRIED_PEOPLE]
    owners = np.repeat(range(len(tried)), [len(faces) for faces in tried])
    convention = find_convention(network, [face for faces in tried for face in faces], owners, workers)
    looks = _measure(people, finder, {_OWN: network.following(convention), _CURRENT: current}, workers)
    reach = math.log10(math.comb(len(people), 2) / _PAIRS_TO_MEASURE)
    caution = CAUTION / math.sqrt(len(people))
    fit = _fit(looks._replace(embeddings={_OWN: looks.embeddings[_OWN]}), reach, caution)
    recognised = [_recognised(looks, embeddings) for embeddings in looks.embeddings.values()]
    return Adoption(convention, fit, len(people), sum(map(len, people)), skipped, reach, caution, *recognised)


def _choose(photos: Mapping[str, Sequence[Path]]) -> list[list[Path]]:
    """More people tell more than further photos of the same ones."""
    _require_enough(list(photos.values()), "photos")
    rng = random.Random(0)
    people = [rng.sample(paths, len(paths)) for paths in photos.values() if paths]
    rng.shuffle(people)
    people = sorted(people, key=lambda paths: len(paths) < 2)[:MOST_PEOPLE]
    return [paths[: min(MOST_OF_ONE, MOST_PHOTOS // len(people))] for paths in people]


def _require_enough(people: Sequence[Sequence[object]], what: str) -> None:
    if (count := sum(len(each) > 1 for each in people)) < FEWEST_PEOPLE:
        raise DoppelError(f"only {count} of the people have two or more {what}; a calibration needs {FEWEST_PEOPLE}")


def _find_faces(people: list[list[Path]], finder: FaceFinder, workers: Workers) -> tuple[list[list[Face]], int]:
    """Each person's, and how many photos gave none."""

    def face_in(path: Path) -> Face | None:
        try:
            return finder.central_face(read_photo(path))
        except PhotoError:
            return None

    found = workers("Finding faces", lambda paths: [face for face in map(face_in, paths) if face], people)
    _require_enough(found, "photos with a face")
    return [faces for faces in found if faces], sum(map(len, people)) - sum(map(len, found))


def _measure(people: list[list[Face]], finder: FaceFinder, embedders: dict[str, Embedder], workers: Workers) -> Looks:
    """Without lists, so that the calibration holds with any Library."""

    def rows(person: int) -> list[tuple[Any, ...]]:
        return [
            look.row(np.empty(0, np.float32))
            for number, face in enumerate(people[person])
            for look in study(f"{_OWN}/{person}/{number}", face, finder, list(embedders.values()), FILMED, ALTERED)
        ]

    measured = workers("Describing faces", rows, range(len(people)))
    looks = Looks.from_columns(list(zip(*(row for some in measured for row in some), strict=True)), embedders)
    if (frontal := len(np.unique(looks.person[looks.portraits]))) < FEWEST_PEOPLE:
        raise DoppelError(f"only {frontal} of the people are seen from the front; a calibration needs {FEWEST_PEOPLE}")
    return looks


def _fit(looks: Looks, reach: float, caution: float) -> Fit:
    # The rules for visits were chosen on SFace's clarities and on scores no surer than its own. A few
    # photos could also miss a flaw altogether, and looks that have it would then count as clear.
    sface = Calibration("opencv")
    losses, most_doubtful = sface.spaces[0].losses, sface.scorers[1].doubtful
    trials = Trials(list(held_out(looks, _ROLES, losses)), [_OWN], _ROLES)
    if (trials.cosines(_OWN)[~trials.same] > SAME_SHOT).mean() > _MOST_TAKEN_FOR_ONE_SHOT:
        raise DoppelError(
            "to this model, too many of the people look nearly the same, so it would mix up visitors:"
            " check that nobody has two folders"
        )
    by_name, tail = fit_weights(trials, reach)
    tail[0] += caution * (tail[0, -1] - tail[0, -2]) / (tail[1, -1] - tail[1, -2])
    weights = final_weights(trials, by_name, tail)
    weights = weights._replace(doubtful=np.minimum(weights.doubtful, most_doubtful))
    return Fit([fit_space(looks, _OWN, _ROLES, losses)], [weights])


def _recognised(looks: Looks, embeddings: Floats) -> Recognised:
    vectors, stills = centred(embeddings), looks.condition == STILL

    def share(seen: Flags) -> float:
        cosines = vectors[seen] @ vectors[stills].T
        same, copies = (labels[seen, None] == labels[stills] for labels in (looks.person, looks.photo))
        own = cosines[same & ~copies]
        return float((own > np.quantile(cosines[~same], 1 - COMPARED_AT)).mean()) if own.size else 0.0

    return Recognised(share(stills), share(looks.filmed))
