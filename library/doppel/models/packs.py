"""The model packs: which networks each one uses, and which files it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from doppel.errors import DoppelError
from doppel.faces.detections import Detector
from doppel.models.added import ModelSpec, added_names, spec_path
from doppel.models.blazeface import BlazeFace
from doppel.models.dlib_resnet import DlibResNet
from doppel.models.embedder import Embedder
from doppel.models.sface import SFace
from doppel.models.yunet import YuNet
from doppel.models.zoo import SFACE, YUNET, ModelFile


@dataclass(frozen=True)
class Pack:
    """Each loader takes the folder that holds ``files``, and the name of an onnxruntime provider."""

    summary: str
    files: tuple[ModelFile, ...]
    load_detector: Callable[[Path | None, str], Detector]
    load_embedder: Callable[[Path | None, str], Embedder]
    embedder_title: str
    detector: Literal["opencv", "builtin"]
    """The shipped pack whose detector it has."""
    scrutiny: tuple[str, ...] = ()
    """The packs whose embedders join its own for a face under scrutiny."""
    calibration: ModelFile | None = None
    """Of a model that was added. The others' are inside the package."""


def _given(models: Path | None) -> Path:
    if models is None:
        raise DoppelError(f"the opencv pack needs the folder that holds {YUNET.name} and {SFACE.name}")
    return models


PACKS = {
    "opencv": Pack(
        "YuNet (MIT), MediaPipe Face Mesh (Apache-2.0), SFace (Apache-2.0)",
        (YUNET, SFACE),
        lambda models, provider: YuNet(_given(models), provider),
        lambda models, provider: SFace(_given(models), provider),
        "SFace",
        "opencv",
        scrutiny=("builtin",),
    ),
    "builtin": Pack(
        "MediaPipe BlazeFace and Face Mesh (Apache-2.0), dlib ResNet (CC0)",
        (),
        lambda models, provider: BlazeFace(),
        lambda models, provider: DlibResNet(provider),
        "dlib ResNet",
        "builtin",
    ),
}
"""Those that are shipped."""


def pack_names(models: Path | None) -> list[str]:
    return list(dict.fromkeys([*PACKS, *(added_names(models) if models else ())]))


def find_pack(name: str, models: Path | None) -> Pack:
    """A shipped pack, or one that was added to the ``models`` folder."""
    if name in PACKS:
        return PACKS[name]
    if models is None or name not in added_names(models):
        raise DoppelError(f"{name!r} is not one of {', '.join(pack_names(models))}")
    spec = ModelSpec.read(spec_path(name, models))
    base = PACKS[spec.detector]
    return Pack(
        f"added: {spec.width} wide, calibrated on {spec.people} people, with the {spec.detector} pack's detector",
        (*base.files, spec.network(name), spec.calibration(name)),
        base.load_detector,
        lambda _, provider: spec.load_embedder(name, models, provider),
        f"{name} ({spec.network_sha256[:8]})",
        spec.detector,
        calibration=spec.calibration(name),
    )
