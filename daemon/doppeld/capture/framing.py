"""Tell from the faces in it whether a camera's picture is turned or squeezed."""

import math
from collections import defaultdict
from typing import NamedTuple

import av
import cv2
import numpy as np

from doppel.faces.face import Face
from doppel.faces.pose import mesh_model
from doppel.finder import LIKELY_SCORE, FaceFinder
from doppeld.capture.picture import Geometry, Picture

ROTATIONS = (0, 90, 180, 270)
INTERVAL = 0.55
SEARCH_SIDE = 640
MIN_CHANGE = 12
"""Grey levels. A picture that differs less from the last one examined has nothing to add."""
MIN_PRESENCE = 10
"""The mesh gives an upright face about 25, and one that is upside down about 4."""
MAX_ROLL, MAX_YAW = 30, 40
USUAL_PROPORTION, PROPORTION_SPREAD = 1.03, 0.1
"""Of true faces. The spread is that of the logarithm."""
MIN_STRETCH = 1.2
"""A squeeze less than this cannot be told from a narrow face."""
MIN_EVIDENCE, MIN_LEAD = 1.1, 2.0
"""Other settings are proposed once they have shown this many natural faces, and this many times more."""


class Proposal(NamedTuple):
    problem: str
    settings: dict[str, int | str]
    """Camera settings that mend it."""

    @property
    def advice(self) -> str:
        lines = (f'{key} = "{v}"' if isinstance(v, str) else f"{key} = {v}" for key, v in self.settings.items())
        return f"set {' and '.join(lines)}"


class Framing:
    """Tries each way to turn and stretch a picture, and counts the upright faces of natural shape in each."""

    def __init__(self, finder: FaceFinder, geometry: Geometry) -> None:
        self._finder, self._in_use = finder, geometry
        self._evidence: dict[Geometry, float] = defaultdict(float)
        self._due = -math.inf
        self._changed: Picture | None = None
        self._latest: dict[Geometry, float] = {}
        """What was found in that picture. It counts again while nothing changes."""

    def examine(self, picture: Picture, seconds: float) -> None:
        if seconds < self._due:
            return
        self._due = seconds + INTERVAL
        last = self._changed
        if not last or last.size != picture.size or cv2.absdiff(last.thumbnail, picture.thumbnail).max() > MIN_CHANGE:
            shapes = [self._in_use, *_other_shapes(self._in_use, picture.frame)]
            ways = (shape._replace(rotate=degrees) for shape in shapes for degrees in ROTATIONS)
            self._latest = {way: self._natural_faces(Picture(picture.frame, way)) for way in ways}
            self._changed = picture
        for geometry, faces in self._latest.items():
            self._evidence[geometry] += faces

    def proposal(self) -> Proposal | None:
        def best(geometries: list[Geometry]) -> Geometry:
            return max(geometries, key=lambda geometry: self._evidence[geometry])

        def beats(one: Geometry, other: Geometry) -> bool:
            return self._evidence[one] >= max(MIN_EVIDENCE, MIN_LEAD * self._evidence[other])

        found = best([self._in_use, *self._evidence])
        if not beats(found, only_turned := self._in_use._replace(rotate=found.rotate)):
            found = only_turned
        if not beats(found, self._in_use):
            return None
        problems, settings = [], dict[str, int | str]()
        if turn := (found.rotate - self._in_use.rotate) % 360:
            problems.append("upside down" if turn == 180 else "on its side")
            settings["rotate"] = found.rotate
        if found.aspect_ratio and found.aspect_ratio != self._in_use.aspect_ratio:
            problems.append("squeezed")
            settings["aspect_ratio"] = found.aspect_ratio
        return Proposal(f"its picture is {' and '.join(problems)}", settings)

    def _natural_faces(self, picture: Picture) -> float:
        """Each counts for up to 1."""
        pixels, _ = picture.region(0, 0, *picture.size, min(1.0, SEARCH_SIDE / max(picture.size)))
        sure = [found for found in self._finder.detector.detect(pixels) if found.score > LIKELY_SCORE]
        return sum(
            math.exp(-((math.log(_proportion(face) / USUAL_PROPORTION) / PROPORTION_SPREAD) ** 2) / 2)
            for face in (self._finder.measure(pixels, found) for found in sure[:5])
            if face.presence > MIN_PRESENCE and abs(face.pose.roll) < MAX_ROLL and abs(face.pose.yaw) < MAX_YAW
        )


def _other_shapes(in_use: Geometry, frame: av.VideoFrame) -> list[Geometry]:
    """Those that a picture of this size may truly have."""
    wide, narrow, tall = (in_use._replace(aspect_ratio=shape) for shape in ("16:9", "4:3", "9:16"))

    def stretch(shape: Geometry) -> float:
        return math.exp(abs(math.log(shape.true_width(frame) / in_use.true_width(frame))))

    if not in_use.aspect_ratio and min(stretch(wide), stretch(tall)) < 1.05:
        return []
    # A recorder halves one side exactly, which says more than one face can.
    halved = [shape for shape in (wide, narrow, tall) if abs(stretch(shape) - 2) < 0.06]
    return halved or [shape for shape in (wide, narrow) if stretch(shape) > MIN_STRETCH]


def _proportion(face: Face) -> float:
    """Its width to its height, where the mean face's is 1. The fit is in three dimensions, so a turn does not count."""
    points = face.mesh[:, :2] - face.mesh[:, :2].mean(0)
    across, down = np.linalg.norm(np.linalg.lstsq(mesh_model().mean, points)[0], axis=0)
    return float(across / down)
