"""Which cameras a live matcher wants read, and one event each time one goes down or comes back."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from doppeld import events
from doppeld.config.cameras import CameraSettings
from doppeld.status import CameraStatus, Status
from doppeld.transport import wire

log = logging.getLogger(__name__)

SILENCE = 10.0
"""Seconds without word of a camera before it counts as down. A capture restarts well within this."""
START_GRACE = 20.0
"""Added to that when the matcher starts, since a slow machine is then loading every stage's models at once."""
NO_WORKER = 60.0
"""Seconds without a ranking worker before every camera counts as down, since nobody could be named."""
HELD_UP = 30.0
"""A pause this long between reviews, as when the machine is suspended, is reported as unwatched."""


def plan_for(name: str, camera: CameraSettings, live: bool = True) -> wire.CameraPlan:
    return wire.CameraPlan(
        name=name,
        source=camera.source.get_secret_value(),
        username=camera.username,
        password=camera.password.get_secret_value() if camera.password else None,
        transport=camera.transport,
        ca_file=str(camera.ca_file) if camera.ca_file else None,
        certificate_sha256=camera.certificate_sha256,
        video_size=camera.video_size,
        input_format=camera.input_format,
        frame_rate=camera.frame_rate,
        aspect_ratio=camera.aspect_ratio,
        rotate=camera.rotate,
        hardware_decoder=camera.hardware_decoder,
        looks_per_second=camera.looks_per_second,
        skip_idle_frames=camera.skip_idle_frames,
        min_face_height=camera.min_face_height,
        masks=tuple(tuple(mask) for mask in camera.masks),
        loop=camera.loop,
        live=live,
    )


class Cameras:
    def __init__(self, status: Status, record: Callable[[events.Event], object], left_down: Iterable[str] = ()) -> None:
        """``left_down`` are those that the last run reported down, and never up."""
        self._status, self._record, self._left_down = status, record, set(left_down)
        self._heard_at: dict[str, float] = {}
        """Only of the cameras that are due to work."""
        self._said_down: set[str] = set()
        self._reviewed_at = self._worker_at = math.inf
        self._grace_ends = time.monotonic() + START_GRACE

    def review(self, cameras: Mapping[str, CameraSettings]) -> dict[str, list[wire.CameraPlan]]:
        """Apply the schedules and notice silence. Returns what each capture should read now."""
        now = time.monotonic()
        if time.time() - self._reviewed_at > HELD_UP:  # the monotonic clock stands still in a suspend
            self._record(events.unwatched(self._reviewed_at, time.time()))
        self._reviewed_at = time.time()
        self._worker_at = now if self._status.workers else min(now, self._worker_at)
        self._status.cameras = {name: self._status.cameras.get(name) or CameraStatus() for name in cameras}
        due = [name for name, camera in cameras.items() if camera.is_scheduled(time.time())]
        for name in set(due) - set(self._heard_at):
            self._change(name, "starting")
        self._heard_at = {name: self._heard_at.get(name, max(now, self._grace_ends)) for name in due}
        for name in cameras.keys() - self._heard_at.keys():
            self._change(name, "paused")
        plans = defaultdict(list)
        for name in due:
            plans[cameras[name].capture].append(plan_for(name, cameras[name]))
            if self.is_silent(name):
                self._change(name, "down", "no_capture", f"the capture stage {cameras[name].capture} does not answer")
        return plans

    def is_silent(self, name: str) -> bool:
        return name not in self._heard_at or time.monotonic() - self._heard_at[name] > SILENCE

    def take(self, report: wire.Report) -> None:
        if report.camera not in self._heard_at:
            return
        self._heard_at[report.camera] = time.monotonic()
        camera = self._status.cameras[report.camera]
        camera.codec, (camera.width, camera.height) = report.codec, report.size
        camera.last_frame_at = report.last_frame_at or camera.last_frame_at
        if report.state == "ended":
            if camera.state != "paused":
                log.info("%s has played to its end", report.camera)
            self._change(report.camera, "paused", "ended", "its file has played to the end")
        elif report.state == "up" and time.monotonic() - self._worker_at > NO_WORKER:
            self._change(report.camera, "down", "no_worker", "no ranking worker is running, so nobody can be named")
        elif report.state != "starting" or camera.state != "down":  # it stays down until a frame proves otherwise
            self._change(report.camera, report.state, report.reason, report.detail)

    def _change(self, name: str, state: str, reason: str = "", detail: str = "") -> None:
        camera = self._status.cameras[name]
        camera.state, camera.reason, camera.detail = state, reason, detail
        if state == "down" and name not in self._said_down:
            self._said_down.add(name)
            data: events.CameraDownData = {"camera": name, "reason": reason, "detail": detail}
            self._record({**events.envelope(time.time(), name), "type": "doppeld.camera.down", "data": data})
        elif state == "up" and (name in self._said_down or name in self._left_down):
            self._said_down.discard(name)
            self._left_down.discard(name)
            self._record({**events.envelope(time.time(), name), "type": "doppeld.camera.up", "data": {"camera": name}})
