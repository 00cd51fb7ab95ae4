"""Print what each refinement adds to the paper's lists, as accuracy at equal error: the table in docs/method.md.

Usage: python scripts/compare_refinements.py DATA MODELS
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from doppel.evaluation.roc import Roc
from doppel.faces.pairs import read_pairs
from doppel.finder import FaceFinder
from doppel.library import Library
from doppel.library.building import build_library
from doppel.library.comparing import region_ssim
from doppel.library.generator import generate_library
from doppel.library.refinement import study_view
from doppel.library.views import chip, nearest_view, template
from doppel.lists import doppelganger_list, refined, similarities
from doppel.photos import list_people, read_photo
from doppeld.processes.parallel import parallel_map

K = 100


def standardised(lists):
    centred = lists - lists.mean(-1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=-1, keepdims=True)


def steps(library, studies, face):
    """The face as a vector after each step. Two faces' score is the dot product."""
    likeness, view = library.lookup(face), nearest_view(face.pose.yaw)
    study = studies[view]
    regions = region_ssim(chip(face), study.averages, view) - study.centre
    return {
        "Eq. 3": np.maximum(K - np.argsort(doppelganger_list(likeness)), 0),
        "values in place of ranks": standardised(similarities(likeness)),
        "average faces, less what everyone scores": standardised((regions * template(view).areas).sum(0)),
        "a list for each region": standardised(regions).ravel(),
        "whitening": standardised(regions[:, None] @ study.whitening).ravel(),
        "shared axes": refined(likeness),
    }


def compare(library, pairs, faces):
    studies = [study_view(part.images, part.starts, view) for view, part in enumerate(library.slices)]
    vectors = {path: steps(library, studies, face) for path, face in faces.items() if face}
    for step in next(iter(vectors.values())):
        accuracies = []
        for name, rows in pairs.items():
            scores = [
                vectors[a][step] @ vectors[b][step] if a in vectors and b in vectors else -1e9 for a, b, *_ in rows
            ]
            accuracies.append(f"{name} {100 - 100 * Roc.of(scores, [row.same for row in rows]).equal_error:.1f}")
        print(f"  {step:45}", *accuracies)


def main(data, models):
    finder = FaceFinder("opencv", models)
    pairs = {name: read_pairs(data / f"{name}-pairs.csv") for name in ("lfw", "cfp")}
    paths = list({path for rows in pairs.values() for row in rows for path in (row.a, row.b)})
    faces = dict(zip(paths, parallel_map(lambda path: finder.central_face(read_photo(path)), paths), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        generate_library(Path(folder, "default"))
        build_library(list_people(data / "cfp-library"), finder, Path(folder, "cfp-library"), mapper=parallel_map)
        for path in Path(folder).iterdir():
            print(path.name)
            compare(Library.open(path), pairs, faces)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
