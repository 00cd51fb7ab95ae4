"""The stored form of a face: a JPEG crop and its geometry. Later releases must go on reading it."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from doppel.arrays import Floats
from doppel.errors import DoppelError
from doppel.faces.detections import Detection
from doppel.faces.face import Face
from doppel.faces.pose import estimate_pose
from doppeld import codec

_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
_HEAD_RADIUS, _FEATHER = 0.8, 0.12
"""As shares of the face's width and height."""
_BLUR_CELLS = 7
"""Across a crop, which leaves a face beside the subject about three cells wide."""


class StoredFace(NamedTuple):
    geometry: bytes
    jpeg: bytes


class _Geometry(msgspec.Struct):
    box: Floats
    points: Floats
    score: float
    mesh: Floats
    presence: float
    height: float


def pack_face(face: Face) -> StoredFace:
    found = face.detection
    geometry = _Geometry(found.box, found.points, found.score, face.mesh.astype(np.float32), face.presence, face.height)
    return StoredFace(codec.encode(geometry), cv2.imencode(".jpg", face.crop[..., ::-1], _JPEG)[1].tobytes())


def pack_snapshot(face: Face) -> StoredFace:
    """Blurred outside the head: in a crowd, a crop's margin shows the faces of other people."""
    left, top, width, height = face.detection.box
    rows, columns = np.ogrid[: face.crop.shape[0], : face.crop.shape[1]]
    across, down = (columns - left - width / 2) / max(width, 0.75 * height), (rows - top - height / 2) / height
    sharp = np.clip((_HEAD_RADIUS - np.hypot(across, down)) / _FEATHER, 0, 1).astype(np.float32)
    coarse = cv2.resize(face.crop, (_BLUR_CELLS, _BLUR_CELLS), interpolation=cv2.INTER_AREA)
    blurred = cv2.resize(coarse, face.crop.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return pack_face(replace(face, crop=cv2.blendLinear(face.crop, blurred, sharp, 1 - sharp)))


def unpack_face(geometry: bytes, jpeg: bytes) -> Face:
    kept = codec.decode(geometry, _Geometry)
    crop = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    if crop is None:
        raise DoppelError("a stored face is damaged: restore the home from a backup")
    found = Detection(kept.box, kept.points, kept.score)
    return Face(crop, found, kept.mesh, kept.presence, estimate_pose(kept.mesh), kept.height)
