"""Work out the evaluation's features on every core, and keep them by each photo's content."""

import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from doppel.errors import PhotoError
from doppel.evaluation.data.datasets import LabelledPhoto
from doppel.evaluation.methods import Feature
from doppel.faces.face import Face
from doppel.finder import FaceFinder
from doppel.photos import read_photo
from doppeld import codec
from doppeld.processes.parallel import parallel_map
from doppeld.store.faces import StoredFace, pack_face, unpack_face
from doppeld.store.features import FeatureFile
from doppeld.terminal import progress_bar, remark

T = TypeVar("T")
VERSION = f"1-{version('doppeld')}"
"""Another release may find faces or compute features differently, so it starts afresh."""
_BATCH = 50
_NO_FACE = b""


class FeatureCache:
    """A ``doppel.evaluation.trial.FeatureSource``. An interrupted run loses only its last few photos."""

    def __init__(self, folder: Path, finder: Callable[[str], FaceFinder]) -> None:
        self._finder = cache(finder)
        self.path = folder / f"features-{VERSION}.db"
        self._file = FeatureFile(self.path)

    def close(self) -> None:
        self._file.close()

    def progress(self, items: Sequence[T], title: str) -> Iterator[T]:
        with progress_bar(title, len(items), "step") as bar:
            for item in items:
                yield item
                bar.update()

    def face(self, pack: str, photo: LabelledPhoto) -> Face | None:
        self._find_faces(pack, [photo])
        return _unpack(self._file.read(pack, photo.digest))

    def values(self, feature: Feature, photos: Sequence[LabelledPhoto]) -> list[Any]:
        def compute(stored: bytes) -> bytes:
            face = _unpack(stored)
            return zlib.compress(codec.encode(feature.compute(face)), 1) if face else _NO_FACE

        key = f"{feature.pack}: {feature.title}: {feature.depends_on}"
        missing = self._missing(key, photos)
        self._find_faces(feature.pack, missing)
        faces = (self._file.read(feature.pack, photo.digest) for photo in missing)
        self._keep(key, missing, parallel_map(compute, faces), feature.title)
        kept = (self._file.read(key, photo.digest) for photo in photos)
        return [codec.decode(zlib.decompress(value), feature.kind) if value else None for value in kept]

    def _find_faces(self, pack: str, photos: Sequence[LabelledPhoto]) -> None:
        def find(photo: LabelledPhoto) -> bytes:
            try:
                face = finder.central_face(read_photo(photo.path))
            except PhotoError as error:
                remark(f"doppeld: {error}; it counts as a photo with no face")
                return _NO_FACE
            return codec.encode(pack_face(face)) if face else _NO_FACE

        if missing := self._missing(pack, photos):
            finder = self._finder(pack)
            self._keep(pack, missing, parallel_map(find, missing), f"Finding faces, {pack} pack")

    def _missing(self, key: str, photos: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
        return [photo for photo in photos if not self._file.has(key, photo.digest)]

    def _keep(self, key: str, photos: Sequence[LabelledPhoto], values: Iterable[bytes], title: str) -> None:
        if not photos:
            return
        rows = zip(photos, values, strict=True)
        with progress_bar(title, len(photos), "photo") as bar:
            # A batch is finished before it is written, so that runs which share the cache hardly wait.
            while batch := list(itertools.islice(rows, _BATCH)):
                self._file.write(key, [(photo.digest, value) for photo, value in batch])
                bar.update(len(batch))


def _unpack(stored: bytes) -> Face | None:
    return unpack_face(*codec.decode(stored, StoredFace)) if stored else None
