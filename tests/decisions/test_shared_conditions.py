"""Photos from the camera that watches, among made-up people who all have something in common."""

import math
from dataclasses import replace

import pytest

from doppel.visits import Visits
from doppel.watchlist import Watchlist

FAMILY = ("ann", "beth", "cat", "dee")


def at_the_site(cast, name, **options):
    """The camera leaves its mark on the embedding, and a stronger one on the lists."""
    look, camera = cast.look(name, **options), cast.look("the camera", 1)
    embedding, likeness = 0.95 * look.embedding + 0.3 * camera.embedding, look.likeness + camera.likeness
    return replace(look, embedding=embedding, likeness=likeness / math.sqrt(2))


def visit(visits, number, look):
    """Whom it is named as. Each visit is somewhere else, and long after the last."""
    box, seconds = (100 * number, 0, 60, 80), 100.0 * number
    decisions = visits.observe(number, seconds, box, look) + visits.end(number, seconds, box)
    return (decisions + visits.advance(seconds + 50))[0].person


def look_alike(cast, watchlist, score, see):
    looks = (see("ann", cosine=step / 200) for step in range(20, 120))
    return min(looks, key=lambda look: abs(watchlist.score(watchlist.scorer.sign(look), "ann") - score))


def test_the_first_stranger_at_a_site_is_not_named_by_a_score_that_would_do_elsewhere(cast):
    elsewhere = Watchlist("opencv", "fused", {name: [cast.look(name)] for name in FAMILY})
    site = Watchlist("opencv", "fused", {name: [at_the_site(cast, name, clarity=0.8)] for name in FAMILY})
    assert visit(Visits(elsewhere), 0, look_alike(cast, elsewhere, 5, cast.look)) == "ann"
    assert visit(Visits(site), 0, look_alike(cast, site, 5, lambda *a, **k: at_the_site(cast, *a, **k))) is None
    assert visit(Visits(site), 0, at_the_site(cast, "ann")) == "ann"


@pytest.mark.parametrize(("passers_by", "known_origin", "named"), [(0, 0, "ann"), (10, 0, None), (0, 1, None)])
def test_one_persons_photo_is_found_out_from_passers_by_or_from_its_origin(cast, passers_by, known_origin, named):
    photos = {"ann": [at_the_site(cast, "ann", clarity=0.85)]}
    watchlist = Watchlist("opencv", "fused", photos, from_cameras={"ann": known_origin})
    visits = Visits(watchlist)
    for number in range(passers_by):
        assert visit(visits, number, at_the_site(cast, f"stranger {number}")) is None
    stranger = look_alike(cast, watchlist, 4.5, lambda *a, **k: at_the_site(cast, *a, **k))
    assert visit(visits, 99, stranger) == named


def test_the_familys_own_missed_visits_do_not_raise_their_threshold(cast):
    watchlist = Watchlist("opencv", "fused", {"ann": [cast.look("ann")]})
    clear, missed, weak = (look_alike(cast, watchlist, score, cast.look) for score in (7, 2.8, 3.6))
    missed = replace(missed, likeness=cast.look("ann").likeness)
    visits = Visits(watchlist)
    named = [visit(visits, number, missed if number % 4 == 3 else clear) for number in range(200)]
    assert named.count("ann") == 150
    assert visit(visits, 200, weak) == "ann"
