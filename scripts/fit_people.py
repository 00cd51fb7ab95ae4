"""Fit doppel/data/people.npz, the default Library's model of faces, to the London set.

Usage: python scripts/fit_people.py DATA MODELS

The model is the mean and the strongest principal components of the sitters' aligned faces, over all views and
both expressions at once. No sitter's own coefficients are kept. tests/method/test_real_faces.py checks that
no generated person matches a sitter.

Face Research Lab London Set, DeBruine and Jones 2017, CC BY 4.0.
"""

import sys
from pathlib import Path

import numpy as np

import doppel
from doppel.finder import FaceFinder
from doppel.library.sources import Sources, photo_digest
from doppel.library.views import SIDE, YAWS, aligned, facing_right
from doppel.photos import list_people, read_photo
from doppeld.processes.parallel import parallel_map

RANK = 60
EXPRESSIONS = ("neutral", "smiling")
SHOT_FOR_VIEW = {0: "front", 30: "3quarter", 60: "3quarter", 90: "profile"}
LEAST_PROFILE_YAW = 60


def sitter_chips(faces):
    """``(views, expressions, SIDE, SIDE)`` square roots of grey, whose sums look like faces more than sums of grey do.

    Left and right are averaged. Where the mesh failed on both, the other expression stands in, or else NaN.
    """
    chips = np.full((len(YAWS), len(EXPRESSIONS), SIDE, SIDE), np.nan)
    for view, yaw in enumerate(YAWS):
        shots = {
            name: face
            for name, face in faces.items()
            if name.endswith(SHOT_FOR_VIEW[yaw])
            and face.presence > 0
            and (yaw < 90 or face.pose.yaw > LEAST_PROFILE_YAW)
        }
        for index, expression in enumerate(EXPRESSIONS):
            if own := [face for name, face in shots.items() if name.startswith(expression)] or list(shots.values()):
                own += [face.mirrored() for face in own if yaw == 0]
                chips[view, index] = np.sqrt(np.mean([aligned(face, view) for face in own], 0))
    return chips


def fit_model(chips):
    mean = np.nanmean(chips, 0)
    _, strengths, axes = np.linalg.svd(np.nan_to_num(chips - mean).reshape(len(chips), -1), full_matrices=False)
    basis = axes[:RANK] * strengths[:RANK, None] / np.sqrt(len(chips))
    scales = np.abs(basis).max(1) / 127
    return {
        "mean": mean.astype(np.float32),
        "basis": np.round(basis / scales[:, None]).astype(np.int8).reshape(RANK, *mean.shape),
        "scales": scales.astype(np.float32),
    }


def main(data, models):
    finder, people = FaceFinder("opencv", models), list_people(data / "london")

    def study(paths):
        faces = {path.stem: finder.central_face(read_photo(path)) for path in paths}
        return sitter_chips({name: facing_right(face) for name, face in faces.items() if face})

    model = fit_model(np.array(list(parallel_map(study, people.values()))))
    # The set's folders are bare numbers, as are those of other sets.
    names = [f"london/{name}" for name in people]
    sources = Sources.of(names, [photo_digest(path) for paths in people.values() for path in paths])
    destination = Path(doppel.__file__).parent / "data/people.npz"
    np.savez_compressed(destination, **model, **sources._asdict())
    print(f"{destination}: {len(people)} sitters, rank {RANK}, {destination.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
