"""The faces that a calibration is fitted on, and everything measured on them before any fitting."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from doppel.arrays import Flags, Floats, Labels
from doppel.faces.face import Face
from doppel.faces.quality import measure_flaws
from doppel.finder import FaceFinder
from doppel.fitting.footage import altered_face, filmed_faces
from doppel.models.embedder import Embedder
from doppel.scoring.embedding import embed

STILL = "still"


class Looks(NamedTuple):
    """One row for each photo, followed by those of the visit made from it and of its altered copy."""

    photo: Labels
    person: Labels
    source: Labels
    condition: Labels
    yaw: Floats
    flaws: Floats
    likeness: Floats
    """With no columns if the lists are to have no weight."""
    embeddings: dict[str, Floats]

    @classmethod
    def from_columns(cls, columns: Sequence[Any], embedders: Iterable[str]) -> "Looks":
        """In the order of ``Look.row``."""
        arrays, measures = [np.asarray(column) for column in columns], len(cls._fields) - 1
        return cls._make([*arrays[:measures], dict(zip(embedders, arrays[measures:], strict=True))])

    def only(self, chosen: Flags) -> "Looks":
        return Looks.from_columns([each[chosen] for each in (*self[:-1], *self.embeddings.values())], self.embeddings)

    @property
    def altered(self) -> Flags:
        return np.char.startswith(self.condition, f"{STILL} ")

    @property
    def filmed(self) -> Flags:
        return ~np.char.startswith(self.condition, STILL)

    @property
    def portraits(self) -> Flags:
        return np.asarray((self.condition == STILL) & (np.abs(self.yaw) < 45))


class Look(NamedTuple):
    photo: str
    """As SOURCE/PERSON/PHOTO."""
    condition: str
    face: Face
    embeddings: list[Floats]

    def row(self, likeness: Floats) -> tuple[Any, ...]:
        labels = self.photo, self.photo.rsplit("/", 1)[0], self.photo.split("/")[0], self.condition
        return (*labels, self.face.pose.yaw, measure_flaws(self.face), likeness, *self.embeddings)


def study(
    photo: str, still: Face, finder: FaceFinder, embedders: Sequence[Embedder], filmed: float, altered: float
) -> list[Look]:
    """The photo's own face; for those shares of all photos, a visit made from it and a copy with something on."""
    kinds = (STILL, [still]), filmed_faces(finder, still, photo, filmed), altered_face(finder, still, photo, altered)
    return [
        Look(photo, condition, face, [embed(each, face, condition.startswith(STILL)) for each in embedders])
        for condition, faces in kinds
        for face in faces
    ]


class Roles(NamedTuple):
    """What each source of photos is good for."""

    varied: str
    """It shows each person on several days, so it tells what stays the same."""
    crowd: str
    """It has the most people, as a tail needs."""
    studios: tuple[str, ...] = ()
    """Their strangers share a light and a camera, so they are too alike."""
