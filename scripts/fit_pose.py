"""Fit doppel/data/pose.npz: the mean mesh from the London set, the correction from it and Pointing'04.

Usage: python scripts/fit_pose.py DATA MODELS

Prints the error on Pointing'04 with each person left out of the fit in turn.
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import doppel
from doppel.faces.face import cut_crop
from doppel.faces.pose import fit_correction, pose_features, rigid_fit
from doppel.finder import FaceFinder
from doppel.models.mesh import CHIN, FOREHEAD, FaceMesh
from doppel.photos import read_photo

FLIP = np.array([-1, 1, 1])
LONDON_YAW = {"front": 0, "3quarter": 45, "profile": 90}


def find_meshes(paths, models):
    finder, network = FaceFinder("opencv", models), FaceMesh()

    def find(path):
        photo = read_photo(path)
        return network.fit(*cut_crop(photo, found[0]))[0] if (found := finder.detect(photo)) else None

    with ThreadPoolExecutor() as pool:
        return {path: mesh for path, mesh in zip(paths, pool.map(find, paths), strict=True) if mesh is not None}


def symmetric_mean(frontal):
    mean = frontal[0] - frontal[0].mean(0)
    for _ in range(3):
        fits = [(mesh - mesh.mean(0), *rigid_fit(mesh, mean)) for mesh in frontal]
        mean = np.mean([mesh @ rotation / scale for mesh, rotation, scale in fits], 0)
        mean = mean @ np.mean([rotation for _, rotation, _ in fits], 0).T
    mirror = mean * FLIP
    for _ in range(3):
        opposite = linear_sum_assignment(cdist(mean, mirror, "sqeuclidean"))[1]
        mirror = mirror @ rigid_fit(mirror[opposite], mean)[0]
    mean = (mean + mean[opposite] * FLIP) / 2
    return mean / np.linalg.norm(mean[CHIN] - mean[FOREHEAD]), opposite


def label(path, mesh, mean):
    """Yaw and pitch. Names give the size of the turn; the mesh is always right about its side."""
    side = np.sign(pose_features(mesh, mean)[0][1])
    if angles := re.search(r"([+-]\d+)([+-]\d+)$", path.stem):
        return side * abs(int(angles[2])), int(angles[1])
    return side * LONDON_YAW[path.stem.rpartition("_")[2]], 0


def main(data, models):
    turned = [path for path in sorted(data.glob("pointing04/*/*.jpg")) if not re.search(r"\d{5}[+-]90", path.stem)]
    meshes = find_meshes([*sorted(data.glob("london/*/neutral*.jpg")), *turned], models)
    mean, opposite = symmetric_mean([mesh for path, mesh in meshes.items() if path.stem == "neutral_front"])
    both = [(path, view) for path, mesh in meshes.items() for view in (mesh, mesh[opposite] * FLIP)]
    features = np.array([pose_features(mesh, mean)[0] for _, mesh in both])
    angles = np.array([label(path, mesh, mean) for path, mesh in both])
    people = np.array([path.parent.name for path, _ in both])

    errors = []
    for person in sorted({path.parent.name for path in turned}):
        tested = (people == person) & (abs(angles[:, 1]) <= 30)
        correction = fit_correction(features[people != person], angles[people != person])
        errors.append(abs(np.clip(features[tested] @ correction, -90, 90) - angles[tested]))
    print("mean error in yaw and pitch, tilt within 30°:", np.concatenate(errors).mean(0).round(1))
    np.savez_compressed(
        Path(doppel.__file__).parent / "data/pose.npz",
        mean=mean.astype(np.float32),
        opposite=opposite.astype(np.int16),
        correction=fit_correction(features, angles).astype(np.float32),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
