"""The settings of groups and cameras, as they reach events."""

from dataclasses import replace

import msgspec
import pytest

from decisions.footfall import Footfall, Shown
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


@pytest.mark.parametrize(("name", "kind"), [("ann", "doppeld.match"), ("bob", "doppeld.unknown")])
def test_each_zone_is_reported_once_whether_crossed_before_the_decision_or_after(cast, name, kind):
    strips = {"gate": (0, 0.15), "path": (0.15, 0.6), "porch": (0.6, 0.8), "lawn": (0.9, 1)}
    zones = {name: [(a, 0), (b, 0), (b, 1), (a, 1)] for name, (a, b) in strips.items()}
    camera = Footfall(cast, cast.watchlist("ann"), zones=zones)
    for x in range(50, 750, 20):
        camera.frame(Shown(1, name, x, clarity=0.9 if x > 200 else 0.0))
    found = [(event["type"], event["data"]["zones"], event["data"].get("entered")) for event in camera.finish()]
    assert found == [(kind, ["gate", "path"], None), (kind, ["porch"], True)]


def test_whoever_follows_on_the_same_track_does_not_inherit_zones(cast):
    camera = Footfall(cast, cast.watchlist("ann"), zones={"gate": [(0, 0), (0.2, 0), (0.2, 1), (0, 1)]})
    for x in range(50, 750, 20):
        camera.frame(Shown(1, "bob" if x < 400 else "ann", x))
    zones = {event["type"]: event["data"]["zones"] for event in camera.finish()}
    assert zones == {"doppeld.unknown": ["gate"], "doppeld.match": []}


def test_a_last_crop_that_reaches_a_fresh_judge_is_concluded(cast):
    judge = Footfall(cast, cast.watchlist("ann")).judge
    crop = wire.Crop(1, 0, BOX, Pose(0, 0, 0), 1, msgspec.Raw())
    found = judge.take(wire.Look("door", 0, 1, 0.9, 0, (640, 360)), [(crop, cast.look("bob", clarity=0.4))])
    found += judge.take(wire.Look("door", 0, 2, 5, 5, (640, 360)), [])
    assert [each.event["type"] for each in found] == ["doppeld.undetermined"]


def enrol(camera, cast, name):
    people = {name: {"id": name, "name": name, "group": "staff"}}
    camera.judge.enrolled = replace(camera.judge.enrolled, watchlist=cast.watchlist(name), people=people)


def test_a_match_says_which_unknown_it_supersedes(cast):
    camera = Footfall(cast, cast.watchlist("ann"))
    camera.stay(3, Shown(1, "bob", 100))
    enrol(camera, cast, "bob")
    camera.stay(1, Shown(1, "bob", 300))
    unknown, match = camera.finish()
    assert (unknown["type"], match["data"]["supersedes"]) == ("doppeld.unknown", unknown["id"])
    assert [amendment.event_id for amendment in camera.amendments] == [match["id"]]


def test_somebody_unrecorded_who_was_first_called_unknown_leaves_no_crops(cast):
    settings = {"groups": {"staff": {"record": False}}, "retention": {"unknown_face_hours": 1}}
    camera = Footfall(cast, cast.watchlist("ann"), settings=settings)
    camera.stay(3, Shown(1, "bob", 100))
    enrol(camera, cast, "bob")
    camera.stay(1, Shown(1, "bob", 300))
    assert [event["type"] for event in camera.finish()] == ["doppeld.unknown"]
    assert camera.amendments == []


@pytest.mark.parametrize(("name", "pictured"), [("ann", True), ("bob", False)])
def test_an_event_gains_the_duration_and_a_match_the_best_crops(cast, name, pictured):
    camera = Footfall(cast, cast.watchlist("ann"))
    for step in range(31):
        camera.frame(Shown(1, name, 100 + 10 * step, clarity=0.6 + step / 100, height=35 + 5 * step))
    (event,), (amendment,) = camera.finish(), camera.amendments
    assert event["data"]["box"][3] < 100
    assert (amendment.event_id, amendment.afterword) == (event["id"], {"duration": 6.0})
    assert (max((crop.box[3] for crop in amendment.crops), default=0) > 170) == pictured


@pytest.mark.parametrize("name", ["ann", "bob"])
def test_a_picture_is_announced_once_but_not_in_place_of_a_visitor(cast, name):
    camera = Footfall(cast, cast.watchlist("ann"))
    for track in range(3):
        camera.stay(3, Shown(track, name, 400))
        camera.stay(10)
    (picture,) = camera.findings
    assert [each.event_id for each in camera.amendments if each.afterword.get("motionless")] == [picture.event["id"]]
    camera.stay(2.4, Shown(7, name, 400))
    for x in range(400, 500, 20):
        camera.frame(Shown(7, name, x))
    assert [event["type"] for event in camera.finish()] == [picture.event["type"]] * 2


def test_a_named_visitor_at_an_unknown_pictures_spot_is_announced_at_once(cast):
    camera = Footfall(cast, cast.watchlist("ann"))
    camera.stay(3, Shown(1, "bob", 400))
    camera.stay(10)
    camera.frame(Shown(2, "ann", 400))
    assert [each.event["type"] for each in camera.findings] == ["doppeld.unknown", "doppeld.match"]
