"""The SFace embedder (Zhong et al. 2021)."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from doppel.arrays import Floats, Image
from doppel.models.cache import built_once
from doppel.models.embedder import Framing
from doppel.models.runtime import CPU, OnnxNetwork
from doppel.models.zoo import SFACE

if TYPE_CHECKING:
    import onnx


class SFace:
    side = 112
    template = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]], np.float32)
    framings = Framing(), Framing(1.0, 4, 0.3), Framing(0.92, 8, 0.5)
    gains_from_a_poor_view = True

    def __init__(self, models: Path, provider: str) -> None:
        def build() -> "onnx.ModelProto":
            from doppel.models.sface_graph import rewrite

            return rewrite(SFACE.load(models)) if provider == CPU else SFACE.load(models)

        self._network = OnnxNetwork(built_once(f"sface-{provider}", SFACE.read(models), build), provider)

    def embed(self, chips: Image) -> Floats:
        """``(n, 112, 112, 3)`` aligned faces to ``(n, 128)``, not normalised."""
        return self._network(np.ascontiguousarray(chips.transpose(0, 3, 1, 2), np.float32))[0]
