"""The SSIM kernel against scikit-image, on the same pairs of 50×50 patches of a photograph.

It fails unless the two agree to 1e-4 and the kernel is at least 150 times as fast per pair.
"""

import sys

import numpy as np
from skimage import color, data, metrics, util
from workbench import options, report, timed

from doppel.library.ssim import SIDE, WINDOW, ssim

IMAGES = 2048
CHECKED = 64
ROUNDS = 40
LARGEST_DIFFERENCE = 1e-4
LEAST_SPEED_UP = 150


def reference(probe, images):
    return [metrics.structural_similarity(probe, image, win_size=WINDOW, data_range=255) for image in images]


def main():
    photo = util.img_as_ubyte(color.rgb2gray(data.astronaut()))
    corners = np.random.default_rng(0).integers(0, len(photo) - SIDE, (IMAGES * options(__doc__).scale, 2))
    images = np.array([photo[top : top + SIDE, left : left + SIDE] for top, left in corners])
    checked = images[:CHECKED]
    difference = max(np.abs(ssim(probe, checked) - reference(probe, checked)).max() for probe in images[:4])
    # The two take turns, and each one's best counts, since other work on the machine slows both.
    rounds = [
        (timed(ssim, probe, images)["cpu_ms"] / len(images), timed(reference, probe, checked)["cpu_ms"] / CHECKED)
        for probe in images[:ROUNDS]
    ]
    kernel, scikit_image = 1000 * np.min(rounds, 0)
    report(
        "ssim",
        pairs=len(images),
        kernel_us=kernel,
        scikit_image_us=scikit_image,
        speed_up=scikit_image / kernel,
        largest_difference=difference,
    )
    sys.exit(int(difference > LARGEST_DIFFERENCE or scikit_image / kernel < LEAST_SPEED_UP))


if __name__ == "__main__":
    main()
