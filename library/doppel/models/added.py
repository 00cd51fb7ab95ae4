"""A user's model as it lies in the models folder: NAME.json, which pins NAME.onnx and its calibration, NAME.npz."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from doppel.errors import DoppelError
from doppel.models.embedder import Embedder
from doppel.models.foreign import ALIGNMENTS, SCALINGS, Convention, ForeignEmbedder
from doppel.models.zoo import ModelFile

VERSION = 1
NAME = re.compile(r"[a-z][a-z0-9-]{0,31}")


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class ModelSpec(_Versioned, frozen=True):
    detector: Literal["opencv", "builtin"]
    """The shipped pack that finds its faces."""
    convention: Convention
    width: int
    people: int
    """How many it was calibrated on."""
    network_sha256: str
    calibration_sha256: str

    @classmethod
    def read(cls, path: Path) -> "ModelSpec":
        try:
            content = path.read_bytes()
            if msgspec.json.decode(content, type=_Versioned).version != VERSION:
                raise DoppelError(f"{path} was written by a newer doppeld: upgrade to use it")
            spec = msgspec.json.decode(content, type=cls)
        except OSError as error:
            raise DoppelError(f"cannot read {path}: {error.strerror}") from None
        except ValueError as error:
            raise DoppelError(f"{path} is damaged: {error}") from None
        if spec.convention.scaling not in SCALINGS or spec.convention.alignment not in ALIGNMENTS:
            raise DoppelError(f"{path} is damaged: it names an unknown scaling or alignment")
        return spec

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self))

    def network(self, name: str) -> ModelFile:
        return ModelFile(f"{name}.onnx", self.network_sha256)

    def calibration(self, name: str) -> ModelFile:
        return ModelFile(f"{name}.npz", self.calibration_sha256)

    def load_embedder(self, name: str, models: Path, provider: str) -> Embedder:
        file = self.network(name)
        return ForeignEmbedder(file.read(models), models / file.name, provider).following(self.convention)


def spec_path(name: str, models: Path) -> Path:
    if not NAME.fullmatch(name):
        raise DoppelError(f"{name!r} cannot name a model: use up to 32 of a-z, 0-9 and '-', starting with a letter")
    return models / f"{name}.json"


def added_names(models: Path) -> list[str]:
    return sorted(path.stem for path in models.glob("*.json") if NAME.fullmatch(path.stem))
