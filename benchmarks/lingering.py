"""False alerts when a stranger stays for ten minutes and keeps turning their head, beside a visit of two seconds.

The strangers are the people of Pointing'04, and each meets many watchlists of 20 of LFW's people. The accepted
rate is 1 in 20, so that a few hundred visits can measure it.
"""

import math
import re

import numpy as np
from workbench import installed, options, real_data, report

from doppel.photos import read_photo
from doppel.scoring.descriptions import GLANCE
from doppel.visits import Visits
from doppel.watchlist import Watchlist
from doppeld.installation.models import open_recognizer
from doppeld.store.database import Store

RATE, PEOPLE, WATCHLISTS = 1 / 20, 20, 30
BOX = (100, 100, 60, 80)


def describe(recognizer, paths):
    faces = {path: recognizer.finder.central_face(read_photo(path)) for path in paths}
    return {path: recognizer.describe(face, GLANCE) for path, face in faces.items() if face}


def wander(views, rng, count):
    """Looks that each step to a neighbouring pose."""
    poses = np.array([re.search(r"([+-]\d+)([+-]\d+)$", path.stem).groups() for path in views], int)
    neighbours = [np.flatnonzero(np.abs(poses - pose).max(1) <= 30) for pose in poses]
    looks, at = list(views.values()), rng.choice(np.flatnonzero(np.abs(poses).max(1) <= 30))
    for _ in range(count):
        yield looks[at]
        at = rng.choice(neighbours[at])


def measure(pack, scale):
    with installed(pack) as installation:
        recognizer = open_recognizer(Store(installation.home))
        sittings = [sorted(folder.glob("person??1*.jpg")) for folder in sorted((data / "pointing04").iterdir())]
        strangers = [describe(recognizer, paths) for paths in sittings]
        people = [sorted(folder.glob("*.jpg")) for folder in sorted((data / "lfw").iterdir())]
        photos = list(describe(recognizer, [own[0] for own in people if len(own) > 1]).values())
    for seconds, looks in ((2, 3), (600, 600)):
        rng, alerts = np.random.default_rng(0), []
        for _ in range(WATCHLISTS * scale):
            chosen = rng.choice(len(photos), PEOPLE, replace=False)
            watchlist = Watchlist(pack, "fused", {str(person): [photos[person]] for person in chosen})
            for views in strangers:
                visits = Visits(watchlist, lambda person: RATE)
                wandering = enumerate(wander(views, rng, looks))
                decisions = [each for n, look in wandering for each in visits.observe(1, n, BOX, look)]
                decisions += visits.end(1, looks, BOX) + visits.advance(math.inf)
                alerts.append(any(each.person for each in decisions))
        report("stranger", pack=pack, seconds=seconds, visits=len(alerts), false_alerts=sum(alerts), accepted=RATE)


if __name__ == "__main__":
    chosen, data = options(__doc__, pack=["opencv", "builtin"]), real_data()
    for pack in chosen.pack:
        measure(pack, chosen.scale)
