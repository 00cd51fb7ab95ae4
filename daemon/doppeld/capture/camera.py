"""One camera's thread: decode, watch, and talk to the matcher."""

import contextlib
import itertools
import math
import os
import queue
import threading
import time
from collections import Counter

from doppel.arrays import Image
from doppel.finder import FaceFinder
from doppeld.capture.decoding import Decoder, Frame
from doppeld.capture.errors import SourceError
from doppeld.capture.health import DETAILS, Health
from doppeld.capture.reader import Reader
from doppeld.capture.recordings import start_time
from doppeld.capture.source import LONG_TIMEOUT, Arrival, VideoSource
from doppeld.capture.watcher import Watcher
from doppeld.transport import wire
from doppeld.transport.link import Endpoint, Link

REPORT_INTERVAL = 0.5
IDLE_LOOK_INTERVAL = 0.5
"""Looks at an empty scene are still sent this often, so that the matcher's clock moves on."""
CROP_CREDIT, NEWCOMER_CREDIT = 4, 16
"""How many crops a live camera may have waiting at the matcher. Others wait here, and give way to better."""
LATE_LOOK, LATE_PACKET = 0.1, 2.0
"""A live frame this many seconds old is not looked at; a packet that old is not even decoded."""
LOOK_ANYWAY = 0.59
NICENESS = 8
"""Many cameras' threads would otherwise crowd out the few workers, and hold up the alerts already on their way."""
KEYFRAME_PATIENCE = 10.0
WAKE_SECONDS = 2.0
GONE_SECONDS = 15.0
"""A camera that is down, and has shown nothing for this long, has its visits ended. Until then they may go on."""


class CameraThread(threading.Thread):
    """What live cameras and recordings share."""

    def __init__(self, plan: wire.CameraPlan, finder: FaceFinder, endpoint: Endpoint) -> None:
        super().__init__(name=f"camera {plan.name}", daemon=True)
        self.plan, self.stopping = plan, threading.Event()
        self.worked_at = time.monotonic()
        self.finished = False
        self._finder, self._link = finder, Link(endpoint)
        self._run = time.time_ns() // 1000
        self._ids = itertools.count(self._run // 1000 if plan.live else 1)  # live ids stay unique over restarts
        self._counts: Counter[str] = Counter()
        self._watcher: Watcher | None = None
        self._frame: Frame | None = None
        self._sent = wire.Look(plan.name, self._run, 0, -math.inf, 0.0, (0, 0))
        self._unanswered: dict[int, int] = {}
        """How many crops went with each look that the matcher has yet to take in."""
        self._preview = False
        self._awake_until = 0.0

    def run(self) -> None:
        with contextlib.closing(self._link):
            self._work()
            self.finished = True
            self.stopping.wait()

    def _work(self) -> None:
        raise NotImplementedError

    def _room(self) -> tuple[float, float]:
        """How many crops may be sent now, and how many if they are a track's first."""
        raise NotImplementedError

    def _idle_cells(self, decoder: Decoder) -> Image | None:
        is_wanted = self._preview or time.monotonic() < self._awake_until
        return self._watcher.watched_cells(decoder.idle) if self._watcher and not is_wanted else None

    def _look(self, frame: Frame) -> None:
        if self._watcher and self._watcher.size != frame.picture.size:
            self._conclude()
        self._watcher = self._watcher or Watcher(self.plan, self._finder, self._ids, frame.picture)
        self._watcher.look(frame.picture, frame.seconds)
        self._frame = frame
        self._send_look(self._watcher, frame, last=False)

    def _conclude(self) -> None:
        if self._watcher and self._frame:
            self._watcher.finish()
            self._send_look(self._watcher, self._frame, last=True)
        self._watcher = None

    def _send_look(self, watcher: Watcher, frame: Frame, last: bool) -> None:
        crops, tracks = watcher.take_crops(*self._room()), watcher.tracks()
        eventful = crops or tracks or last or self._sent.tracks or self._preview
        if eventful or frame.seconds - self._sent.seconds >= IDLE_LOOK_INTERVAL:
            self._sent = wire.Look(
                self.plan.name,
                self._run,
                self._sent.number + 1,
                frame.seconds,
                frame.seen_at,
                frame.picture.size,
                tracks,
                crops,
                last,
                took=time.monotonic() - frame.received,
                preview=frame.picture.preview() if self._preview else b"",
            )
            if self._link.send(self._sent):
                self._unanswered[self._sent.number] = len(crops)

    def _note_work(self) -> None:
        self.worked_at = time.monotonic()

    def _listen(self, timeout: float = 0.0) -> None:
        self._note_work()
        for message in self._link.receive(timeout):
            if isinstance(message, wire.Feedback):
                self._unanswered = {look: crops for look, crops in self._unanswered.items() if look > message.number}
                self._preview = message.preview
                if self._watcher:
                    self._watcher.feed(message.crop_requests)
            elif isinstance(message, wire.Wake):
                self._awake_until = time.monotonic() + WAKE_SECONDS


class Recording(CameraThread):
    """A scanned file. Each look waits for the answer to the one before, so the result never depends on timing."""

    def _work(self) -> None:
        try:
            with contextlib.closing(VideoSource(self.plan)) as source:
                self._play(source)
            report = wire.Report(self.plan.name, "ended")
        except SourceError as error:
            report = wire.Report(self.plan.name, "down", error.reason, str(error))
        self._room()
        self._link.send(report)

    def _play(self, source: VideoSource) -> None:
        decoder, arrival = Decoder(source, self.plan.looks_per_second, self._counts), None
        began_at = start_time(self.plan, source, self._note_work)
        for arrival in source.packets():
            self._note_work()
            arrival = arrival._replace(seen_at=began_at + arrival.seconds)
            for frame in decoder.frames(arrival, self._idle_cells(decoder)):
                self._look(frame)
            if self.stopping.is_set():
                return
        for frame in decoder.finish(arrival) if arrival else ():
            self._look(frame)
        if self._frame is None:
            raise SourceError("no_video", "it has no frame that can be decoded")
        self._conclude()

    def _room(self) -> tuple[float, float]:
        while self._unanswered and not self.stopping.is_set():
            self._listen(0.2)
        return math.inf, math.inf


class LiveCamera(CameraThread):
    def __init__(self, plan: wire.CameraPlan, finder: FaceFinder, endpoint: Endpoint) -> None:
        super().__init__(plan, finder, endpoint)
        self._health = Health()
        self._decoder: Decoder | None = None
        self._codec = ""
        self._failed = False
        """Since the last frame."""
        self._outage: SourceError | None = None
        self._undecoded_since = math.inf
        """When the first packet came that has led to no frame yet."""
        self._frame_at = time.monotonic()
        self._packet_at = self._reported_at = 0.0
        self._ended = False

    def _work(self) -> None:
        reader = Reader(self.plan, self.stopping)
        reader.start()
        os.nice(NICENESS)  # on Linux, of this thread alone
        while not self.stopping.is_set() and (self._ended or reader.is_alive() or not reader.deliveries.empty()):
            with contextlib.suppress(queue.Empty):
                delivery = reader.deliveries.get(timeout=0.2)
                if isinstance(delivery, Arrival):
                    self._take(delivery)
                else:
                    self._reconnect(delivery)
            self._note_work()
            if self._outage and self.worked_at - self._frame_at > GONE_SECONDS:
                self._conclude()
            if self.worked_at - self._reported_at >= REPORT_INTERVAL:
                self._listen()
                self._report()
        if not self.stopping.is_set():
            raise RuntimeError(f"{reader.name} has died")
        self._conclude()

    def _reconnect(self, delivery: VideoSource | SourceError | None) -> None:
        self._decoder, self._ended, self._undecoded_since = None, delivery is None, math.inf
        if isinstance(delivery, SourceError):
            # A connection that comes straight back is not worth an alert.
            if self._failed or time.monotonic() - self._frame_at > LONG_TIMEOUT:
                self._outage = delivery
            self._failed = True
            return
        if delivery is None or delivery.is_file:
            self._conclude()
        if delivery:
            self._decoder = Decoder(delivery, self.plan.looks_per_second, self._counts)
            self._codec = delivery.decoder.name

    def _take(self, arrival: Arrival) -> None:
        assert self._decoder
        self._packet_at = arrival.seen_at
        age = time.monotonic() - arrival.received
        if age > LATE_PACKET:
            self._decoder.skip_to_keyframe()
            self._counts["shed"] += 1
            return
        self._undecoded_since = min(self._undecoded_since, arrival.received)
        if arrival.received - self._undecoded_since > KEYFRAME_PATIENCE:
            self._outage = SourceError("no_keyframe", "it is connected, but has sent no keyframe that can be decoded")
        for frame in self._decoder.frames(arrival, self._idle_cells(self._decoder)):
            self._frame_at = self.worked_at = time.monotonic()
            self._failed, self._outage, self._undecoded_since = False, None, math.inf
            if age > LATE_LOOK and self._frame and frame.seconds - self._frame.seconds < LOOK_ANYWAY:
                self._counts["shed"] += 1
                continue
            self._health.check(frame.picture, frame.seconds)
            self._look(frame)

    def _room(self) -> tuple[float, float]:
        self._listen()
        waiting = sum(self._unanswered.values())
        return CROP_CREDIT - waiting, NEWCOMER_CREDIT - waiting

    def _report(self) -> None:
        state, reason, detail = self._condition()
        size = self._frame.picture.size if self._frame else (0, 0)
        report = wire.Report(self.plan.name, state, reason, detail, self._codec, size, self._packet_at, self._counts)
        if self._link.send(report):
            self._counts.clear()
        self._reported_at = time.monotonic()

    def _condition(self) -> tuple[wire.CameraState, str, str]:
        if self._ended:
            return "ended", "", ""
        if self._outage:
            return "down", self._outage.reason, str(self._outage)
        if fault := self._health.fault:
            return "down", fault, DETAILS[fault]
        return "up" if self._watcher and not self._failed else "starting", "", ""
