"""What a running matcher knows right now. Its loop writes; other threads only read and call methods."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from doppeld.clock import ExpiryClock

PREVIEW_SECONDS = 3.0
STALL_SECONDS = 5.0
"""A step on an alert's way that takes longer than this is stuck."""


@dataclass(frozen=True)
class LiveTrack:
    track: int
    box: tuple[float, float, float, float]
    """``x, y, width, height`` in the full-size frame."""
    pose: tuple[float, float, float] | None
    person_id: str | None
    unrecorded: bool = False
    """It is somebody who must not be named, and so nobody else."""


@dataclass
class CameraStatus:
    state: str = "starting"
    """``starting``, ``up``, ``down``, or ``paused`` outside its schedule."""
    reason: str = ""
    """Why it is down, as a code; see docs/events.md."""
    detail: str = ""
    """The same in words, never with a password."""
    last_frame_at: float = 0.0
    codec: str = ""
    width: int = 0
    height: int = 0
    tracks: list[LiveTrack] = field(default_factory=list)
    preview: bytes = b""
    """The newest JPEG, only while somebody watches."""
    preview_until: float = 0.0

    def watch(self) -> None:
        """Ask for previews during the next few seconds."""
        self.preview_until = time.monotonic() + PREVIEW_SECONDS


@dataclass
class Status:
    cameras: dict[str, CameraStatus] = field(default_factory=dict)
    """Replaced, never changed in place, when cameras come or go."""
    workers: int = 0
    queued_crops: int = 0
    crops_waited: float = 0.0
    """How long the oldest has waited for a worker."""
    looped_at: float = 0.0
    """When the matcher's loop last turned, on the monotonic clock."""
    recorded_at: float = math.inf
    """The same of the recorder, which takes events from there to the senders."""
    failing_destinations: Callable[[], dict[str, str]] = dict
    """Those that an alert would not reach now, and why."""
    store_problem: str = ""
    """Why events cannot be written, if they cannot."""
    frigate_problems: list[str] = field(default_factory=list)
    """They keep no alert from going out, so they are not among ``problems``."""
    settings_refused: bool = False
    """Whether the last reload, or a restart after a crash, left the old settings running."""
    clock: ExpiryClock = field(default_factory=ExpiryClock)
    reload_wanted: threading.Event = field(default_factory=threading.Event)
    """Set it to have doppeld.toml read again, as SIGHUP does."""

    def is_alive(self) -> bool:
        return time.monotonic() - self.looped_at < STALL_SECONDS

    def problems(self) -> list[str]:
        """What keeps the pipeline from working as a whole; empty when it does."""
        found = [
            f"camera {name} is {camera.state}"
            for name, camera in self.cameras.items()
            if camera.state in ("starting", "down")
        ]
        if not self.is_alive():
            found.append("the matcher is stuck")
        if not self.workers:
            found.append("no ranking worker is connected")
        elif self.crops_waited > STALL_SECONDS:
            found.append(f"the ranking workers are {self.crops_waited:.0f} s behind")
        if time.monotonic() - self.recorded_at > STALL_SECONDS:
            found.append("the recorder is stuck, so no alert is raised")
        found += [f"alerts do not reach {name}: {why}" for name, why in self.failing_destinations().items()]
        if self.store_problem:
            found.append(f"events cannot be stored: {self.store_problem}")
        return found
