"""One look at one face: its pixels and its geometry."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from doppel.arrays import Floats, Image
from doppel.faces.detections import Detection
from doppel.faces.pose import Pose, mesh_model

CROP_MARGIN = 1.7
"""A crop's side, in face heights."""
CROP_FACE_HEIGHT = 128
"""Taller faces are reduced to this: no network here sees more detail."""
SURE_SCORE, CLEAR_HEIGHT = 0.8, 32
"""A detection with this score and height needs no second opinion."""


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """Coordinates are in pixels of ``crop``."""

    crop: Image
    detection: Detection
    mesh: Floats
    """``(468, 3)`` points of MediaPipe's mesh: x, y and depth."""
    presence: float
    """The mesh network's log-odds that this is a face."""
    pose: Pose
    height: float
    """In pixels of the picture that it was cut from."""

    @classmethod
    def blank(cls) -> "Face":
        """The mean mesh on a plain ramp of grey: something to warm a recognizer up with."""
        crop = np.arange(100, dtype=np.uint8).repeat(300).reshape(100, 100, 3)
        mesh = mesh_model().mean * 60 + np.array([50, 50, 0], np.float32)
        return cls(
            crop, Detection(np.array([27, 20, 46, 60], np.float32), _five_points(mesh), 1), mesh, 0, Pose(0, 0, 0), 60
        )

    @property
    def is_plausible(self) -> bool:
        """The mesh doubts many a true profile, and a detector many a small face; both doubt an ear or a hand."""
        return self.presence > 0 or (self.detection.score > SURE_SCORE and self.height >= CLEAR_HEIGHT)

    @property
    def mesh_points(self) -> Floats:
        """The five points of ``Detection.points``, from the mesh."""
        return _five_points(self.mesh)

    def mirrored(self) -> "Face":
        right = self.crop.shape[1] - 1
        x, y, width, height = self.detection.box
        box = np.array([right - x - width, y, width, height], np.float32)
        points = self.detection.points[[1, 0, 2, 4, 3]] * np.array([-1, 1], np.float32) + np.array(
            [right, 0], np.float32
        )
        return replace(
            self,
            crop=cv2.flip(self.crop, 1),
            detection=Detection(box, points, self.detection.score),
            mesh=self.mesh[mesh_model().opposite] * np.array([-1, 1, 1], np.float32)
            + np.array([right, 0, 0], np.float32),
            pose=Pose(-self.pose.yaw, self.pose.pitch, -self.pose.roll),
        )


def _five_points(mesh: Floats) -> Floats:
    points: Floats = mesh[[[33, 133], [362, 263], [1, 4], [61, 61], [291, 291]], :2].mean(1)
    return points


def crop_bounds(detection: Detection) -> tuple[int, int, int]:
    """The left, top and side of the square kept around a face. It may reach outside the picture."""
    side = max(8, round(CROP_MARGIN * detection.height))
    left, top = np.round(detection.centre - side / 2).astype(int).tolist()
    return left, top, side


def cut_crop(image: Image, detection: Detection) -> tuple[Image, Detection]:
    """The square around a face, black where the picture ends, and the face's place in it."""
    left, top, side = crop_bounds(detection)
    crop: Image = np.zeros((side, side, 3), np.uint8)
    inside = image[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    crop[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    scale = 1.0
    if detection.height > CROP_FACE_HEIGHT:
        scale = round(CROP_MARGIN * CROP_FACE_HEIGHT) / side
        crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return crop, detection.moved(scale, (-left * scale, -top * scale))
