"""What a decision costs the matcher, by the size of the watchlist. The faces are random numbers."""

import time

import numpy as np
from workbench import options, report

from doppel.faces.pose import Pose
from doppel.faces.quality import FLAWS
from doppel.library.generator import PEOPLE
from doppel.lists import REFINED
from doppel.scoring.calibration import Calibration
from doppel.scoring.descriptions import GLANCE, Description
from doppel.visits import Visits
from doppel.watchlist import Watchlist

WIDTH = Calibration("opencv").spaces[0].width
LOOKS, VISITS = 4, 500
BOX = (100, 100, 60, 80)


def face(rng, like=None, clarity=0.9):
    embedding, likeness = (rng.standard_normal(n, np.float32) / n**0.5 for n in (WIDTH, REFINED + PEOPLE))
    if like:
        embedding, likeness = 0.9 * like.embedding + 0.4 * embedding, 0.9 * like.likeness + 0.4 * likeness
    return Description(embedding, likeness, Pose(0, 0, 0), 80, GLANCE, np.zeros(len(FLAWS), np.float32), clarity)


def measure(people, method):
    rng = np.random.default_rng(0)
    photos = {str(person): [face(rng)] for person in range(people)}
    started = time.process_time()
    visits = Visits(Watchlist("opencv", method, photos))
    loading, costs = time.process_time() - started, []
    for track in range(VISITS):  # strangers, each look better than the last: every one is a new decision
        stranger = face(rng)
        for number in range(LOOKS):
            seconds, look = 5 * track + number / 5, face(rng, stranger, 0.7 + number / 20)
            started = time.process_time()
            visits.observe(track, seconds, BOX, look)
            costs.append(1000 * (time.process_time() - started))
            visits.advance(seconds)
        visits.end(track, seconds, BOX)
    median, slow = np.percentile(costs, (50, 99)).tolist()
    report("decision", method=method, people=people, cpu_ms=median, p99_cpu_ms=slow, load_seconds=loading)


if __name__ == "__main__":
    chosen = options(__doc__, method=["fused", "doppelganger"])
    for method in chosen.method:
        for people in (200, 10_000 * chosen.scale):
            measure(people, method)
