"""The generated Library, with the two portraits that the project can ship."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from doppel.faces.face import Face
from doppel.faces.pose import Pose
from doppel.library import refinement
from doppel.library.comparing import face_ssim
from doppel.library.generator import generate_library
from doppel.library.views import SIDE, YAWS, chip
from doppel.lists import REFINED, doppelganger_list, list_similarity, refined, similarities


def relit(face):
    lamp = np.linspace(0.3, 0.9, face.crop.shape[1])[:, None]
    return replace(face, crop=cv2.GaussianBlur((face.crop * lamp).astype(np.uint8), (0, 0), 1))


def test_it_covers_337_people_in_every_view_level_and_from_above(default_library):
    coverage = default_library.coverage()
    assert coverage["people"] == default_library.size == 337
    assert coverage["views"] == [{"yaw": yaw, "people": 337, "images": 4044, "from_above": 2022} for yaw in YAWS]
    assert len(np.unique(default_library.slices[0].images[:12], axis=0)) == 12


def test_generating_twice_gives_one_library(tmp_path):
    for name in "ab":
        generate_library(tmp_path / name, people=5)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_face_is_more_like_itself_in_another_light_than_like_a_stranger(default_library, hopper, collins):
    own, again, other = map(default_library.lookup, (hopper, relit(hopper).mirrored(), collins))
    assert (own.shape, own.dtype) == ((REFINED + 337,), np.float32)
    assert np.linalg.norm(refined(own)) == pytest.approx(1, abs=1e-5)
    assert list_similarity(own, again) > 0.7 > 0.4 > list_similarity(own, other)


def test_a_chip_does_not_depend_on_roll_size_or_exposure(hopper, collins):
    side = 2 * len(hopper.crop)
    move = cv2.getRotationMatrix2D((side / 4, side / 4), 25, 1.4) + np.array([[0, 0, side / 4]] * 2)
    mesh = np.column_stack([hopper.mesh[:, :2] @ move[:, :2].T + move[:, 2], hopper.mesh[:, 2]])
    moved = replace(hopper, crop=cv2.warpAffine(hopper.crop // 2, move, (side, side)), mesh=mesh)
    same, other = face_ssim(chip(hopper), np.array([chip(moved), chip(collins)]), 0)
    assert same > 0.97 > 0.6 > other


@pytest.mark.parametrize("yaw", [0, -30, 60, -90])
def test_the_shortlist_keeps_the_head_of_the_list(default_library, collins, yaw):
    face = replace(collins, pose=Pose(yaw, 0, 0))
    likeness, exact = default_library.lookup(face), default_library.exact_similarities(face)
    assert (similarities(likeness) <= exact + 1e-6).all()
    assert len(np.intersect1d(doppelganger_list(likeness)[:100], np.argsort(-exact)[:100])) >= 90


def test_a_whole_search_ignores_the_measured_pose(default_library, collins):
    likeness, pose = default_library.search_whole(replace(collins, pose=Pose(85, 0, 0)))
    assert abs(pose.yaw) <= 30
    # Not for everybody: the two searches give their second look to different leaders.
    assert np.mean(similarities(likeness) >= similarities(default_library.lookup(collins)) - 1e-6) > 0.9


def test_blank_faces_give_finite_numbers(default_library):
    blank = Face.blank()
    for face in (blank, replace(blank, crop=0 * blank.crop), replace(blank, mesh=0 * blank.mesh)):
        assert np.isfinite(default_library.lookup(face)).all()


def test_threads_get_the_same_answers(default_library, hopper, collins):
    faces = [hopper, collins] * 10
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(default_library.lookup, faces)), list(map(default_library.lookup, faces)))


def test_the_first_few_people_make_a_library_of_their_own(default_library, hopper):
    few = default_library.first(6)
    assert few.size == 6
    assert few.fingerprint != default_library.fingerprint
    assert similarities(few.lookup(hopper)) == pytest.approx(default_library.exact_similarities(hopper)[:6])
    with pytest.raises(ValueError, match="2 to 337"):
        default_library.first(338)


def test_people_beyond_the_panel_are_still_listed(default_library, hopper, monkeypatch):
    monkeypatch.setattr(refinement, "PANEL", 6)
    few, more = (default_library.first(people).lookup(hopper) for people in (6, 9))
    assert len(doppelganger_list(more)) == 9
    assert np.array_equal(refined(few), refined(more))


def test_a_portrait_faces_the_way_that_the_probe_does(default_library):
    right, left = (default_library.portrait(336, Pose(yaw, 0, 0)) for yaw in (80, -80))
    assert (right.shape, right.dtype) == ((SIDE, SIDE), np.uint8)
    assert np.array_equal(left, right[:, ::-1])
    assert not np.array_equal(right, default_library.portrait(0, Pose(80, 0, 0)))
