"""Every face of a held-out group against every enrolment of it, with the evidence that a score can use."""

import copy
import itertools

import numpy as np
from fit_looks import STILL

from doppel.faces.pose import Pose
from doppel.faces.quality import FLAWS
from doppel.scoring.descriptions import STUDY, Description
from doppel.scoring.embedding import WIDTH
from doppel.scoring.pooling import pool, pool_photos
from doppel.scoring.scorer import Scorer, list_agreements
from doppel.scoring.signatures import list_vectors


def describe(looks, spaces, packs):
    """As ``Recognizer.describe`` does, but in the given spaces."""
    first = spaces[packs[0] if packs else "opencv"]
    for row, flaws in enumerate(looks.flaws):
        embedding = np.float32([spaces[pack].place(getattr(looks, pack)[row], flaws) for pack in packs]).ravel()
        clarity = float(np.exp(-flaws @ first.losses))
        yield Description(embedding, looks.likeness[row], Pose(0, 0, 0), 0, STUDY, flaws, clarity)


def faces_and_enrolments(looks, descriptions, rng):
    """Lists of ``(rows, description)``.

    Each person is enrolled from one photo, several, a camera and an altered one.
    """
    rows = range(len(descriptions))
    runs = [list(run) for _, run in itertools.groupby(rows, lambda row: (looks.photo[row], looks.condition[row]))]
    faces = [(run, pool([descriptions[row] for row in run])) for run in runs]
    enrolments, portraits, from_camera, altered = [], looks.portraits, looks.filmed, looks.altered
    for person in np.unique(looks.person):
        own = looks.person == person
        stills = rng.permutation(np.flatnonzero(own & portraits))
        filmed = [row for row in np.flatnonzero(own & from_camera) if looks.flaws[row, 0] <= 1]
        choices = [stills[:1], stills[: rng.integers(3, 10)] if len(stills) > 2 else [], rng.permutation(filmed)[:1]]
        choices.append(rng.permutation(np.flatnonzero(own & altered))[:1])
        enrolments += [(run, pool_photos([descriptions[row] for row in run])) for run in choices if len(run)]
    return faces, enrolments


class Trials:
    """Pairs are drawn within one data set, whose faces are more alike than those of two."""

    def __init__(self, groups, packs, folds):
        self.packs, self._folds = packs, folds
        sides = [f"{trait} {pack}" for pack in packs for trait in ("length", "crowding")]
        self.identity = [*(f"embedding {pack}" for pack in packs), "list similarity", "list ranks", *sides]
        self.quality = [*(f"flaw {name}" for name in FLAWS), "looks", *(f"shared {name}" for name in FLAWS)]
        self._traits = [*sides, *self.quality[: len(FLAWS) + 1]]
        self._pairs, self._sides, labels = {}, [], []
        rng = np.random.default_rng(0)
        for number, (group, spaces) in enumerate(groups):
            for source in np.unique(group.source):
                looks = group.only(group.source == source)
                faces, enrolments = faces_and_enrolments(looks, list(describe(looks, spaces, packs)), rng)
                a, b, same = self._add(looks, faces, enrolments, [spaces[pack] for pack in packs])
                labels.append((a, b, same, np.full(len(a), number, np.uint8)))
        self._a, self._b, self.same, self.group = map(np.concatenate, zip(*labels, strict=True))
        self._pairs = {name: np.concatenate(blocks) for name, blocks in self._pairs.items()}
        traits, source, condition, clarity = map(np.array, zip(*self._sides, strict=True))
        self._sides = dict(zip(self._traits, np.float32(traits).T.copy(), strict=True))
        self.height = 40 / np.sqrt(self._sides["flaw small"][self._a])
        self.yaw = 20 + 60 * self._sides["flaw turned"][self._a]
        self.from_camera = condition[self._b] != STILL
        self.shared_condition = (condition[self._a] == condition[self._b]) & self.from_camera
        self.several_photos = self._sides["looks"][self._b] > 0
        self.source, self.condition, self.clarity = source[self._a], condition[self._a], clarity[self._a]

    @property
    def repeats(self):
        """How many times each person is in them."""
        return len(np.unique(self.group // self._folds))

    def only(self, chosen):
        some = copy.copy(self)
        vars(some).update({name: value[chosen] for name, value in vars(self).items() if isinstance(value, np.ndarray)})
        some._pairs = {name: values[chosen] for name, values in self._pairs.items()}
        return some

    def _add(self, looks, faces, enrolments, spaces):
        shown = [np.isin(looks.photo, looks.photo[rows]) for rows, _ in enrolments]
        firsts = [[rows[0] for rows, _ in side] for side in (faces, enrolments)]
        a, b = np.nonzero(~np.array(shown)[:, firsts[0]].T)  # a photo is never compared with itself
        sides = [[description for _, description in side] for side in (faces, enrolments)]

        def dots(vector):
            return (np.array([vector(face) for face in sides[0]]) @ np.array([vector(face) for face in sides[1]]).T)[
                a, b
            ]

        found = [dots(lambda face, n=n: face.embedding[n * WIDTH : (n + 1) * WIDTH]) for n in range(len(spaces))]
        lists = [dots(lambda face, n=n: list_vectors(face.likeness)[n]) for n in range(2)]
        size = len(list_vectors(looks.likeness[0])[1])
        found += list_agreements(*lists, size)
        for name, values in zip(self.identity, found, strict=False):
            self._pairs.setdefault(name, []).append(values)
        start = len(self._sides)
        for row, face in zip(firsts[0] + firsts[1], sides[0] + sides[1], strict=True):
            self._sides.append((Scorer.traits(spaces, face), looks.source[row], looks.condition[row], face.clarity))
        people = np.unique(looks.person, return_inverse=True)[1]
        return start + a, start + len(faces) + b, people[firsts[0]][a] == people[firsts[1]][b]

    def _column(self, name, chosen):
        if name in self._pairs:
            return self._pairs[name][chosen]
        values = self._sides[name.replace("shared", "flaw")]
        a, b = values[self._a[chosen]], values[self._b[chosen]]
        return a * b if name.startswith("shared") else a + b

    def columns(self, names, chosen):
        return np.column_stack([self._column(name, chosen) for name in names]).astype(float)

    def resemblances(self, weights):
        return sum(np.float32(weight) * self._column(name, slice(None)) for name, weight in weights.items())
