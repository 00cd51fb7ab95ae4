"""Make a Library from photos of real people."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from doppel.arrays import Floats, Image
from doppel.errors import DoppelError, PhotoError
from doppel.faces.face import Face
from doppel.finder import FaceFinder
from doppel.library.slices import Slice, assemble
from doppel.library.sources import Sources, photo_digest
from doppel.library.storage import write_arrays
from doppel.library.views import YAWS, aligned, facing_right
from doppel.photos import Photo

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like ``map``, with results in order. One that uses threads keeps every core busy."""

_NEIGHBOURHOOD = 30
"""A slice takes a person's photos that are within this many degrees of their nearest one to its yaw."""


@dataclass(frozen=True)
class BuildReport:
    people: int
    photos: int
    skipped: dict[Path, str]
    """Why each photo was left out."""


class Sample(NamedTuple):
    """A face, aligned to every view."""

    chips: list[Image]
    pose: tuple[float, float]

    @classmethod
    def of(cls, face: Face) -> "Sample":
        face = facing_right(face)
        return cls([aligned(face, view) for view in range(len(YAWS))], (face.pose.yaw, face.pose.pitch))


def build_library(
    people: dict[str, list[Path]],
    finder: FaceFinder,
    destination: Path,
    progress: Callable[[], object] = lambda: None,
    mapper: Mapper = map,
) -> BuildReport:
    def study(path: Path) -> tuple[Sample, int] | str:
        try:
            face = finder.subject(Photo(path))
            return (Sample.of(face), photo_digest(path)) if face.presence > 0 else "the face's features are unclear"
        except PhotoError as error:
            return str(error)

    results = iter(mapper(study, itertools.chain.from_iterable(people.values())))
    skipped, digests, found = {}, [], {}
    for name, paths in people.items():
        samples = []
        for path, result in zip(paths, results, strict=False):
            if isinstance(result, str):
                skipped[path] = result
            else:
                samples.append(result[0])
                digests.append(result[1])
            progress()
        if samples:
            found[name] = sort_into_views(samples)
    if len(found) < 2:
        example = "".join(f" ({path}: {reason})" for path, reason in itertools.islice(skipped.items(), 1))
        raise DoppelError(f"a Library needs usable photos of at least 2 people, and these show {len(found)}{example}")
    write_arrays(destination, assemble(join_people(list(found.values())), Sources.of(found, digests)))
    return BuildReport(len(found), len(digests), skipped)


def sort_into_views(samples: list[Sample]) -> list[tuple[Image, Floats]]:
    """One person's images and their poses for each view. Where they have no photo, their nearest stand in."""
    poses, views = np.array([sample.pose for sample in samples], np.float32), []
    for view, yaw in enumerate(YAWS):
        distances = np.abs(poses[:, 0] - yaw)
        near = np.flatnonzero(distances <= distances.min() + _NEIGHBOURHOOD)
        views.append((np.array([samples[index].chips[view] for index in near]), poses[near]))
    return views


def join_people(people: list[list[tuple[Image, Floats]]]) -> Iterable[Slice]:
    for view in zip(*people, strict=True):
        images, poses = zip(*view, strict=True)
        yield Slice(np.concatenate(images), np.cumsum([0, *map(len, images)]), np.concatenate(poses))
