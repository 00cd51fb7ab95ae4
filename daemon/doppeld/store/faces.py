"""The stored form of a face: a JPEG crop and its geometry. Later releases must go on reading it."""

from collections.abc import Sequence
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
from doppeld.store.bystanders import blur_surroundings

_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]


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


def pack_snapshot(face: Face, bystanders: Sequence[Detection] = ()) -> StoredFace:
    """Blurred outside the head, so that it shows nobody else."""
    return pack_face(blur_surroundings(face, bystanders))


def unpack_face(geometry: bytes, jpeg: bytes) -> Face:
    kept = codec.decode(geometry, _Geometry)
    crop = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    if crop is None:
        raise DoppelError("a stored face is damaged: restore the home from a backup")
    found = Detection(kept.box, kept.points, kept.score)
    return Face(crop, found, kept.mesh, kept.presence, estimate_pose(kept.mesh), kept.height)
