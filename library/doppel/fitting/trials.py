"""Every face of a held-out group against every enrolment of it, with the evidence that a score can use."""

import copy
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from doppel.arrays import Flags, Floats, Integers
from doppel.faces.pose import Pose
from doppel.faces.quality import FLAWS
from doppel.fitting.looks import STILL, Looks, Roles
from doppel.fitting.spaces import FOLDS, Group
from doppel.lists import similarities
from doppel.scoring.descriptions import STUDY, Description, join_embeddings
from doppel.scoring.embedding import Space
from doppel.scoring.pooling import pool, pool_photos
from doppel.scoring.scorer import Scorer, list_agreements
from doppel.scoring.signatures import list_vectors

LISTS = ("list similarity", "list ranks")


class _Pooled(NamedTuple):
    rows: list[int]
    description: Description


def _describe(looks: Looks, spaces: Mapping[str, Space], packs: Sequence[str]) -> Iterator[Description]:
    """As ``Recognizer.describe`` does, but in the given spaces."""
    first = spaces[next(iter(packs or spaces))]
    for row, flaws in enumerate(looks.flaws):
        embedding, splits = join_embeddings([spaces[pack].place(looks.embeddings[pack][row], flaws) for pack in packs])
        clarity = first.clarity(flaws)
        yield Description(embedding, looks.likeness[row], Pose(0, 0, 0), 0, STUDY, flaws, clarity, splits=splits)


def _faces(looks: Looks, descriptions: Sequence[Description]) -> list[_Pooled]:
    runs = itertools.groupby(range(len(descriptions)), lambda row: (looks.photo[row], looks.condition[row]))
    return [_Pooled(rows, pool([descriptions[row] for row in rows])) for rows in (list(run) for _, run in runs)]


def _enrolments(looks: Looks, descriptions: Sequence[Description], rng: np.random.Generator) -> list[_Pooled]:
    """Each person is enrolled from one photo, several, a camera and an altered one."""
    portraits, from_camera, altered = looks.portraits, looks.filmed & (looks.flaws[:, 0] <= 1), looks.altered
    choices: list[list[int]] = []
    for person in np.unique(looks.person):
        own = looks.person == person
        stills = rng.permutation(np.flatnonzero(own & portraits)).tolist()
        choices += [stills[:1], stills[: rng.integers(3, 10)] if len(stills) > 2 else []]
        choices += [rng.permutation(np.flatnonzero(own & kind))[:1].tolist() for kind in (from_camera, altered)]
    return [_Pooled(rows, pool_photos([descriptions[row] for row in rows])) for rows in choices if rows]


class Trials:
    """Pairs are drawn within one source, whose faces are more alike than those of two."""

    def __init__(self, groups: Sequence[Group], packs: Sequence[str], roles: Roles) -> None:
        self.packs, self.roles = packs, roles
        self._has_lists = bool(groups[0].looks.likeness.size)
        sides = [f"{trait} {pack}" for pack in packs for trait in ("length", "crowding")]
        between = [*(f"embedding {pack}" for pack in packs), *(LISTS if self._has_lists else ())]
        self.identity = [*between, *sides]
        self.quality = [*(f"flaw {name}" for name in FLAWS), "looks", *(f"shared {name}" for name in FLAWS)]
        blocks = []
        faces: list[tuple[list[float], str, str, float]] = []
        rng = np.random.default_rng(0)
        for number, (group, spaces) in enumerate(groups):
            for source in np.unique(group.source):
                looks = group.only(group.source == source)
                described = list(_describe(looks, spaces, packs))
                seen, enrolled = _faces(looks, described), _enrolments(looks, described, rng)
                if not enrolled:
                    continue
                a, b, same = _pair(looks, seen, enrolled)
                found = [values[a, b] for values in self._compare(seen, enrolled)]
                blocks.append((len(faces) + a, len(faces) + len(seen) + b, same, np.full(len(a), number, "u1"), *found))
                for rows, face in seen + enrolled:
                    traits = Scorer.traits([spaces[pack] for pack in packs], face)
                    faces.append((traits, source, looks.condition[rows[0]], face.clarity))
        self._a, self._b, self.same, self.group, *evidence = map(np.concatenate, zip(*blocks, strict=True))
        self._pairs = dict(zip(between, evidence, strict=True))
        all_traits, sources, condition, clarity = map(np.array, zip(*faces, strict=True))
        names = [*sides, *self.quality[: len(FLAWS) + 1]]
        self._sides = dict(zip(names, all_traits.astype(np.float32).T.copy(), strict=True))
        self.height = 40 / np.sqrt(self._sides["flaw small"][self._a])
        self.yaw = 20 + 60 * self._sides["flaw turned"][self._a]
        self.from_camera = condition[self._b] != STILL
        self.shared_condition = (condition[self._a] == condition[self._b]) & self.from_camera
        self.several_photos = self._sides["looks"][self._b] > 0
        self.source, self.condition, self.clarity = sources[self._a], condition[self._a], clarity[self._a]
        self.varied, self.crowd = self.source == roles.varied, self.source == roles.crowd
        self.in_studio = np.isin(self.source, roles.studios)

    @property
    def repeats(self) -> int:
        """How many times each person is in them."""
        return len(np.unique(self.group // FOLDS))

    def only(self, chosen: Flags) -> "Trials":
        some = copy.copy(self)
        vars(some).update({name: value[chosen] for name, value in vars(self).items() if isinstance(value, np.ndarray)})
        some._pairs = {name: values[chosen] for name, values in self._pairs.items()}
        return some

    def columns(self, names: Iterable[str], chosen: Flags) -> Floats:
        return np.column_stack([self._column(name, chosen) for name in names]).astype(float)

    def resemblances(self, weights: Mapping[str, float]) -> Floats:
        return np.asarray(sum(np.float32(weight) * self._column(name, slice(None)) for name, weight in weights.items()))

    def cosines(self, pack: str) -> Floats:
        squares = self._sides[f"length {pack}"]
        return np.asarray(self._pairs[f"embedding {pack}"] / np.sqrt(squares[self._a] * squares[self._b]))

    def _compare(self, seen: list[_Pooled], enrolled: list[_Pooled]) -> list[Floats]:
        """A matrix for each embedder, and for each of ``LISTS``."""
        ours, theirs = (zip(*(self._vectors(face) for _, face in side), strict=True) for side in (seen, enrolled))
        found: list[Floats] = [np.array(a) @ np.array(b).T for a, b in zip(ours, theirs, strict=True)]
        if self._has_lists:
            found[-2:] = list_agreements(found[-2], found[-1], len(similarities(seen[0].description.likeness)))
        return found

    def _vectors(self, face: Description) -> list[Floats]:
        lists = list_vectors(face.likeness) if self._has_lists else ()
        return [*(face.embedding[place] for place in face.parts), *lists]

    def _column(self, name: str, chosen: Flags | slice) -> Floats:
        if name in self._pairs:
            return np.asarray(self._pairs[name][chosen])
        values = self._sides[name.replace("shared", "flaw")]
        a, b = values[self._a[chosen]], values[self._b[chosen]]
        return np.asarray(a * b if name.startswith("shared") else a + b)


def _pair(looks: Looks, seen: list[_Pooled], enrolled: list[_Pooled]) -> tuple[Integers, Integers, Flags]:
    """Places in the two lists, and whether they hold one person. A photo is never compared with itself."""
    shown = np.array([np.isin(looks.photo, looks.photo[rows]) for rows, _ in enrolled])
    ours, theirs = ([rows[0] for rows, _ in side] for side in (seen, enrolled))
    a, b = np.nonzero(~shown[:, ours].T)
    people = np.unique(looks.person, return_inverse=True)[1]
    return a, b, people[ours][a] == people[theirs][b]
