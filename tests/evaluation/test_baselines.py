import cv2
import numpy as np
import pytest
from skimage.feature import local_binary_pattern

from doppel.evaluation.baselines import patterns
from doppel.evaluation.baselines.portraits import portrait
from doppel.evaluation.baselines.subspaces import NAMES, fit_subspaces, subspace_scores
from doppel.evaluation.methods import classical_methods
from doppel.evaluation.roc import Roc
from doppel.finder import FaceFinder
from doppel.photos import read_photo
from doppeld.tools.scenes import COLLINS, HOPPER

NOISE = np.random.default_rng(0).integers(0, 256, (42, 42), np.uint8)
INSIDE = np.s_[patterns.MARGIN : -patterns.MARGIN, patterns.MARGIN : -patterns.MARGIN]


def test_lbp_counts_what_scikit_image_counts():
    theirs = local_binary_pattern(NOISE, 8, 2, "nri_uniform")[INSIDE].astype(int)
    ours = patterns.lbp(NOISE).reshape(-1, 59).sum(0)
    assert sorted(ours) == sorted(np.bincount(theirs.ravel(), minlength=59))  # the labels' order is free


def patch(row, column, radius, place):
    angle = 2 * np.pi * place / 8
    return cv2.getRectSubPix(np.float32(NOISE), (3, 3), (column + radius * np.cos(angle), row - radius * np.sin(angle)))


def distance(a, b):
    return np.square(a - b).sum()


@pytest.mark.parametrize(("row", "column"), [(7, 7), (12, 30), (20, 9), (34, 34)])
def test_the_patch_codes_follow_their_equations(row, column):
    at = row - patterns.MARGIN, column - patterns.MARGIN
    to_centre = [distance(patch(row, column, 2, i), patch(row, column, 0, 0)) for i in range(13)]
    assert patterns.three_patch_codes(NOISE)[at] == sum(2**i for i in range(8) if to_centre[i] > to_centre[i + 5])
    across = [distance(patch(row, column, 4, i), patch(row, column, 5, i + 1)) for i in range(8)]
    assert patterns.four_patch_codes(NOISE)[at] == sum(2**i for i in range(4) if across[i] > across[i + 4])


def test_euclbp_sees_contrast_where_lbp_does_not():
    faint = NOISE // 64
    assert np.array_equal(patterns.lbp(faint), patterns.lbp(faint * 2))
    assert not np.array_equal(patterns.euclbp(faint), patterns.euclbp(faint * 2))


@pytest.fixture(scope="module")
def faces():
    """Grace Hopper; the same, smaller, leaning and darker; and Eileen Collins."""
    finder, hopper = FaceFinder("builtin"), read_photo(HOPPER.path)
    leaning = cv2.warpAffine(hopper, cv2.getRotationMatrix2D((256, 220), 15, 0.8), (512, 600))
    return [finder.subject(photo) for photo in (hopper, np.uint8(leaning * 0.8), read_photo(COLLINS.path))]


def test_a_portrait_is_the_same_however_the_face_lay(faces):
    upright, leaning = (portrait(face)[1] for face in faces[:2])
    assert np.abs(upright - leaning).mean() < 1.5


@pytest.mark.parametrize("method", classical_methods("builtin"), ids=lambda method: method.name)
def test_each_baseline_prefers_the_same_face(faces, method):
    hopper, again, collins = map(method.feature.compute, faces)
    assert method.compare(hopper, hopper) > method.compare(hopper, again) > method.compare(hopper, collins)
    assert method.compare(hopper, again) == pytest.approx(method.compare(again, hopper), rel=1e-4)


def test_lda_learns_to_ignore_the_light_and_a_linear_kernel_changes_nothing():
    rng, owners = np.random.default_rng(1), np.arange(40).repeat(8)
    light = 3 * rng.normal(size=(320, 3)) @ rng.normal(size=(3, 120))
    pixels = (rng.normal(size=(40, 12)) @ rng.normal(size=(12, 120)))[owners] / 3 + light + rng.normal(size=(320, 120))
    a, b = np.triu_indices(160, 1)
    errors = {
        name: Roc.of(subspace_scores(name, rows[a], rows[b]), owners[a] == owners[b]).equal_error
        for name, rows in fit_subspaces(pixels[160:], owners[160:], pixels[:160])
    }
    assert set(errors) == set(NAMES)
    assert all(error < errors["PCA"] / 2 for name, error in errors.items() if "LDA" in name), errors
    assert errors["KPCA, linear"] == pytest.approx(errors["PCA"], abs=0.002)
