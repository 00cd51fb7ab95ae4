"""The numbers fitted to each embedder, and the file that holds them. ``doppel.fitting`` makes them."""

import zipfile
import zlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np

from doppel.arrays import Floats
from doppel.errors import DoppelError
from doppel.models.packs import find_pack
from doppel.scoring.embedding import Space
from doppel.scoring.scorer import Scorer, Weights

VERSION = 1
LISTS_ALONE = "lists"
"""The name of the shipped file for scores that use no embedder."""


class Fit(NamedTuple):
    """One file."""

    spaces: Sequence[Space]
    """The embedder's own, or none for the lists alone."""
    weights: Sequence[Weights]
    """For the embedder alone, and then with each that joins it under scrutiny."""

    def encode(self) -> bytes:
        arrays = {
            f"{kind}/{number}/{field}": np.asarray(array, "f2" if field == "cohort" else "f4")
            for kind, parts in self._asdict().items()
            for number, part in enumerate(parts)
            for field, array in part._asdict().items()
        }
        np.savez_compressed(file := BytesIO(), allow_pickle=False, version=VERSION, **arrays)
        return file.getvalue()

    @classmethod
    def decode(cls, content: bytes, label: object) -> "Fit":
        def parts(kind: str, fields: Sequence[str]) -> list[list[Floats]]:
            count = sum(name.startswith(kind) for name in arrays) // len(fields)
            return [[arrays[f"{kind}/{n}/{field}"].astype(np.float32) for field in fields] for n in range(count)]

        try:
            arrays = np.load(BytesIO(content))
            if arrays["version"] != VERSION:
                raise DoppelError(f"{label} was written by a newer doppeld: upgrade to use it")
            spaces, weights = parts("spaces", Space._fields), parts("weights", Weights._fields)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise DoppelError(f"{label} is damaged: {error}") from None
        return cls([Space(*each) for each in spaces], [Weights(*each) for each in weights])


class Calibration:
    """Of a pack. ``models`` is the folder that holds the files of a model that was added."""

    def __init__(self, pack: str, models: Path | None = None) -> None:
        found = find_pack(pack, models)
        if found.calibration and models:
            own = Fit.decode(found.calibration.read(models), models / found.calibration.name)
        else:
            own = _shipped(pack)
        self.spaces = [*own.spaces, *(_shipped(name).spaces[0] for name in found.scrutiny)]
        weights = [*_shipped(LISTS_ALONE).weights, *own.weights]
        self.scorers = [Scorer(self.spaces[:count], each) for count, each in enumerate(weights)]
        """By how many of the pack's embedders they use."""

    @property
    def checksum(self) -> str:
        """Of the fitted numbers that go into a description: one for each embedder."""
        return "+".join(f"{zlib.crc32(b''.join(array.tobytes() for array in space)):08x}" for space in self.spaces)


@cache
def _shipped(name: str) -> Fit:
    file = files("doppel").joinpath(f"data/calibrations/{name}.npz")
    return Fit.decode(file.read_bytes(), file)
