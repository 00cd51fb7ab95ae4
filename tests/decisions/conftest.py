import numpy as np
import pytest

from doppel.faces.pose import Pose
from doppel.faces.quality import FLAWS
from doppel.library.generator import PEOPLE
from doppel.lists import REFINED
from doppel.scoring.calibration import Calibration
from doppel.scoring.descriptions import STUDY, Description
from doppel.watchlist import Watchlist
from doppeld.installation.models import open_recognizer
from doppeld.store.database import Store

WIDTH = Calibration("opencv").spaces[0].width


class Cast:
    """Made-up people, as the opencv pack would describe them: any name stands for one random face."""

    def __init__(self):
        self._rng, self._faces = np.random.default_rng(0), {}

    def _random(self):
        """Unlike everybody named so far, so that nothing happens by chance."""
        parts = [self._rng.standard_normal(size, np.float32) for size in (WIDTH, REFINED + PEOPLE)]
        for number, known in enumerate(zip(*self._faces.values(), strict=True)):
            basis = np.linalg.qr(np.transpose(known))[0]
            parts[number] -= basis @ (parts[number] @ basis)
        return [_unit(part) for part in parts]

    def relate(self, name, to, cosine):
        self._faces[name] = self._near(to, cosine)

    def _near(self, name, cosine):
        own = self._faces.setdefault(name, self._random())
        return [cosine * part + (1 - cosine**2) ** 0.5 * noise for part, noise in zip(own, self._random(), strict=True)]

    def look(self, name, cosine=0.9, clarity=0.9, effort=STUDY, **flaws):
        embedding, likeness = self._near(name, cosine)
        amounts = np.float32([flaws.get(flaw, 0) for flaw in FLAWS])
        return Description(embedding, likeness, Pose(0, 0, 0), 80, effort, amounts, clarity)

    def watchlist(self, *names, others=50, negatives=None):
        # The others share one face or its opposite, so that no stranger resembles one of them by chance.
        people = {name: [self.look(name, 1)] for name in names}
        people |= {str(number): [self.look("other", (0.9, -0.9)[number % 2])] for number in range(others)}
        return Watchlist("opencv", "fused", people, negatives or {})

    def scoring(self, watchlist, name, score):
        """A look that scores about that much against the person."""
        looks = (self.look(name, cosine) for cosine in np.linspace(0.1, 0.7, 200).tolist())
        return min(looks, key=lambda look: abs(watchlist.score(watchlist.scorer.sign(look), name) - score))


def _unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.fixture
def cast():
    return Cast()


@pytest.fixture(scope="session")
def library(template):
    return open_recognizer(Store(template.home)).library
