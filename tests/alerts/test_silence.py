"""Faults that take minutes to show, on a clock that the test turns."""

import itertools
import math
import threading
import time
from datetime import datetime
from types import SimpleNamespace

import av
import cv2
import httpx
import pytest
from prometheus_client import CollectorRegistry

from alerts import footage
from doppel.errors import DoppelError
from doppeld import config
from doppeld.capture.health import Health, spoilt
from doppeld.capture.picture import Picture
from doppeld.config.cameras import CameraSettings
from doppeld.match import cameras
from doppeld.match.metrics import MetricsServer
from doppeld.processes import threads
from doppeld.status import Status
from doppeld.transport import wire


@pytest.fixture
def watch(monkeypatch):
    """One camera, due from 18:00 to 06:00, which reports that it is up. It is 17:00."""
    made = SimpleNamespace(now=datetime.fromisoformat("2030-01-01T17:00Z").timestamp(), events=[])
    monkeypatch.setattr(cameras, "time", SimpleNamespace(time=lambda: made.now, monotonic=lambda: made.now))
    made.status = Status(workers=1)
    keeper = cameras.Cameras(made.status, made.events.append)
    settings = {"front": CameraSettings(source="a.mp4", schedule={"time_zone": "UTC", "hours": ["18:00-06:00"]})}

    def run(seconds, reporting=True):
        for _ in range(seconds):
            made.now += 1
            if (plans := keeper.review(settings)) and reporting:
                keeper.take(wire.Report("front", "up"))
        return [plan.name for some in plans.values() for plan in some]

    made.run, made.told = run, lambda: [(event["type"], event["data"].get("reason")) for event in made.events]
    return made


def test_a_schedule_starts_and_stops_a_camera_without_an_alarm(watch):
    assert [watch.run(seconds) for seconds in (3599, 2, 12 * 3600)] == [[], ["front"], []]
    assert watch.events == []


def test_a_camera_counts_as_down_when_no_worker_could_name_its_faces(watch):
    watch.run(3700)
    watch.status.workers = 0
    watch.run(50)
    assert watch.events == []
    watch.run(20)
    watch.status.workers = 1
    watch.run(1)
    assert watch.told() == [("doppeld.camera.down", "no_worker"), ("doppeld.camera.up", None)]


def test_a_capture_that_falls_silent_is_reported(watch):
    watch.run(3700)
    watch.run(60, reporting=False)
    assert watch.told() == [("doppeld.camera.down", "no_capture")]


def test_a_suspend_is_reported_as_unwatched(watch):
    watch.run(5)
    watch.now += 599
    watch.run(5)
    assert [event["data"] for event in watch.events] == [{"since": "2030-01-01T17:00:05.000Z", "seconds": 600}]


def test_healthz_fails_when_the_loop_has_stopped_turning():
    status = Status(workers=1, looped_at=time.monotonic() + 60)
    with MetricsServer(config.MetricsSettings(port=0), CollectorRegistry(), status) as server:
        urls = [server.url.replace("metrics", probe) for probe in ("healthz", "readyz")]
        assert [httpx.get(url, trust_env=False).status_code for url in urls] == [200, 200]
        status.looped_at = time.monotonic() - 60
        assert [httpx.get(url, trust_env=False).status_code for url in urls] == [503, 503]
        server.shutdown()


def test_a_stuck_recorder_is_not_ready_and_in_the_end_stops_the_matcher(monkeypatch):
    assert Status(workers=1, looped_at=math.inf, recorded_at=time.monotonic() - 6).problems() == [
        "the recorder is stuck, so no alert is raised"
    ]
    ticks = iter([0, 500, 520, 540, 561])  # the leap is a pause of the whole process, and no thread's fault
    monkeypatch.setattr(threads, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    watch = threads.ThreadWatch([thread := threading.current_thread()])
    for _ in range(3):
        watch.review({thread.name: 0})
    with pytest.raises(DoppelError, match="thread is stuck"):
        watch.review({thread.name: 0})


def faults_in(path):
    health, found = Health(), set()
    with av.open(str(path)) as video:
        for frame in itertools.islice(video.decode(video=0), 0, None, 3):
            health.check(Picture(frame), frame.time)
            found.add(health.fault)
    return found


def test_a_frozen_picture_is_noticed_through_an_encoder_and_a_still_scene_is_not(tmp_path):
    assert faults_in(footage.frozen(tmp_path / "frozen.mp4", 100)) == {None, "frozen"}
    assert faults_in(footage.empty_hall(tmp_path / "still.mp4", 100)) == {None}


@pytest.mark.parametrize("name", ["chokepoint", "one-by-one"])
def test_real_footage_is_sound_by_day_and_at_dusk(shared, name):
    with av.open(str(shared / f"data/video/{name}.mp4")) as video:
        thumbnail = Picture(next(video.decode(video=0))).thumbnail
    assert spoilt(thumbnail) is spoilt(thumbnail // 5 + 16) is None
    assert spoilt(cv2.GaussianBlur(thumbnail, (0, 0), 2.5)) == "blurred"
