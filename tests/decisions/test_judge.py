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
    assert camera.amendments[0] == (unknown["id"], {"superseded_by": match["id"]}, ())
    assert [amendment.event_id for amendment in camera.amendments[1:]] == [match["id"]]


def test_somebody_unrecorded_who_was_first_called_unknown_leaves_no_crops(cast):
    settings = {"groups": {"staff": {"record": False}}, "retention": {"unknown_face_hours": 1}}
    camera = Footfall(cast, cast.watchlist("ann"), settings=settings)
    camera.stay(3, Shown(1, "bob", 100))
    enrol(camera, cast, "bob")
    camera.stay(1, Shown(1, "bob", 300))
    (unknown,) = camera.finish()
    assert camera.amendments == [(unknown["id"], {}, ())]


@pytest.mark.parametrize(("name", "pictured"), [("ann", True), ("bob", False)])
def test_an_event_gains_the_duration_and_a_match_the_best_crops(cast, name, pictured):
    camera = Footfall(cast, cast.watchlist("ann"))
    for step in range(31):
        camera.frame(Shown(1, name, 100 + 10 * step, clarity=0.6 + step / 100, height=35 + 5 * step))
    (event,), (amendment,) = camera.finish(), camera.amendments
    assert event["data"]["box"][3] < 100
    assert (amendment.event_id, amendment.afterword) == (event["id"], {"duration": 6.0})
    assert (max((crop.box[3] for crop in amendment.crops or ()), default=0) > 170) == pictured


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


PORCH = {"porch": [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]}


def walk(camera, track, name, places, *others, clarity=0.9):
    for x in places:
        camera.frame(Shown(track, name, x, clarity), *others)


def kinds(camera):
    return [(event["type"].removeprefix("doppeld."), event["data"].get("entered", False)) for event in camera.finish()]


def test_somebodys_portrait_does_not_silence_them_nor_gain_their_crops(cast):
    camera, portrait = Footfall(cast, cast.watchlist("ann")), Shown(1, "ann", 800)
    for track in (2, 3):
        camera.stay(12, portrait)
        walk(camera, track, "ann", range(100, 400, 15), portrait)
    first, *visits = camera.finish()
    assert [event["type"] for event in (first, *visits)] == ["doppeld.match"] * 3
    (crops,) = (each.crops for each in camera.amendments if each.event_id == first["id"] and each.crops)
    assert {crop.track for crop in crops} == {1}


@pytest.mark.parametrize("name", ["ann", "bob"])
def test_somebody_who_stood_still_hides_nobody_who_stops_there_later(cast, name):
    camera = Footfall(cast, cast.watchlist("ann"))
    camera.stay(3, Shown(1, name, 400))
    for track, (later, places) in enumerate(
        [("ann", range(390, 422, 4)), ("cat", range(390, 422, 4)), ("dee", [412] * 50)], 2
    ):
        camera.stay(10)
        walk(camera, track, later, places)
    assert len(camera.finish()) == 4


def test_a_picture_is_not_announced_again_when_a_passer_by_drags_its_track_away(cast):
    camera = Footfall(cast, cast.watchlist("ann"))
    for track, name in enumerate(["bob", "cat", "dee"]):
        camera.stay(4, Shown(track, "ann", 400))
        walk(camera, track, name, range(430, 800, 30))
        camera.stay(10)
    assert kinds(camera) == [("match", False), *[("unknown", False)] * 3]


@pytest.mark.parametrize("clarity", [0.9, 0.35])
def test_a_follower_on_the_same_track_enters_no_zone_under_the_first_ones_name(cast, clarity):
    camera = Footfall(cast, cast.watchlist("ann"), zones=PORCH)
    walk(camera, 1, "ann", range(100, 440, 20))
    walk(camera, 1, "bob", range(440, 800, 20), clarity=clarity)
    match, *later = camera.finish()
    assert match["data"]["zones"] == [] and later and all("person" not in event["data"] for event in later)
    assert later[-1]["data"]["zones"] == ["porch"]


@pytest.mark.parametrize(("likeness", "clarity"), [(0.5, 0.9), (0.6, 0.6), (0.6, 0.5)])
def test_the_real_person_is_announced_after_a_look_alike_of_any_fair_clarity(cast, likeness, clarity):
    cast.relate("look-alike", "ann", likeness)
    cast.relate("ann today", "ann", 0.8)
    camera = Footfall(cast, cast.watchlist("ann"))
    walk(camera, 1, "look-alike", range(300, 420, 10), clarity=clarity)
    camera.stay(1.4)
    walk(camera, 2, "ann today", range(400, 550, 10))
    assert [(event["type"], event["data"]["track"]) for event in camera.finish()] == [
        ("doppeld.match", 1),
        ("doppeld.match", 2),
    ]


def test_zones_and_duration_are_the_persons_even_if_their_reflection_was_named_first(cast):
    camera = Footfall(cast, cast.watchlist("ann"), zones=PORCH)
    walk(camera, 1, "ann", (50, 60))
    for x in range(200, 700, 10):
        camera.frame(Shown(1, "ann", x / 5 + 30), Shown(2, "ann", x))
    assert kinds(camera)[:2] == [("match", False), ("match", True)]
    assert [each.afterword["duration"] for each in camera.amendments] == [pytest.approx(10.2)]


def test_an_unknowns_zone_entries_are_superseded_with_it(cast):
    camera = Footfall(cast, cast.watchlist("ann"), zones=PORCH)
    walk(camera, 1, "bob", range(100, 700, 20))
    enrol(camera, cast, "bob")
    walk(camera, 1, "bob", (700, 720))
    unknown, entry, match = camera.finish()
    assert [each.event_id for each in camera.amendments if each.crops == ()] == [unknown["id"], entry["id"]]
    assert match["data"]["zones"] == ["porch"]


def test_a_match_never_supersedes_a_match(cast):
    camera = Footfall(cast, cast.watchlist("ann"))
    for name in ("ann", "cat", "ann"):
        enrol(camera, cast, name)
        walk(camera, 1, "ann", (100, 150))
    assert [(event["type"], event["data"].get("supersedes")) for event in camera.finish()] == [
        ("doppeld.match", None)
    ] * 2


def test_a_crop_held_up_by_overload_is_the_outcome_of_its_track(cast):
    judge, found = Footfall(cast, cast.watchlist("ann")).judge, []
    report, crop = wire.TrackReport(1, BOX, 0, "overloaded"), wire.Crop(1, 0, BOX, Pose(0, 0, 0), 1, msgspec.Raw())
    for seconds, observations in ((0, []), (0.2, []), (0.4, [(crop, cast.look("ann"))])):
        found += judge.take(wire.Look("door", 0, 1, seconds, seconds, (640, 360), (report,)), observations)
    assert [each.event["type"] for each in found + judge.conclude()] == ["doppeld.match"]
