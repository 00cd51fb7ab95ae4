"""A head's pose from its mesh.

The mesh network sees too little turn: 90° reads as about 55°. So the rigid rotation is only an input,
with the mesh's remaining distortion, to a linear correction fitted by ``scripts/fit_pose.py``.
"""

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from doppel.arrays import Floats, Integers

FITTED_POINTING_PEOPLE = range(1, 11)
"""The people of Pointing'04 whom the shipped correction was fitted on, with those of the London set."""
_ANGLE_FEATURES = 7


class Pose(NamedTuple):
    """In degrees."""

    yaw: float
    """Positive when the nose points to the picture's right."""
    pitch: float
    """Positive when the nose points up."""
    roll: float
    """Positive when the head leans clockwise in the picture."""


class MeshModel(NamedTuple):
    mean: Floats
    """``(468, 3)``: the average frontal mesh, symmetric, centred, one unit from forehead to chin."""
    opposite: Integers
    """Each point's counterpart on the other side of the face."""
    correction: Floats
    """From ``pose_features`` to yaw and pitch."""


@cache
def mesh_model() -> MeshModel:
    with files("doppel").joinpath("data/pose.npz").open("rb") as file:
        return MeshModel(**np.load(file))


def rigid_fit(mesh: Floats, mean: Floats) -> tuple[Floats, float]:
    """The rotation and scale for which the centred ``mesh`` is nearest to ``scale * mean @ rotation.T``."""
    left, strengths, right = np.linalg.svd((mesh - mesh.mean(0)).T @ mean)
    signs = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
    return (left * signs) @ right, float(strengths @ signs / np.square(mean).sum())


def pose_features(mesh: Floats, mean: Floats) -> tuple[Floats, float]:
    """The inputs of the correction, and the roll, which needs none."""
    rotation, scale = rigid_fit(mesh, mean)
    yaw = math.atan2(-rotation[0, 2], math.hypot(rotation[0, 0], rotation[0, 1]))
    pitch = math.atan2(rotation[1, 2], rotation[2, 2])
    roll = math.atan2(-rotation[0, 1], rotation[1, 1])
    distortion = (mesh - mesh.mean(0)) @ rotation / scale - mean
    angles = [1, yaw, yaw**3, yaw**5, yaw**2, pitch, pitch * yaw**2]
    return np.concatenate([angles, distortion.ravel(), distortion.ravel() * yaw]), math.degrees(roll)


def fit_correction(features: Floats, angles: Floats) -> Floats:
    """Ridge regression from rows of ``pose_features``. Only the distortion's weights are held back."""
    penalty = np.ones(features.shape[1])
    penalty[:_ANGLE_FEATURES] = 1e-3
    return np.linalg.solve(features.T @ features + np.diag(penalty), features.T @ angles)


def estimate_pose(mesh: Floats) -> Pose:
    model = mesh_model()
    features, roll = pose_features(mesh, model.mean)
    yaw, pitch = np.clip(features @ model.correction, -90, 90)
    return Pose(float(yaw), float(pitch), roll)
