"""What the running daemon stores of a visit after it has raised its event."""

import time

import cv2
import pytest

from doppeld.store import events
from doppeld.store.database import Store
from doppeld.store.faces import unpack_face
from doppeld.store.tallies import tallies_since
from doppeld.tools import scenes
from doppeld.tools.scenes import COLLINS, FPS, HOPPER, Walk, record, render
from rig import wait_for


def stored(store, event):
    return events.get_event(store, event["id"])


def test_an_alert_goes_at_once_and_its_event_then_gains_the_best_crops(installation, tmp_path):
    walk = Walk(HOPPER, 0.5, 5, heights=(90, 330))
    daemon = installation.run(record(tmp_path / "v.mp4", render([walk], 6)))
    (match,), store = daemon.wait_for_events("match"), Store(installation.home)
    duration = wait_for(lambda: stored(store, match).event["data"].get("duration"), "the visit's end")
    assert "duration" not in match["data"] and 2 < duration < 5.5
    heights = [
        unpack_face(*events.get_snapshot(store, match["id"], place)).height
        for place in range(stored(store, match).snapshots)
    ]
    assert heights[0] > 1.3 * match["data"]["box"][3]
    assert len(daemon.of_type("match")) == 1


def test_a_stranger_is_reported_while_there_and_superseded_once_named(installation, tmp_path):
    there = list(render([Walk(COLLINS, 0, 2, (0.4, 0.6), (200, 200))], 2))
    video = record(tmp_path / "v.mp4", (there + there[::-1]) * 15, preset="ultrafast")
    installation.configure(retention={"unknown_face_hours": 1}, cameras={"door": {"source": str(video)}})
    daemon, store = installation.run(), Store(installation.home)
    (unknown,) = daemon.wait_for_events("unknown")
    wait_for(lambda: events.list_events(store, events.Filter(outcomes=["unknown"]), limit=1))
    assert stored(store, unknown).snapshots

    installation.command("enroll", COLLINS.name, COLLINS.path)
    (match,) = daemon.wait_for_events("match")
    assert match["data"]["supersedes"] == unknown["id"]
    wait_for(lambda: stored(store, unknown).event["data"].get("superseded_by") == match["id"])
    assert not stored(store, unknown).snapshots
    assert [(tally.type, tally.visits) for tally in tallies_since(store, time.time() - 7200)] == [("doppeld.match", 1)]


@pytest.mark.parametrize(("portrait", "kind"), [(HOPPER, "doppeld.match"), (COLLINS, "doppeld.unknown")])
def test_a_framed_photo_is_announced_once_however_often_it_is_uncovered(installation, tmp_path, portrait, kind):
    (wall,) = render([Walk(portrait, 0, 1, (0.5, 0.5), (160, 160))], 1 / FPS)

    def frames():
        for number in range(24 * FPS):
            door = round((number / FPS % 12 - 2) * 150)  # it slides past, and covers the photo for about 5 s
            yield cv2.rectangle(wall.copy(), (door - 750, 0), (door, scenes.SIZE[1]), (40, 50, 70), cv2.FILLED)

    found = installation.records("scan", record(tmp_path / "v.mp4", frames()))
    assert [event["type"] for event in found] == [kind]
