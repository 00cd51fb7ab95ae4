"""Labelled photos: a folder per person, a pairs CSV, or the protocol files of LFW or CFP."""

import hashlib
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from doppel.arrays import Integers
from doppel.errors import DoppelError
from doppel.evaluation.data.conditions import Conditions, read_conditions
from doppel.evaluation.data.protocol_files import ListedPair, cfp_protocols, is_lfw_list, lfw_pairs
from doppel.faces.pairs import read_pairs
from doppel.photos import FORMATS, list_people

MAX_PHOTOS = 100_000
FOLDS = 10
_FEWEST_IN_A_FOLD = 20
_UNNAMED = "/"
"""Starts no folder's name."""


class LabelledPhoto(NamedTuple):
    path: Path
    digest: str
    """Of the file's bytes."""
    conditions: Conditions


@dataclass(frozen=True, eq=False)
class Protocol:
    """Pairs to be told apart, as indices of a dataset's photos."""

    title: str
    a: Integers
    b: Integers
    same: Integers
    folds: Integers


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    photos: list[LabelledPhoto]
    owners: Integers
    """Whom each photo shows, as an index of ``people``."""
    people: list[str]
    collection: str | None
    """The public set whose file names these are."""
    listed: list[Protocol]
    """Those that came with the photos."""

    @property
    def is_named(self) -> bool:
        """If not, only the listed pairs tell who is who, and two of its "people" may be one."""
        return not all(name.startswith(_UNNAMED) for name in self.people)


def read_dataset(path: Path, photos: Path | None = None) -> Dataset:
    """``photos`` is the folder of people that LFW's list refers to, if that is not beside the list."""
    if not path.exists():
        raise DoppelError(f"{path} does not exist")
    name = path.resolve().name
    if path.is_dir():
        protocols = cfp_protocols(path)
        return _from_pairs(name, protocols) if protocols else read_folder(path)
    pairs = lfw_pairs(path, photos) if is_lfw_list(path) else _csv_pairs(path)
    return _from_pairs(name, {"Listed pairs": pairs})


def read_folder(folder: Path) -> Dataset:
    return from_people(folder.resolve(), list_people(folder))


def from_people(folder: Path, people: dict[str, list[Path]]) -> Dataset:
    """Label files beside the photos are left out, and so is a second copy of a photo."""
    suffixes = {suffix for suffix, kind in PIL.Image.registered_extensions().items() if kind in FORMATS}
    owner = {path: name for name, paths in people.items() for path in paths}
    first: dict[str, Path] = {}
    for path, digest in _digests([path for path in owner if path.suffix.lower() in suffixes], folder.name).items():
        if owner[first.setdefault(digest, path)] != owner[path]:
            raise DoppelError(f"{first[digest]} and {path} are the same photo, filed under two people")
    digests = {path: digest for digest, path in first.items()}
    dataset = _assemble(folder.name, digests, [owner[path] for path in digests], [])
    if len(dataset.people) < 2:
        raise DoppelError(f"{folder} needs photos of at least two people, in a folder each")
    return dataset


def even_folds(same: Integers) -> Integers:
    """Deal each kind of pair out in turn, over as many folds as there are pairs for."""
    count = int(np.clip(min(same.sum(), (~same).sum()) // _FEWEST_IN_A_FOLD, 1, FOLDS))
    return np.where(same, same.cumsum(), (~same).cumsum()) % count


def _csv_pairs(path: Path) -> list[ListedPair]:
    return [ListedPair(row.a, row.b, row.same, row.cells.get("fold", ""), row.origin) for row in read_pairs(path)]


def _from_pairs(name: str, protocols: dict[str, list[ListedPair]]) -> Dataset:
    index: dict[Path, int] = {}
    listed = []
    for title, pairs in protocols.items():
        for pair in pairs:
            for path in (pair.a, pair.b):
                if path not in index and not path.is_file():
                    raise DoppelError(f"{pair.origin}: there is no photo {path}")
                index.setdefault(path, len(index))
        same = np.array([pair.same for pair in pairs], bool)
        if same.all() or not same.any():
            raise DoppelError(f"{name} needs both pairs of the same person and pairs of different people")
        a, b = np.array([(index[pair.a], index[pair.b]) for pair in pairs]).T
        labels, folds = np.unique([pair.fold for pair in pairs], return_inverse=True)
        listed.append(Protocol(title, a, b, same, folds if len(labels) > 1 else even_folds(same)))
    return _assemble(name, _digests(list(index), name), _people_of(list(index), listed), listed)


def _people_of(paths: list[Path], listed: list[Protocol]) -> list[str]:
    """The folder that each photo is filed under, if that agrees with every pair; else what the pairs join up."""
    a, b, same = (np.concatenate([getattr(protocol, part) for protocol in listed]) for part in ("a", "b", "same"))
    for depth in (2, 3):
        names = np.array([unicodedata.normalize("NFC", ("", "", *path.absolute().parts)[-depth]) for path in paths])
        if np.array_equal(names[a] == names[b], same):
            return list(names.tolist())
    links = coo_array((np.ones(same.sum()), (a[same], b[same])), (len(paths), len(paths)))
    return [f"{_UNNAMED}{group}" for group in connected_components(links, directed=False)[1]]


def _digests(paths: list[Path], name: str) -> dict[Path, str]:
    if len(paths) > MAX_PHOTOS:
        raise DoppelError(f"{name} has {len(paths):,} photos; the limit is {MAX_PHOTOS:,}")
    digests = {}
    for path in paths:
        with path.open("rb") as file:
            digests[path] = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return digests


def _assemble(name: str, digests: dict[Path, str], names: list[str], listed: list[Protocol]) -> Dataset:
    collection, conditions = read_conditions(list(digests))
    people, owners = np.unique(np.array(names, str), return_inverse=True)
    photos = [
        LabelledPhoto(path, digest, each) for (path, digest), each in zip(digests.items(), conditions, strict=True)
    ]
    return Dataset(name, photos, owners, people.tolist(), collection, listed)
