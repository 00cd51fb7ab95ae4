"""Show a face to an embedder, and bring its answer into the space where faces are compared."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from doppel.arrays import Floats, Image
from doppel.faces.alignment import align
from doppel.faces.face import Face
from doppel.models.embedder import Embedder, Framing

_NEIGHBOURS = 8
_POOR_BLUR, _POOR_LIGHT = 0.02, 0.7
"""As shares of the chip's side and of its brightness: about what is left of a face 35 px high at dusk."""


def embed(embedder: Embedder, face: Face, thorough: bool) -> Floats:
    """Of unit length. A ``thorough`` one adds the mirror image, and the face as a poor camera would show it."""
    frontal, profile, mirrored = embedder.framings
    chips = [_chip(embedder, face, frontal, profile)]
    if thorough:
        chips.append(_chip(embedder, face, frontal, mirrored)[:, ::-1])
        if embedder.gains_from_a_poor_view:
            chips.append(_poor_view(chips[0]))
    embedding: Floats = np.sum([embedder.embed(chip[None])[0] for chip in chips], 0)
    return embedding / float(np.linalg.norm(embedding))


def _poor_view(chip: Image) -> Image:
    """Grey, dim and soft. Beside a good photo, it brings the person nearer to how they look at night."""
    grey = cv2.GaussianBlur(cv2.cvtColor(chip, cv2.COLOR_RGB2GRAY), (0, 0), len(chip) * _POOR_BLUR)
    return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=_POOR_LIGHT), cv2.COLOR_GRAY2RGB)


def _chip(embedder: Embedder, face: Face, frontal: Framing, profile: Framing) -> Image:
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

    @property
    def width(self) -> int:
        return len(self.whitening)

    def place(self, embedding: Floats, flaws: Floats) -> Floats:
        """Poor looks at different people resemble each other, so what their flaws explain is taken out."""
        placed: Floats = (embedding - self.centres[0] - flaws @ self.centres[1:]) @ self.whitening
        return placed

    def clarity(self, flaws: Floats) -> float:
        return math.exp(-flaws @ self.losses)

    def crowding(self, placed: Floats) -> float:
        """How near its nearest strangers are. An embedder packs some kinds of face much closer than others."""
        nearness = self.cohort @ placed
        nearness -= self.cohort_lengths
        nearness.partition(-_NEIGHBOURS)
        return sum(nearness[-_NEIGHBOURS:].tolist()) / _NEIGHBOURS
