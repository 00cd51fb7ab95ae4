"""The aligned grey picture that every classical baseline starts from."""

import cv2
import numpy as np

from doppel.arrays import Floats, Image
from doppel.faces.face import Face
from doppel.faces.pose import mesh_model, rigid_fit

HEIGHT, WIDTH = 112, 98
"""Of the face, from the forehead to the chin: seven cells of 16×14 pixels each way."""


def portrait(face: Face, margin: int = 0) -> tuple[Image, Floats]:
    """The face upright at a fixed scale, and its mesh in that picture.

    The baselines get the same help as the lists: the mesh aligns them, and left poses are mirrored onto right.
    """
    face = face.mirrored() if face.pose.yaw < 0 else face
    rotation, size = rigid_fit(face.mesh, mesh_model().mean)
    roll = np.arctan2(-rotation[0, 1], rotation[1, 1])
    turn = HEIGHT / size * np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]])
    points = face.mesh[:, :2] @ turn.T
    width, height = WIDTH + 2 * margin, HEIGHT + 2 * margin
    shift = np.array([width, height]) / 2 - (points.mean(0) - HEIGHT * _middle())
    grey = cv2.cvtColor(face.crop, cv2.COLOR_RGB2GRAY)
    return cv2.warpAffine(grey, np.column_stack([turn, shift]), (width, height)), points + shift


def _middle() -> Floats:
    """From the middle of the mean face to the mean of its points, which crowd round the mouth."""
    mean = mesh_model().mean[:, :2]
    return np.asarray(-(mean.min(0) + mean.max(0)) / 2)
