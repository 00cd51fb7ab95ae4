"""What needs real people: accuracy across pose, and that no generated person is a sitter."""

import cv2
import numpy as np
import pytest

from doppel.evaluation.roc import Roc
from doppel.faces.alignment import align
from doppel.finder import FaceFinder
from doppel.library.ssim import ssim
from doppel.library.views import aligned, chip, facing_right, nearest_view, template
from doppel.lists import list_similarity, rank_agreement
from doppel.models.packs import PACKS
from doppel.photos import read_photo
from doppeld.processes.parallel import parallel_map

FIVE_POINTS = [[33, 133], [362, 263], [1, 4], [61, 61], [291, 291]]


@pytest.fixture(scope="module")
def find(shared):
    finder = FaceFinder("opencv", shared / "models")
    return lambda paths: list(parallel_map(lambda path: finder.central_face(read_photo(path)), paths))


def test_lists_beat_direct_ssim_from_frontal_to_profile(shared, find, default_library):
    sides = [sorted((shared / "data/cfp").glob(f"*/{view}_0[1-3].jpg")) for view in ("frontal", "profile")]
    frontal, profile = (
        [
            (path.parent, chip(face), default_library.lookup(face))
            for path, face in zip(side, find(side), strict=True)
            if face
        ]
        for side in sides
    )
    owners, chips, likenesses = map(np.array, zip(*profile, strict=True))

    def accuracy(score):
        same = np.ravel([owners == owner for owner, *_ in frontal])
        return 1 - Roc.of(np.ravel([score(image, likeness) for _, image, likeness in frontal]), same).equal_error

    direct = accuracy(lambda image, _: ssim(image, chips))
    plain = accuracy(lambda _, likeness: [rank_agreement(likeness, other) for other in likenesses])
    refined = accuracy(lambda _, likeness: list_similarity(likeness, likenesses))
    assert direct < plain < refined
    assert refined > 0.62


def test_the_default_library_knows_that_it_came_from_london(shared, default_library):
    photos = [shared / "data/london/001/smiling_front.jpg", next((shared / "data/cfp").rglob("*.jpg"))]
    assert default_library.overlap_photos(photos) == photos[:1]


@pytest.mark.parametrize(("shot", "yaw"), [("front", 0), ("right_3quarter", 30)])
def test_no_generated_person_matches_a_sitter(shared, find, default_library, shot, yaw):
    """The sitters' own chips, as small and grey as the generated ones, show that a likeness would be noticed."""
    embedder, view = PACKS["opencv"].load_embedder(shared / "models", "cpu"), nearest_view(yaw)

    def embed(image, points):
        vector = embedder.embed(align(image, points, embedder.template, embedder.side)[None])[0]
        return vector / np.linalg.norm(vector)

    def embed_chips(chips):
        points = template(view).points[FIVE_POINTS].mean(1)
        points = np.column_stack([points.real, points.imag])
        return np.array([embed(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), points) for image in chips])

    neutral, smiling = (
        find(sorted((shared / "data/london").glob(f"*/{look}_{shot}.jpg"))) for look in ("neutral", "smiling")
    )
    sitters = np.array([embed(face.crop, face.mesh_points) for face in neutral])
    part = default_library.slices[view]
    generated = embed_chips(part.images[part.starts[:-1]]) @ sitters.T
    real = embed_chips([aligned(facing_right(face), view) for face in smiling]) @ sitters.T
    own, strangers = real.diagonal(), real[~np.eye(len(real), dtype=bool)]
    assert generated.max() < own.min()
    assert np.quantile(generated, 0.999) <= np.quantile(strangers, 0.999) + 0.01
