"""A fixed quick subset of the real data, of people apart from the fit. It fails when decisions get worse."""

import csv
import math
from dataclasses import replace

import numpy as np
import pytest

from doppel.evaluation.roc import Roc
from doppel.fitting import footage
from doppel.photos import read_photo
from doppel.recognizer import Recognizer
from doppel.scoring.descriptions import GLANCE, STUDY
from doppel.visits import Visits
from doppel.watchlist import Watchlist

ENROLLED = STRANGERS = 50
BOX = (100, 100, 60, 80)
LOOSE = 1 / 10
"""A false alert rate that so few strangers can measure."""
MOST_MISSED = {
    ("opencv", "day"): 5,
    ("opencv", "night"): 12,
    ("opencv", "masked"): 27,
    ("builtin", "day"): 31,
}
"""Two more than today's figure, for other processors' rounding."""


@pytest.fixture(scope="module")
def recognizers(shared, library):
    return {pack: Recognizer(pack, library, shared / "models") for pack in ("opencv", "builtin")}


@pytest.fixture(scope="module")
def faces(shared, recognizers):
    """Two photos of each person: one to enrol, and one to film. The fit takes only LFW's people with one."""
    people = [sorted(folder.glob("*.jpg")) for folder in sorted((shared / "data/lfw").iterdir())]
    chosen = [photos[:2] for photos in people if len(photos) > 1][: ENROLLED + STRANGERS]
    return [[recognizers["opencv"].finder.central_face(read_photo(path)) for path in photos] for photos in chosen]


@pytest.fixture(scope="module")
def watchlists(recognizers, faces):
    return {pack: enrol(recognizer, faces[:ENROLLED]) for pack, recognizer in recognizers.items()}


def enrol(recognizer, people):
    described = {str(number): [recognizer.describe(photos[0], STUDY)] for number, photos in enumerate(people)}
    return Watchlist(recognizer.pack, recognizer.method, described)


def decide(watchlist, looks, rate=1 / 500):
    visits = Visits(watchlist, lambda person: rate)
    decisions = [each for number, look in enumerate(looks) for each in visits.observe(1, number / 2, BOX, look)]
    return (decisions + visits.end(1, len(looks) / 2, BOX) + visits.advance(math.inf))[0]


@pytest.mark.parametrize(("pack", "condition"), MOST_MISSED)
def test_visits(recognizers, watchlists, faces, pack, condition):
    recognizer, watchlist, rng = recognizers[pack], watchlists[pack], np.random.default_rng(0)
    visits = []
    for _, face in faces:
        seen = (footage.find_filmed(recognizer.finder, frame) for frame in footage.film(face, condition, rng)[1:])
        visits.append([recognizer.describe(look, GLANCE) for look in seen if look])
    decisions = [decide(watchlist, looks) for looks in visits]
    assert [each.person for number, each in enumerate(decisions) if each.person not in (None, str(number))] == []
    assert sum(not each.person for each in decisions[:ENROLLED]) <= MOST_MISSED[pack, condition]
    assert sum(bool(decide(watchlist, looks, LOOSE).person) for looks in visits[ENROLLED:]) <= 1.5 * LOOSE * STRANGERS
    if (pack, condition) == ("opencv", "day"):
        assert sum(each.outcome == "unknown" for each in decisions[ENROLLED:]) >= 0.6 * STRANGERS
    assert sum(each.outcome == "unknown" for each in decisions[:ENROLLED]) <= (2 if pack == "opencv" else 6)


@pytest.mark.parametrize("pack", ["opencv", "builtin"])
def test_ears_and_backs_of_heads_match_nobody(shared, recognizers, watchlists, pack):
    recognizer, looks = recognizers[pack], []
    for path in sorted((shared / "data/pointing04").glob("*/person??1??+0+90.jpg")):
        photo = read_photo(path)
        for found in recognizers["opencv"].finder.detect(photo)[:1]:
            backwards = np.sign(found.centre[0] - found.points[2, 0]) * found.height
            for shift in ((0.5 * backwards, 0), (0.7 * backwards, 0), (0.4 * backwards, -0.4 * found.height)):
                mistaken = replace(found.moved(1, shift), score=0.9)
                looks.append(recognizer.describe(recognizer.finder.measure(photo, mistaken), GLANCE))
    assert len(looks) >= 18
    assert not any(decide(watchlists[pack], [look]).person for look in looks)


@pytest.mark.parametrize("people", [4, 30, 337])
def test_lists_alone_stay_calibrated_with_another_library(library, faces, people):
    recognizer = Recognizer(
        "builtin", library.first(people) if people < library.size else library, method="doppelganger"
    )
    watchlist = enrol(recognizer, faces[:ENROLLED])
    named = [decide(watchlist, [recognizer.describe(face)], LOOSE).person for _, face in faces[ENROLLED:]]
    assert sum(map(bool, named)) <= LOOSE * STRANGERS


def test_frontal_against_profile(shared, recognizers):
    recognizer = recognizers["opencv"]
    with (shared / "data/cfp-pairs.csv").open() as file:
        rows = list(csv.DictReader(file))[::10]
    scores = []
    for row in rows:
        found = [recognizer.finder.central_face(read_photo(shared / "data" / row[side])) for side in "ab"]
        scores.append(recognizer.compare(*map(recognizer.describe, found)).score if all(found) else 0)
    assert Roc.of(np.array(scores), np.array([row["same"] == "1" for row in rows])).equal_error <= 0.045
