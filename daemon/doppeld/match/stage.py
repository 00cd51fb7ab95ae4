"""The live matcher's process: its loop, and the services that run beside it."""

import contextlib
import functools
import logging
import signal
import threading
import time
from collections.abc import Callable, Mapping

from doppel.errors import DoppelError
from doppeld import events
from doppeld.alerts.delivery import Delivery
from doppeld.clock import ExpiryClock
from doppeld.config import Config
from doppeld.config.cameras import CameraSettings
from doppeld.config.running import RunningSettings
from doppeld.frigate.bridge import Bridge
from doppeld.match.cameras import Cameras
from doppeld.match.enrolled import WatchlistReloader
from doppeld.match.faults import Faults, left_down
from doppeld.match.findings import Finding
from doppeld.match.hub import Asked, Hub, Item, Ranked
from doppeld.match.judge import Judge
from doppeld.match.metrics import FRAME_FATES, Metrics, MetricsServer
from doppeld.match.recorder import Recorder
from doppeld.match.upkeep import Upkeep
from doppeld.processes.lifecycle import Lifecycle
from doppeld.processes.threads import ThreadWatch
from doppeld.status import Status
from doppeld.store.changes import NewEvent
from doppeld.store.database import Store
from doppeld.store.writer import Writer
from doppeld.transport import wire
from doppeld.transport.gate import Gate
from doppeld.transport.link import LOCAL_ADDRESS
from doppeld.web.server import WebServer

log = logging.getLogger(__name__)

JOB_DEADLINE = 1.5
REVIEW_INTERVAL = 0.5
WORKER_PATIENCE = 8.0
"""Cameras start once a worker is ready, or after this many seconds without."""


class Matcher:
    def __init__(
        self, store: Store, sources: Mapping[str, CameraSettings], show: Callable[[events.Event], object]
    ) -> None:
        """If there are ``sources``, they are watched in place of the configured cameras."""
        self._store, self._sources = store, sources
        self._settings = RunningSettings(store.home)
        self._config = config = self._running_config()
        self._status = Status(looped_at=time.monotonic(), clock=ExpiryClock(store.setting("expiry_clock")))
        self._reloader = WatchlistReloader(store, config.method, config.provider)
        self._enrolled = self._reloader.enrolled
        self._hub = Hub(store.home, self._enrolled.models, self._enrolled.fingerprint, JOB_DEADLINE)
        self._writer = Writer(store, config.retention)
        self._metrics = Metrics(self._status, self._hub.dispatcher, self._writer)
        self._delivery = Delivery(self._writer, config, self._status, self._metrics.registry)
        self._web = WebServer(store, config, self._status)
        self._writer.on_stored = self._announce
        self._recorder = Recorder(self._writer, self._delivery, self._status, self._metrics, show)
        self._upkeep = Upkeep(self._writer, self._status)
        self._faults = Faults(self._writer, self._status, self._recorder.record)
        self._frigate = Bridge(self._writer, self._status, self._recorder.record)
        self._cameras = Cameras(self._status, self._recorder.record, left_down(self._writer, config.cameras))
        self._watch: ThreadWatch | None = None
        self._judges: dict[str, Judge] = {}
        # Looking a series up costs more than adding to it.
        self._latency = functools.cache(self._metrics.latency.labels)
        self._crops = functools.cache(self._metrics.crops.labels)
        self._frames = functools.cache(self._metrics.frames.labels)
        self._cameras_start_at = time.monotonic() + WORKER_PATIENCE

    def serve(self, lifecycle: Lifecycle) -> None:
        signal.signal(signal.SIGHUP, lambda *_: self._status.reload_wanted.set())
        with contextlib.ExitStack() as running:
            self._start(running)
            lifecycle.ready()
            review_due = 0.0
            while lifecycle.running():
                for item in self._hub.turn(0.1):
                    self._take(item)
                self._status.looped_at = time.monotonic()
                first_worker = self._hub.dispatcher.workers and not self._status.workers
                self._status.workers, self._status.queued_crops = (
                    self._hub.dispatcher.workers,
                    self._hub.dispatcher.depth,
                )
                if self._reloader.enrolled is not self._enrolled:
                    self._change_enrolled()
                if self._status.reload_wanted.is_set():
                    self._status.reload_wanted.clear()
                    self._reload()
                if self._status.looped_at >= review_due or first_worker:
                    review_due = self._status.looped_at + REVIEW_INTERVAL
                    self._review()
            self._finish()

    def _start(self, running: contextlib.ExitStack) -> None:
        self._hub.bind(LOCAL_ADDRESS)
        running.callback(self._hub.close)
        if self._config.nodes.enabled:
            gate = running.enter_context(contextlib.closing(Gate(self._store, self._config.nodes)))
            log.info("Nodes: %s", self._hub.admit(gate))
        server = running.enter_context(MetricsServer(self._config.metrics, self._metrics.registry, self._status))
        self._review()
        threads = threading.enumerate()  # so far, all are meant to last
        for service in (self._web, self._writer, self._upkeep, self._delivery, self._recorder):
            service.start()
            running.callback(service.stop)
        running.callback(self._frigate.stop)
        self._reloader.start()
        threads += [self._writer, self._recorder, self._reloader]
        self._watch = ThreadWatch([*threads, *self._web.threads, *self._upkeep.threads, *self._delivery.threads])
        self._save_settings()
        if (state := self._settings_state()).refusal or state.differences:
            self._status.settings_refused = True
            log.warning("Restarted on the settings that last ran; `doppeld reload` takes up those in doppeld.toml")
        log.info("Metrics: %s", server.url)
        if self._web.url:
            log.info("Console: %s", self._web.url)

    def _finish(self) -> None:
        """Take in what is still on its way, briefly, and give every open visit its event."""
        deadline = time.monotonic() + 1.0
        while time.monotonic() < deadline:
            items = list(self._hub.turn(0.05))
            for item in items:
                self._take(item)
            if not items and not (self._hub.dispatcher.depth and self._hub.dispatcher.workers):
                break
        for camera in list(self._judges):
            self._conclude(camera)

    def _take(self, item: Item) -> None:
        if isinstance(item, Asked):
            self._hub.reply(item, self._reload() if item.request.reload else self._settings_state())
        elif isinstance(item, wire.Observation):
            self._latency("rank").observe(item.took)
        elif isinstance(item, wire.Report):
            self._cameras.take(item)
            for fate, count in item.frames.items():
                if fate in FRAME_FATES and count > 0:
                    self._frames(item.camera, fate).inc(count)
        elif item.look.camera in self._config.cameras:
            self._judge(item)

    def _judge(self, ranked: Ranked) -> None:
        look, started = ranked.look, time.monotonic()
        camera, status = self._config.cameras[look.camera], self._status.cameras[look.camera]
        if look.camera in self._judges and self._judges[look.camera].run != look.run:
            self._conclude(look.camera)
        if look.camera not in self._judges:
            self._judges[look.camera] = Judge(look.run, self._enrolled, self._config, camera)
        judge = self._judges[look.camera]
        judge.enrolled, judge.config, judge.camera = self._enrolled, self._config, camera
        findings = judge.take(look, ranked.observations)
        self._hub.answer(ranked, judge.crop_requests(), preview=started < status.preview_until)
        status.tracks, status.preview = judge.live_tracks(), look.preview
        took = time.monotonic() - started
        self._record(judge, findings, age=look.took + ranked.waited + took)
        self._frigate.take(look, status.tracks, [finding.event for finding in findings])
        self._latency("capture").observe(look.took)
        if ranked.observations:
            self._crops(look.camera).inc(len(ranked.observations))
            self._latency("queue").observe(ranked.waited)
            self._latency("match").observe(took)

    def _conclude(self, camera: str) -> None:
        judge = self._judges.pop(camera)
        self._record(judge, judge.conclude(), age=None)
        if status := self._status.cameras.get(camera):
            status.tracks, status.preview = [], b""

    def _record(self, judge: Judge, findings: list[Finding], age: float | None) -> None:
        for event, crops, decision in findings:
            self._recorder.record(event, crops, age)
            if events.is_visit(event):
                camera = event["data"]["camera"]
                self._metrics.tracks.labels(camera, decision.outcome, decision.reason or "").inc()
                self._metrics.face_height.labels(camera).observe(decision.box[3])
        for amendment in judge.take_amendments():
            self._recorder.amend(amendment)

    def _change_enrolled(self) -> None:
        enrolled = self._reloader.enrolled
        if enrolled.models != self._enrolled.models:  # old signatures must never meet the new watchlist
            for camera in list(self._judges):
                self._conclude(camera)
            self._hub.use(enrolled.models, enrolled.fingerprint)
        self._enrolled = enrolled

    def _review(self) -> None:
        for name in self._config.cameras.keys() - self._status.cameras.keys():
            self._metrics.add_camera(name)
        self._metrics.people = len(self._enrolled.watchlist)
        plans = self._cameras.review(self._config.cameras)
        if self._status.workers or time.monotonic() >= self._cameras_start_at:
            self._cameras_start_at = 0.0
        self._hub.assign(plans, tell=not self._cameras_start_at)
        for camera in [camera for camera in self._judges if self._cameras.is_silent(camera)]:
            self._conclude(camera)
        self._status.crops_waited = self._hub.longest_wait()
        if self._watch:
            self._upkeep.review()
            self._hub.wake(self._frigate.review(self._config))
            self._faults.review(self._config.alerts)
            self._save_settings()
            self._watch.review({"recorder": self._status.recorded_at, "console": self._web.served_at})

    def _announce(self, new: NewEvent) -> None:
        self._metrics.latency.labels("store").observe(max(0, time.time() - new.raised_at))
        self._web.announce(new.event)

    def _reload(self) -> wire.SettingsState:
        try:
            self._settings.reload()
        except DoppelError as error:
            self._status.settings_refused = True
            log.error("Keeping the old settings: %s", error)
            return wire.SettingsState(refusal=str(error))
        self._status.settings_refused = False
        self._config = config = self._running_config()
        self._delivery.reconfigure(config)
        self._web.reconfigure(config)
        self._writer.retention = config.retention
        self._reloader.method, self._reloader.provider = config.method, config.provider
        self._review()
        if (state := self._settings_state()).differences:
            log.warning("A change to %s takes effect at the next start", " and ".join(state.differences))
        log.info("Settings reloaded")
        return state

    def _settings_state(self) -> wire.SettingsState:
        try:
            return wire.SettingsState(differences=self._settings.differences())
        except DoppelError as error:
            return wire.SettingsState(refusal=str(error))

    def _save_settings(self) -> None:
        with contextlib.suppress(OSError):  # on a full disk, the next review tries again
            self._settings.save()

    def _running_config(self) -> Config:
        config = self._settings.config
        return config.model_copy(update={"cameras": self._sources}) if self._sources else config
