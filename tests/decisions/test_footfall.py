"""Generated sequences of people, against what must hold for every one of them."""

import itertools
import random
from collections import Counter

import pytest

from decisions.footfall import Footfall, Shown

ENROLLED, STRANGERS = ("ann", "beth", "cat", "dee"), ("ed", "finn", "gus", "hal")
KEEPING_STRANGERS = {"retention": {"unknown_face_hours": 1}}


def stay(rng):
    """How clear somebody is in each frame: poor as they arrive, and then either clear or never much better."""
    return [0.35] * rng.randrange(4) + [rng.choice((0.9, 0.9, 0.7, 0.5))] * rng.randrange(7, 14)


def close(camera, rng, names):
    """They step up to one spot, so soon after each other that the track often goes on."""
    track = 0
    for name in names:
        for number, clarity in enumerate(stay(rng)):
            camera.frame(Shown(track, name, 400 + 5 * number, clarity))
        camera.stay(pause := rng.choice((0.2, 0.4, 0.8, 1.4)))
        track += pause > 0.9


def jumping(camera, rng, names):
    """One track moves from face to face without a break."""
    for place, name in enumerate(names):
        clarity = rng.choice((0.9, 0.38)) if place == len(names) - 1 else 0.9
        for number in range(rng.randrange(11, 16)):
            camera.frame(Shown(0, name, 400 + 5 * number, clarity))


def crossing(camera, rng, names):
    """Two pass each other, and their tracks swap."""
    for pair, (left, right) in enumerate(zip(names[::2], names[1::2], strict=True)):
        swap = rng.randrange(7, 10)
        for step in range(swap + 12):
            tracks = (2 * pair, 2 * pair + 1)[:: 1 if step < swap else -1]
            offset = 30 * (step - swap)
            camera.frame(Shown(tracks[0], left, 450 + offset), Shown(tracks[1], right, 450 - offset))
        camera.stay(0.4)


def hidden(camera, rng, names):
    """Each is hidden for a while behind the next, who is then hidden in turn."""
    tracks = itertools.count()
    for behind, in_front in zip(names[::2], names[1::2], strict=True):
        for name in (behind, in_front, behind, in_front):
            track = next(tracks)
            for number, clarity in enumerate([0.35, *[0.9] * rng.randrange(3, 10)]):
                camera.frame(Shown(track, name, 400 + 8 * number, clarity))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("sequence", [close, jumping, crossing, hidden])
def test_everybody_gets_their_own_decision(cast, sequence, seed):
    rng, camera = random.Random(seed), Footfall(cast, cast.watchlist(*ENROLLED), settings=KEEPING_STRANGERS)
    names = rng.sample(ENROLLED + STRANGERS, 8)
    sequence(camera, rng, names)
    camera.finish()

    whose = {}
    for event, crops, _ in camera.findings:
        (whose[event["id"]],) = {crop.face.name for crop in crops}
    for event_id, _, crops in camera.amendments:
        assert {crop.face.name for crop in crops or ()} <= {whose[event_id]}
    assert set(whose.values()) == set(names)
    matches = [each.event for each in camera.findings if each.event["type"] == "doppeld.match"]
    assert all(match["data"]["person"]["name"] == whose[match["id"]] for match in matches)
    assert Counter(whose[match["id"]] for match in matches) == Counter(ENROLLED)
    unknown = Counter(whose[each.event["id"]] for each in camera.findings if each.event["type"] == "doppeld.unknown")
    assert set(unknown) <= set(STRANGERS) and max(unknown.values(), default=1) == 1


def test_a_settled_visit_costs_about_a_crop_a_second(cast):
    camera = Footfall(cast, cast.watchlist("ann"))
    camera.stay(10, Shown(1, "ann", 100), Shown(2, "bob", 600))
    assert 18 <= camera.crops <= 22


@pytest.mark.parametrize("name", ["ann", "bob"])
@pytest.mark.parametrize("tracks", [(1, 1, 1, 1), (1, 2, 3, 4)], ids=["one track", "a track for each frame"])
def test_a_stay_is_one_visit_with_frames_ten_seconds_apart(cast, name, tracks):
    camera = Footfall(cast, cast.watchlist("ann"), interval=10)
    for number, track in enumerate(tracks):
        camera.frame(Shown(track, name, 100 + 150 * number))
    assert len(camera.finish()) == 1
