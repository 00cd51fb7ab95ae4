"""In a group, the margin of one person's crop shows the faces of others."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from doppel.arrays import Floats
from doppel.faces.detections import Detection, Detector
from doppel.faces.face import Face

_HEAD_RADIUS, _FEATHER = 0.8, 0.12
"""As shares of the face's width and height."""
_BLUR_CELLS = 7
"""Across a crop, which leaves a face beside the subject about three cells wide."""
_BORDER = 0.2
"""As a share of the crop's side: too little to show the subject's own face in a mirror at the edge."""
_LENIENCY = 0.1


def blur_surroundings(face: Face, bystanders: Sequence[Detection] = ()) -> Face:
    """All is blurred outside the head. A bystander whose features are nearer is blurred up to the face's outline."""
    sharp = _oval(face, face.detection)
    for bystander in bystanders:
        columns, rows = bystander.points.round().astype(int).clip(0, np.array(sharp.shape[::-1]) - 1).T
        if sharp[rows, columns].any():  # only then, since the embedders see a little past the outline
            sharp *= np.maximum(1 - _oval(face, bystander), _outline(face))
    coarse = cv2.resize(face.crop, (_BLUR_CELLS, _BLUR_CELLS), interpolation=cv2.INTER_AREA)
    blurred = cv2.resize(coarse, face.crop.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return replace(face, crop=cv2.blendLinear(face.crop, blurred, sharp, 1 - sharp))


def find_bystanders(face: Face, detector: Detector) -> list[Detection]:
    """The crop's edge often cuts one in two, so it is also searched with mirrors there, which make a half whole."""
    border = round(_BORDER * len(face.crop))
    views = [
        cv2.copyMakeBorder(face.crop, border, border, border, border, kind)
        for kind in (cv2.BORDER_CONSTANT, cv2.BORDER_REFLECT)
    ]
    found = [one.moved(1, (-border, -border)) for view in views for one in detector.detect(view, _LENIENCY)]
    own = face.detection
    return [one for one in found if (abs(one.centre - own.centre) > own.box[2:] / 2).any()]


def _oval(face: Face, head: Detection) -> Floats:
    """1 on that head, fading to 0 around it."""
    left, top, width, height = head.box
    rows, columns = np.ogrid[: face.crop.shape[0], : face.crop.shape[1]]
    across, down = (columns - left - width / 2) / max(width, 0.75 * height), (rows - top - height / 2) / height
    oval: Floats = np.clip((_HEAD_RADIUS - np.hypot(across, down)) / _FEATHER, 0, 1).astype(np.float32)
    return oval


def _outline(face: Face) -> Floats:
    """1 inside the mesh, fading to 0 just outside it."""
    outside = np.ones(face.crop.shape[:2], np.uint8)
    cv2.fillConvexPoly(outside, cv2.convexHull(face.mesh[:, :2].round().astype(np.int32)), (0,))
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, 3)
    outline: Floats = np.clip(1 - distance / (_FEATHER / 2 * face.detection.height), 0, 1).astype(np.float32)
    return outline
