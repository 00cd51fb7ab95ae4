"""The settings of groups and cameras, as they reach events."""

from dataclasses import replace

import msgspec
import pytest

from doppel.faces.pose import Pose
from doppeld.config import Config
from doppeld.match.enrolled import EnrolledPeople
from doppeld.match.judge import Judge
from doppeld.transport import wire

BOX = (100, 100, 60, 80)


@pytest.fixture
def events(cast):
    """The events of one visit by Ann, of the group "vip", that passes the default threshold by ``excess``."""
    watchlist = cast.watchlist("ann")
    people = {"ann": {"id": "ann", "name": "Ann", "group": "vip"}}
    enrolled = EnrolledPeople(wire.Models("opencv", "", "fused", "cpu"), "", watchlist, people, None, 0, 0)

    def visit(excess, group=(), camera=(), adjustment=0.0):
        config = Config(groups={"vip": dict(group)}, cameras={"door": {"source": "rtsp://door/", **dict(camera)}})
        judge = Judge(0, replace(enrolled, adjustment=adjustment), config, config.cameras["door"])
        crop = wire.Crop(1, 0, BOX, Pose(0, 0, 0), 1, msgspec.Raw())
        look = wire.Look("door", 0, 1, 0, 0, (640, 360), (wire.TrackReport(1, BOX, 0),), (crop,))
        face = cast.scoring(watchlist, "ann", watchlist.threshold() + excess)
        found = judge.take(look, [(crop, face)]) + judge.conclude()
        return {each.event["type"].removeprefix("doppeld."): each.event["data"] for each in found}

    return visit


def test_a_group_or_a_camera_can_be_more_sensitive(events):
    assert list(events(-0.5)) == ["undetermined"]
    assert list(events(-0.5, group={"false_alert_rate": 0.05})) == ["match"]
    assert list(events(-0.5, camera={"false_alert_rate": 0.05})) == ["match"]


def test_the_sites_adjustment_raises_the_threshold(events):
    assert list(events(0.5)) == ["match"]
    assert list(events(0.5, adjustment=1.0)) == ["undetermined"]


def test_a_near_miss_is_reported_only_on_request(events):
    found = events(-0.5, group={"report_possible": True})
    assert [candidate["name"] for candidate in found["possible"]["candidates"]] == ["Ann"]
    assert "person" not in found["possible"] and "candidates" not in found["undetermined"]


def test_an_unrecorded_group_leaves_no_name(events):
    assert events(3, group={"record": False}) == {}
    assert list(events(-0.5, group={"record": False}, camera={"report_possible": True})) == ["undetermined"]


def test_an_unknown_has_the_zones_of_all_its_tracks_however_long_ago(cast):
    enrolled = EnrolledPeople(wire.Models("opencv", "", "fused", "cpu"), "", cast.watchlist("ann"), {}, None, 0, 0)
    strips = {"gate": (0, 0.25), "porch": (0.25, 0.35), "lawn": (0.6, 1)}
    zones = {name: [(a, 0), (b, 0), (b, 1), (a, 1)] for name, (a, b) in strips.items()}
    config = Config(cameras={"door": {"source": "rtsp://door/", "zones": zones}})
    judge, face, found = Judge(0, enrolled, config, config.cameras["door"]), cast.look("bob"), []
    for seconds, (track, x) in enumerate([(1, 100), (2, 160), *[(3, 220)] * 40]):
        box = (x, *BOX[1:])
        crop = wire.Crop(track, seconds, box, Pose(0, 0, 0), 1, msgspec.Raw())
        look = wire.Look("door", 0, 1, seconds, seconds, (640, 360), (wire.TrackReport(track, box, seconds),), (crop,))
        found += judge.take(look, [(crop, face)])
    assert [each.event["data"]["zones"] for each in found + judge.conclude()] == [["gate", "porch"]]
