"""Which of Frigate's people gets which name, from its real messages."""

import json
import random

import pytest

from doppeld.config.cameras import CameraSettings
from doppeld.frigate.faceless import faceless_event
from doppeld.frigate.messages import Messages
from doppeld.frigate.pairing import MAX_FIGURES, Area, Face, Moment, Pairing, Verdict
from doppeld.transport import wire
from frigate.stand_in import DETECT, message

START = 1_800_000_000.0
ADA, BOB, STRANGER = Verdict("ada's match", "ada"), Verdict("bob's match", "bob"), Verdict("an unknown", None)


def face(x, verdict=None, top=0.22):
    return Face(Area(x - 0.02, top, x + 0.02, top + 0.08), verdict)


class Hall:
    def __init__(self):
        self.pairing, self.messages, self.labels, self.faceless = Pairing(), Messages(), {}, []

    def report(self, second, who, x, kind="update", late=0.1, **more):
        payload = message(kind, f"1-{who}", START + second, (x - 0.06, 0.2, x + 0.06, 0.9), **more)
        if found := self.messages.read(payload, START + second + late, {"hall": DETECT}):
            self.pairing.take_report(found[1])

    def look(self, second, *faces):
        self.pairing.take_look(Moment(START + second, faces), START + second)
        self.labels |= self.pairing.settle(START + second)
        self.faceless += self.pairing.take_faceless()

    def named(self, second=10):
        self.look(second)
        self.look(second + 2)
        return {frigate_id[2:]: event_id for frigate_id, event_id in self.labels.items() if event_id}


@pytest.fixture
def hall():
    return Hall()


def test_two_people_apart_each_get_their_own_name(hall):
    hall.report(0, "a", 0.2)
    hall.report(0, "b", 0.7)
    hall.look(0.2, face(0.7, BOB), face(0.2, ADA))
    assert hall.named() == {"a": ADA.event_id, "b": BOB.event_id}
    assert hall.faceless == []


@pytest.mark.parametrize(
    ("bodies", "faces"),
    [
        pytest.param([0.5, 0.55], [face(0.5, ADA)], id="two bodies at the face"),
        pytest.param([0.5], [face(0.47, ADA), face(0.53)], id="two faces at the body"),
        pytest.param([0.5], [face(0.5, ADA, top=0.5)], id="a child before somebody's chest"),
        pytest.param([0.2], [face(0.7, ADA)], id="the only body is elsewhere"),
    ],
)
def test_in_doubt_nobody_is_named(hall, bodies, faces):
    for number, x in enumerate(bodies):
        hall.report(0, number, x)
    hall.look(0.2, *faces)
    assert hall.named() == {}


def test_somebody_who_has_just_gone_does_not_get_the_next_one_s_name(hall):
    hall.report(0, "gone", 0.5)
    hall.look(3, face(0.5, ADA))
    assert hall.named(5) == {}
    hall.report(0.5, "gone", 0.5, "end", late=7)
    assert hall.named() == {}


def test_somebody_who_stands_still_is_named_once_frigate_sees_them_again(hall):
    hall.report(0, "a", 0.5)
    hall.look(3, face(0.5, ADA))
    hall.report(9, "a", 0.5, stationary=True)
    assert hall.named() == {"a": ADA.event_id}
    assert not hall.pairing.has_somebody_moving


def test_without_word_of_moves_an_old_box_could_be_anywhere(hall):
    hall.report(0, "b", 0.1, path_data=None)
    hall.report(4, "a", 0.7, path_data=None)
    hall.look(4, face(0.7, ADA))
    assert hall.named() == {}


@pytest.mark.parametrize("other", [BOB, STRANGER])
def test_an_event_that_shows_two_people_loses_its_name(hall, other):
    hall.report(0, "a", 0.5)
    hall.look(0, face(0.5, ADA))
    assert hall.named(2) == {"a": ADA.event_id}
    hall.report(5, "a", 0.8)
    hall.look(5, face(0.8, other))
    assert hall.named() == {}


def test_a_match_that_supersedes_an_unknown_names_them(hall):
    hall.report(0, "a", 0.5)
    hall.look(0, face(0.5))
    hall.pairing.take_verdict(START, face(0.5, STRANGER), None, START)
    assert hall.named(2) == {}
    hall.report(5, "a", 0.5)
    hall.look(5, face(0.5))
    hall.pairing.take_verdict(START + 5, face(0.5, ADA), STRANGER.event_id, START + 5.5)
    assert hall.named() == {"a": ADA.event_id}


def test_people_who_cross_or_follow_are_never_named_wrongly():
    """The two programs' pictures are up to half a second apart, and the second person may never show a face."""
    rng, right = random.Random(1), 0
    for _ in range(300):
        hall, offset, told = Hall(), rng.uniform(-0.5, 0.5), {}
        paths = {who: (rng.uniform(0.1, 0.9), rng.uniform(0.1, 0.9)) for who in "ab"}
        shown = {"a": ADA, "b": BOB} if rng.random() < 0.5 else {"a": ADA}
        for step in range(20):
            places = {who: start + (end - start) * step / 20 for who, (start, end) in paths.items()}
            for who, x in places.items():
                if abs(x - told.get(who, -1)) > 0.06:
                    told[who] = x
                    hall.report(step / 5, who, x)
            hall.look(step / 5 + offset, *(face(places[who], verdict) for who, verdict in shown.items()))
        named = hall.named()
        assert named.items() <= {"a": ADA.event_id, "b": BOB.event_id}.items()
        right += "a" in named
    assert right > 180


def test_only_somebody_who_moved_and_showed_no_face_is_reported_and_once(hall):
    for kind, second in (("new", 0), ("end", 2)):
        hall.report(second, "hooded", 0.2, kind)
        hall.report(second, "coat", 0.5, kind, position_changes=0)
        hall.report(second, "seen", 0.8, kind)
        hall.look(second, face(0.8))
    hall.report(3, "lingering", 0.35)
    hall.named()
    assert [figure.last.frigate_id for figure in hall.faceless] == ["1-hooded"]
    hall.named(40)
    assert [figure.last.frigate_id for figure in hall.faceless] == ["1-hooded", "1-lingering"]

    look, left = wire.Look("hall", 1, 1, 9.0, START + 9, (1000, 500)), [(0, 0), (0.4, 0), (0.4, 1), (0, 1)]
    data = faceless_event(hall.faceless[0], CameraSettings(source="x", zones={"gate": left}), look)["data"]
    assert (data["reason"], data["zones"], data["box"]) == ("no_face", ["gate"], [141, 100, 119, 350])
    assert faceless_event(hall.faceless[0], CameraSettings(source="x", masks=[left]), look) is None


def test_a_restart_ends_everybody(hall):
    hall.report(0, "a", 0.5)
    hall.look(0)
    hall.pairing.lose_sight()
    assert not hall.pairing.has_somebody_moving
    hall.report(5, "b", 0.5)
    hall.look(5, face(0.5, ADA))
    assert (hall.named(40), hall.faceless) == ({"b": ADA.event_id}, [])


def test_a_box_turns_with_the_picture():
    assert Area(0, 0, 0.25, 0.5).turned(90) == Area(0.5, 0, 1, 0.25)
    assert Area(0, 0, 0.25, 0.5).turned(270) == Area(0, 0.75, 0.5, 1)


@pytest.mark.parametrize(
    "change", [{"label": "car"}, {"camera": "other"}, {"id": "../restart"}, {"box": [1, 2]}, {"frame_time": 1e300}]
)
def test_other_messages_are_ignored(change):
    sent = json.loads(message("new", "1-a", START, (0, 0, 1, 1)))
    sent["after"] |= change
    assert Messages().read(json.dumps(sent).encode(), START, {"hall": DETECT}) is None


@pytest.mark.parametrize("was_heard", [True, False])
def test_the_old_box_in_an_event_s_end_does_not_set_the_clock(hall, was_heard):
    if was_heard:
        hall.report(0, "gone", 0.5)
    hall.look(62, face(0.5, ADA))
    hall.report(57, "gone", 0.5, "end", late=5)
    assert hall.named(64) == {}


def test_a_flood_of_people_is_not_all_remembered(hall):
    for number in range(2 * MAX_FIGURES):
        hall.report(0, number, 0.2)
    hall.look(0)
    hall.named(40)
    assert len(hall.faceless) == MAX_FIGURES
