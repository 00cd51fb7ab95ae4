import numpy as np
import pytest
from skimage import data
from skimage.metrics import structural_similarity

from doppel.library.selection import best_of_each
from doppel.library.simd import VECTOR_WIDTH
from doppel.library.ssim import SIDE, WINDOW, WINDOWS, ssim, ssim_sums

SHAPE = (SIDE, SIDE)


def assorted_images(count):
    """Noise, patches of a photo, and the nearly flat extremes where rounding hurts most."""
    rng = np.random.default_rng(count)
    kinds = [
        lambda: rng.integers(0, 256, SHAPE),
        lambda: data.camera()[rng.integers(400) :, rng.integers(400) :][:SIDE, :SIDE],
        lambda: rng.integers(253, 256, SHAPE),
        lambda: np.full(SHAPE, rng.choice([0, 254, 255])),
        lambda: 255 * rng.integers(0, 2, SHAPE),
    ]
    return np.array([kinds[index % len(kinds)]() for index in range(count)], np.uint8)


def reference(a, b, **options):
    return structural_similarity(a, b, win_size=WINDOW, data_range=255, **options)


@pytest.mark.parametrize("count", [1, VECTOR_WIDTH - 1, VECTOR_WIDTH, 2 * VECTOR_WIDTH + 3])
def test_it_agrees_with_scikit_image(count):
    images = assorted_images(count)
    for probe in assorted_images(5):
        assert ssim(probe, images) == pytest.approx([reference(probe, image) for image in images], abs=1e-4)


def test_regions_sum_their_own_windows_of_the_chosen_images():
    images, chosen = assorted_images(7), np.array([6, 1, 1, 0])
    regions = np.random.default_rng(0).integers(-1, 3, (WINDOWS, WINDOWS))
    regions[:, :5] = regions[:, -11:] = -1
    edge = WINDOW // 2
    maps = [reference(images[1], images[index], full=True)[1][edge:-edge, edge:-edge] for index in chosen]
    expected = np.array([[each[regions == region].sum() for each in maps] for region in range(3)])
    assert ssim_sums(images[1], images, chosen, regions) == pytest.approx(expected, abs=0.02)


def test_strided_images_and_an_empty_stack():
    images = assorted_images(6)[::2, :, ::-1]
    assert ssim(images[0].T, images) == pytest.approx([reference(images[0].T, each) for each in images], abs=1e-4)
    assert ssim(images[0], images[:0]).shape == (0,)


def test_what_would_read_out_of_bounds_is_refused():
    images, regions = assorted_images(3), np.zeros((WINDOWS, WINDOWS), int)
    for probe, stack in ((images[0, 1:], images), (images[0], images[:, 1:]), (images[0], images / 255)):
        with pytest.raises(ValueError, match="8-bit grey"):
            ssim(probe, stack)
    for chosen, windows in (([3], regions), ([-1], regions), ([0], regions[1:])):
        with pytest.raises(ValueError, match=r"images that exist|each window"):
            ssim_sums(images[0], images, np.array(chosen), windows)


def test_best_of_each_equals_sorting_each_run():
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, *rng.integers(1, 12, 50)])
    scores = rng.standard_normal(starts[-1], np.float32)
    for start, end, chosen in zip(starts, starts[1:], best_of_each(scores, starts, 4), strict=False):
        assert chosen.tolist() == [*start + np.argsort(-scores[start:end]), *[start] * 4][:4]
