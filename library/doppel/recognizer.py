"""Describe faces, and compare two of them."""

import math
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from doppel.arrays import Image
from doppel.errors import DoppelError, PhotoError
from doppel.faces.face import Face
from doppel.faces.quality import measure_flaws
from doppel.finder import FaceFinder
from doppel.lists import doppelganger_list
from doppel.models.packs import PACKS, Embedder
from doppel.photos import Photo
from doppel.scoring.descriptions import METHODS, SCRUTINY, STUDY, Description
from doppel.scoring.embedding import EMBEDDERS, WIDTH, embed
from doppel.scoring.scorer import fit_checksum, scorer, space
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
        for given, known in ((pack, PACKS), (method, METHODS)):
            if given not in known:
                raise DoppelError(f"{given!r} is not one of {', '.join(known)}")
        self.pack, self.library, self.method = pack, library, method
        self._models, self._provider = models, provider
        self._loading = threading.Lock()
        self._finder: FaceFinder | None = None
        self._embedders: dict[str, Embedder] = {}

    @property
    def fingerprint(self) -> str:
        return f"{VERSION}-{fit_checksum()}:{self.pack}:{self.library.fingerprint}"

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
        packs = self._packs_for(effort)
        embeddings = {pack: embed(pack, self._embedder(pack), face, effort >= STUDY) for pack in packs}
        flaws = measure_flaws(face)
        placed = np.array([space(pack).place(embeddings[pack], flaws) for pack in packs], np.float32).ravel()
        clarity = math.exp(-flaws @ space(self.pack).losses) if face.is_plausible else 0.0
        return Description(placed, self.library.lookup(face), face.pose, face.height, effort, flaws, clarity)

    def compare(self, a: Description, b: Description) -> Comparison:
        embedders = min(len(a.embedding), len(b.embedding)) // WIDTH if self.method == "fused" else 0
        scale = scorer(self.pack, embedders)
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
        return EMBEDDERS[self.pack] if effort == SCRUTINY else EMBEDDERS[self.pack][:1]

    def _embedder(self, pack: str) -> Embedder:
        with self._loading:
            if pack not in self._embedders:
                self._embedders[pack] = PACKS[pack].load_embedder(self._models, self._provider)
            return self._embedders[pack]
