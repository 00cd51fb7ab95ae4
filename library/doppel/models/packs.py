"""The model packs: which networks each one uses, and which files it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from doppel.arrays import Floats, Image
from doppel.errors import DoppelError
from doppel.faces.detections import Detector
from doppel.models.blazeface import BlazeFace
from doppel.models.dlib_resnet import DlibResNet
from doppel.models.sface import SFace
from doppel.models.yunet import YuNet
from doppel.models.zoo import SFACE, YUNET, ZooFile


class Embedder(Protocol):
    side: int
    template: Floats

    def embed(self, chips: Image) -> Floats: ...


@dataclass(frozen=True)
class Pack:
    """Each loader takes the folder that holds ``files``, and the name of an onnxruntime provider."""

    summary: str
    files: tuple[ZooFile, ...]
    load_detector: Callable[[Path | None, str], Detector]
    load_embedder: Callable[[Path | None, str], Embedder]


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
    ),
    "builtin": Pack(
        "MediaPipe BlazeFace and Face Mesh (Apache-2.0), dlib ResNet (CC0)",
        (),
        lambda models, provider: BlazeFace(),
        lambda models, provider: DlibResNet(provider),
    ),
}
