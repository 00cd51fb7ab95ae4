"""Keep the people tested out of the Library: a list headed by oneself proves nothing."""

import numpy as np
from sklearn.preprocessing import normalize

from doppel.arrays import Floats
from doppel.errors import DoppelError
from doppel.evaluation.data.conditions import LONDON
from doppel.evaluation.data.datasets import Dataset
from doppel.evaluation.data.protocols import at_most_each
from doppel.evaluation.methods import Feature
from doppel.evaluation.trial import FeatureSource
from doppel.library import Library

_PHOTOS_EACH = 5
_PROBABLY_THE_SAME = {"opencv": 0.6, "builtin": 0.97}
"""Cosines of two people's mean embeddings, which about one pair of strangers in 20,000 reaches, or fewer."""


def in_library(library: Library, dataset: Dataset) -> list[str]:
    """The people whom the Library knows by name or by one of their photos.

    Folders named by number are not compared by name, since every set numbers its people from 1.
    """
    names = {name: name for name in dataset.people if any(letter.isalpha() for letter in name)}
    if dataset.collection == LONDON:
        names |= {f"london/{name}": name for name in dataset.people}
    owners = {photo.path: dataset.people[owner] for photo, owner in zip(dataset.photos, dataset.owners, strict=True)}
    by_name = {names[name] for name in library.overlap(list(names))}
    return sorted(by_name | {owners[path] for path in library.overlap_photos(list(owners))})


def refuse_known_people(library: Library, dataset: Dataset) -> None:
    if people := in_library(library, dataset):
        raise DoppelError(
            f"the Library was made from {len(people)} of the people in {dataset.name} "
            f"({', '.join(people[:3])}{', …' if people[3:] else ''}): "
            "leave them out, or name a folder of other people with --library"
        )


def suspected_doubles(source: FeatureSource, network: Feature, sources: Dataset, tested: Dataset) -> dict[str, str]:
    """Those of a Library's ``sources`` whose face seems to be a tested person's, with that person's name."""
    cosines = _mean_faces(source, network, sources) @ _mean_faces(source, network, tested).T
    suspects = np.flatnonzero(cosines.max(1) > _PROBABLY_THE_SAME[network.depends_on])
    return {sources.people[one]: tested.people[cosines[one].argmax()] for one in suspects}


def _mean_faces(source: FeatureSource, network: Feature, dataset: Dataset) -> Floats:
    """Zero for a person with no face."""
    photos = at_most_each(dataset.owners, np.ones(len(dataset.photos), bool), _PHOTOS_EACH)
    embeddings = source.values(network, [dataset.photos[photo] for photo in photos])
    found = {photo: embedding for photo, embedding in zip(photos, embeddings, strict=True) if embedding is not None}
    if not found:
        raise DoppelError(f"no face was found in {dataset.name}")
    rows = normalize(np.array(list(found.values())))
    sums = np.zeros((len(dataset.people), rows.shape[1]), np.float32)
    np.add.at(sums, dataset.owners[list(found)], rows)
    return np.asarray(normalize(sums))
