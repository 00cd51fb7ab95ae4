"""Show a face to an embedder, and bring its answer into the space where faces are compared."""

from typing import NamedTuple

import cv2
import numpy as np

from doppel.arrays import Floats, Image
from doppel.faces.alignment import align
from doppel.faces.face import Face
from doppel.models.packs import Embedder

WIDTH = 128
"""Of each embedder's answer."""
EMBEDDERS = {"opencv": ("opencv", "builtin"), "builtin": ("builtin",)}
"""The packs whose embedders each pack uses: the first for every face, the rest only under scrutiny."""

_NEIGHBOURS = 8
_GAINS_FROM_A_POOR_VIEW = {"opencv"}
_POOR_BLUR, _POOR_LIGHT = 0.02, 0.7
"""As shares of the chip's side and of its brightness: about what is left of a face 35 px high at dusk."""


class _Framing(NamedTuple):
    zoom: float = 1.0
    tilt: float = 0.0
    """Degrees by which the template leans, for a face that looks to the right."""
    detector: float = 0.0
    """The share of the detector's five points, the rest being the mesh's."""


# How each embedder reads best: a frontal face, a profile, and a profile's mirror image.
_FRAMINGS = {
    "opencv": (_Framing(), _Framing(1.0, 4, 0.3), _Framing(0.92, 8, 0.5)),
    "builtin": (_Framing(1.04), _Framing(1.12), _Framing(1.12)),
}


def embed(pack: str, embedder: Embedder, face: Face, thorough: bool) -> Floats:
    """Of unit length. A ``thorough`` one adds the mirror image, and the face as a poor camera would show it."""
    frontal, profile, mirrored = _FRAMINGS[pack]
    chips = [_chip(embedder, face, frontal, profile)]
    if thorough:
        chips.append(_chip(embedder, face, frontal, mirrored)[:, ::-1])
        if pack in _GAINS_FROM_A_POOR_VIEW:
            chips.append(_poor_view(chips[0]))
    embedding: Floats = np.sum([embedder.embed(chip[None])[0] for chip in chips], 0)
    return embedding / float(np.linalg.norm(embedding))


def _poor_view(chip: Image) -> Image:
    """Grey, dim and soft. Beside a good photo, it brings the person nearer to how they look at night."""
    grey = cv2.GaussianBlur(cv2.cvtColor(chip, cv2.COLOR_RGB2GRAY), (0, 0), len(chip) * _POOR_BLUR)
    return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=_POOR_LIGHT), cv2.COLOR_GRAY2RGB)


def _chip(embedder: Embedder, face: Face, frontal: _Framing, profile: _Framing) -> Image:
    turn = min(max((abs(face.pose.yaw) - 25) / 35, 0), 1)
    zoom, tilt, share = (near + turn * (far - near) for near, far in zip(frontal, profile, strict=True))
    if face.presence < 0:  # the mesh has slipped
        share = 2 * profile.detector
    centre = embedder.template.mean(0).tolist()
    move = cv2.getRotationMatrix2D(centre, tilt if face.pose.yaw > 0 else -tilt, zoom)
    points = face.mesh_points * (1 - share) + face.detection.points * share
    return align(face.crop, points, embedder.template @ move[:, :2].T + move[:, 2], embedder.side)


class Space(NamedTuple):
    """What is fitted to one embedder."""

    losses: Floats
    """What each flaw takes from the logarithm of the clarity."""
    centres: Floats
    """The mean embedding, and then how each flaw moves it."""
    whitening: Floats
    cohort: Floats
    """Made-up faces, each the average of a few similar real ones."""
    cohort_lengths: Floats
    """Half of each one's squared length."""

    def place(self, embedding: Floats, flaws: Floats) -> Floats:
        """Poor looks at different people resemble each other, so what their flaws explain is taken out."""
        placed: Floats = (embedding - self.centres[0] - flaws @ self.centres[1:]) @ self.whitening
        return placed

    def crowding(self, placed: Floats) -> float:
        """How near its nearest strangers are. An embedder packs some kinds of face much closer than others."""
        nearness = self.cohort @ placed
        nearness -= self.cohort_lengths
        nearness.partition(-_NEIGHBOURS)
        return sum(nearness[-_NEIGHBOURS:].tolist()) / _NEIGHBOURS
