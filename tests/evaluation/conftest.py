import cv2
import numpy as np
import pytest

from doppel.photos import read_photo
from doppeld.tools.scenes import COLLINS, HOPPER


def _ripple(rng, cells, strength):
    return strength * cv2.resize(rng.normal(size=(cells, cells)).astype(np.float32), (160, 160), None, 0, 0, 2)


@pytest.fixture(scope="session")
def make_people():
    """Writes a folder for each name. A person is one of two portraits, bent and mottled in a way of their own."""

    def make(folder, names, photos, seed=0):
        rng = np.random.default_rng(seed)
        rows, columns = np.mgrid[:160, :160].astype(np.float32)
        for place, name in enumerate(names):
            portrait = (HOPPER, COLLINS)[place % 2]
            top, bottom, left, right = portrait.head
            head = read_photo(portrait.path)[top:bottom, left:right, ::-1]
            head = cv2.copyMakeBorder(cv2.resize(head, (124, 160)), 0, 0, 18, 18, cv2.BORDER_REPLICATE)
            head = cv2.remap(head, columns + _ripple(rng, 7, 2), rows + _ripple(rng, 7, 2), cv2.INTER_LINEAR)
            head = head + _ripple(rng, 24, 14)[..., None]
            (folder / name).mkdir(parents=True)
            for number in range(photos):
                turn = cv2.getRotationMatrix2D((80, 80), rng.uniform(-6, 6), rng.uniform(0.9, 1.05))
                photo = cv2.warpAffine(head, turn, (160, 160)) * rng.uniform(0.8, 1.05)
                cv2.imwrite(folder / name / f"{number}.jpg", photo.clip(0, 255).astype(np.uint8))
        return folder

    return make
