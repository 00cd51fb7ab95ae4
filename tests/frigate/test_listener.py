"""From the matcher's looks and Frigate's messages to the names in Frigate."""

import time

import pytest

from console.support import hopper, visit
from doppeld.config.cameras import CameraSettings
from doppeld.config.console import Retention
from doppeld.config.frigate import FrigateSettings
from doppeld.frigate import pairing
from doppeld.frigate.labeller import Labeller
from doppeld.frigate.listener import Listener
from doppeld.status import LiveTrack
from doppeld.store import changes
from doppeld.store.events import add_event, rate_event
from doppeld.transport import wire
from frigate.stand_in import message
from rig import wait_for

SIZE = (1000, 1000)


class Hall:
    """Each track stands at a tenth of the picture's width times its number."""

    def __init__(self, frigate, store):
        self.frigate, self.store, self.person = frigate, store, hopper(store)
        self.labeller = Labeller(FrigateSettings(**frigate.settings()), store)
        self.listener = Listener(self.labeller, self, lambda event: None)
        self.listener.cameras = {"door": CameraSettings(source="x", frigate_camera="hall")}

    def submit(self, change):
        with self.store.write():
            changes.apply(self.store, change, Retention())

    def look(self, *tracks, raised=(), ago=0, unrecorded=False):
        person = None if unrecorded else self.person.id
        live = [LiveTrack(track, self._box(track), None, person, unrecorded) for track in tracks]
        self.listener.offer(wire.Look("door", 1, 1, 0.0, time.time() - ago, SIZE), live, raised)

    def match(self, track, *others):
        """It was a while ago, before Frigate saw anybody."""
        event = visit("doppeld.match", self.person, ago=5, track=track, box=self._box(track))
        add_event(self.store, event, (), Retention())
        self.look(track, *others, raised=[event], ago=5)
        return event["id"]

    def wait_for_name(self, track, *others):
        def is_named():
            for each in (*others, track):
                body = (each / 10 - 0.06, 0.2, each / 10 + 0.06, 0.9)
                self.frigate.sub_labels.setdefault(f"{each}-a", None)
                self.frigate.publish(message("update", f"{each}-a", time.time(), body))
            self.look(track, *others)
            return self.frigate.sub_labels[f"{track}-a"]

        wait_for(is_named)

    def _box(self, track):
        return track * 100 - 20, 220, 40, 80


@pytest.fixture
def hall(frigate, store, monkeypatch):
    monkeypatch.setattr(pairing, "REPORT_DELAY", 0.2)
    made = Hall(frigate, store)
    made.labeller.start()
    wait_for(lambda: made.labeller.detect_sizes)
    made.listener.start()
    yield made
    for thread in (made.labeller, made.listener):
        thread.stopping.set()
        thread.join()


def test_a_name_that_is_cleared_during_a_review_item_leaves_it_when_it_ends(hall, frigate, store):
    frigate.sub_labels["9-named-by-hand"] = "Bob"
    frigate.open_review_item()
    match = hall.match(2)
    hall.wait_for_name(2)
    rate_event(store, "ada", match, 1)
    wait_for(lambda: not frigate.sub_labels["2-a"])
    assert hall.person.name in frigate.review_item.values()
    frigate.end_review_item()
    wait_for(lambda: list(frigate.review_item.values()) == ["Bob"])


def test_a_look_alike_s_label_follows_their_own_match(hall, frigate, store):
    mistake = hall.match(2)
    hall.match(7, 2)
    hall.wait_for_name(2)
    rate_event(store, "ada", mistake, 1)
    wait_for(lambda: not frigate.sub_labels["2-a"])


def test_a_second_face_that_only_repeats_a_match_is_not_named_beside_it(hall, frigate):
    hall.match(2)
    hall.wait_for_name(2, 7)  # of two that are due, the higher id is written first
    assert frigate.sub_labels["7-a"] is None


def test_a_name_is_taken_back_when_its_event_goes_on_with_somebody_unrecorded(hall):
    hall.match(1)
    hall.wait_for_name(1)

    def is_cleared():
        hall.frigate.publish(message("update", "1-a", time.time(), (0.04, 0.2, 0.16, 0.9)))
        hall.look(1, unrecorded=True)
        return not hall.frigate.sub_labels["1-a"]

    wait_for(is_cleared)
