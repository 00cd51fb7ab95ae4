"""Describe faces, and compare two of them."""

import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from doppel.arrays import Image
from doppel.errors import DoppelError, PhotoError
from doppel.faces.face import Face
from doppel.faces.quality import measure_flaws
from doppel.finder import FaceFinder
from doppel.lists import doppelganger_list
from doppel.models.embedder import Embedder
from doppel.models.packs import PACKS, find_pack
from doppel.photos import Photo
from doppel.scoring.calibration import Calibration
from doppel.scoring.descriptions import METHODS, SCRUTINY, STUDY, Description, join_embeddings
from doppel.scoring.embedding import embed
from doppel.watchlist import compare_evidence

if TYPE_CHECKING:
    from doppel.library import Library

VERSION = 2
SAME = 3.0
"""The score above which two photos are called the same person: one pair of strangers in 1,000 passes it."""
SMALLEST_ENROLLED = 40

PhotoInput: TypeAlias = str | Path | bytes | Image
"""A file, its content, or its RGB pixels."""


@dataclass(frozen=True, slots=True)
class Comparison:
    score: float
    """Minus the decimal logarithm of the chance that two strangers are as alike."""
    same: bool
    embedding_similarity: float | None
    list_similarity: float
    shared_doppelgangers: tuple[int, ...]


class Recognizer:
    """Loads its networks on first use. Safe to call from several threads."""

    def __init__(
        self, pack: str, library: "Library", models: Path | None = None, method: str = "fused", provider: str = "cpu"
    ) -> None:
        if method not in METHODS:
            raise DoppelError(f"{method!r} is not one of {', '.join(METHODS)}")
        self.calibration = Calibration(pack, models)
        own = find_pack(pack, models)
        self.files, self._packs = own.files, {pack: own} | {name: PACKS[name] for name in own.scrutiny}
        self.pack, self.library, self.method = pack, library, method
        self._models, self._provider = models, provider
        self._loading = threading.Lock()
        self._finder: FaceFinder | None = None
        self._embedders: dict[str, Embedder] = {}

    @cached_property
    def fingerprint(self) -> str:
        return f"{VERSION}-{self.calibration.checksum}:{self.pack}:{self.library.fingerprint}"

    @property
    def finder(self) -> FaceFinder:
        with self._loading:
            self._finder = self._finder or FaceFinder(self.pack, self._models, self._provider)
            return self._finder

    def verify(self, a: PhotoInput, b: PhotoInput) -> Comparison:
        """Raises ``PhotoError`` unless each photo is of one face."""
        return self.compare(self.describe(self.subject(a)), self.describe(self.subject(b)))

    def doppelgangers(self, photo: PhotoInput) -> list[int]:
        """The Library's people, those most like the photo's face first."""
        return [int(person) for person in doppelganger_list(self.library.lookup(self.subject(photo)))]

    def subject(self, photo: PhotoInput) -> Face:
        if not isinstance(photo, np.ndarray):
            return self.finder.subject(Photo(photo))
        if photo.dtype != np.uint8 or photo.shape[2:] != (3,) or not photo.size:
            raise PhotoError(f"expected RGB pixels as (height, width, 3) of uint8, not {photo.shape} of {photo.dtype}")
        return self.finder.subject(photo)

    def describe(self, face: Face, effort: int = SCRUTINY) -> Description:
        """A watchlist uses no more than ``STUDY`` gives."""
        flaws, spaces = measure_flaws(face), self.calibration.spaces
        placed = [
            space.place(embed(self._embedder(pack), face, effort >= STUDY), flaws)
            for pack, space in zip(self._packs_for(effort), spaces, strict=False)
        ]
        embedding, splits = join_embeddings(placed)
        clarity = spaces[0].clarity(flaws) if face.is_plausible else 0.0
        likeness = self.library.lookup(face)
        return Description(embedding, likeness, face.pose, face.height, effort, flaws, clarity, splits=splits)

    def compare(self, a: Description, b: Description) -> Comparison:
        embedders = min(len(a.parts), len(b.parts)) if self.method == "fused" else 0
        scale = self.calibration.scorers[embedders]
        score = scale.score(scale.sign(a), scale.sign(b))
        return Comparison(score, score > SAME, *compare_evidence(a, b, scale.width))

    def unfit_for_enrolment(self, face: Face) -> str | None:
        """Why this face would make a poor reference, in words for the user."""
        if face.height < SMALLEST_ENROLLED:
            return f"the face is only {face.height:.0f} px high; {SMALLEST_ENROLLED} are needed"
        return None if face.is_plausible else "the face's features cannot be made out"

    def _packs_for(self, effort: int) -> tuple[str, ...]:
        """The packs whose embedders a face is shown to."""
        if self.method != "fused":
            return ()
        return tuple(self._packs) if effort == SCRUTINY else (self.pack,)

    def _embedder(self, pack: str) -> Embedder:
        with self._loading:
            if pack not in self._embedders:
                self._embedders[pack] = self._packs[pack].load_embedder(self._models, self._provider)
            return self._embedders[pack]
