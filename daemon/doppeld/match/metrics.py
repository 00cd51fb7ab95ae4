"""The pipeline's Prometheus metrics, and the port that serves them with /healthz and /readyz."""

import socket
import socketserver
import threading
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler
from typing import get_args

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from prometheus_client.metrics import disable_created_metrics
from prometheus_client.registry import Collector

from doppel.errors import DoppelError
from doppel.visits.decisions import Reason
from doppeld import config
from doppeld.match.dispatch import Dispatcher
from doppeld.status import Status
from doppeld.store.writer import Writer

FRAME_FATES = ("decoded", "idle", "shed", "corrupt")
STAGES = ("capture", "queue", "rank", "match", "store", "alert")


class Metrics(Collector):
    def __init__(self, status: Status, dispatcher: Dispatcher, writer: Writer) -> None:
        self._status, self._dispatcher, self._writer = status, dispatcher, writer
        self.people = 0
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        self.frames = Counter("doppeld_frames", "Frames, by what became of them", ["camera", "fate"], registry=registry)
        self.crops = Counter("doppeld_crops", "Crops that were ranked", ["camera"], registry=registry)
        self.tracks = Counter(
            "doppeld_tracks", "Visits, by outcome and reason", ["camera", "outcome", "reason"], registry=registry
        )
        self.face_height = Histogram(
            "doppeld_face_height_pixels",
            "The height of the face at each visit's decision",
            ["camera"],
            buckets=(20, 30, 40, 60, 90, 140),
            registry=registry,
        )
        self.latency = Histogram(
            "doppeld_stage_latency_seconds",
            "Time spent in each stage; for alert, from the deciding frame's arrival to the raised match",
            ["stage"],
            buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1, 3, 10),
            registry=registry,
        )
        for stage in STAGES:
            self.latency.labels(stage)

    def add_camera(self, camera: str) -> None:
        """A series must exist at zero for its first increase to show."""
        for fate in FRAME_FATES:
            self.frames.labels(camera, fate)
        for outcome in ("match", "unknown"):
            self.tracks.labels(camera, outcome, "")
        for reason in get_args(Reason):
            self.tracks.labels(camera, "undetermined", reason)
        self.crops.labels(camera)
        self.face_height.labels(camera)

    def collect(self) -> Iterable[Metric]:
        up = GaugeMetricFamily("doppeld_camera_up", "Whether a camera that is due to work does", labels=["camera"])
        last_frame = GaugeMetricFamily(
            "doppeld_camera_last_frame_timestamp_seconds", "When its newest frame arrived", labels=["camera"]
        )
        for name, camera in self._status.cameras.items():
            if camera.state != "paused":
                up.add_metric([name], camera.state == "up")
            last_frame.add_metric([name], camera.last_frame_at)
        depth = GaugeMetricFamily("doppeld_queue_depth", "Crops or events waiting for a stage", labels=["stage"])
        depth.add_metric(["rank"], self._status.queued_crops)
        depth.add_metric(["store"], self._writer.waiting_events)
        lost = CounterMetricFamily("doppeld_lost_jobs", "Crops on which a worker was lost", labels=["fate"])
        lost.add_metric(["redone"], self._dispatcher.redone)
        lost.add_metric(["abandoned"], self._dispatcher.abandoned)
        return (
            up,
            last_frame,
            depth,
            lost,
            CounterMetricFamily(
                "doppeld_events_dropped",
                "Events lost while the store could not be written",
                self._writer.dropped_events,
            ),
            GaugeMetricFamily("doppeld_workers", "Ranking workers that are alive", self._status.workers),
            GaugeMetricFamily("doppeld_watchlist_people", "People on the watchlist", self.people),
            GaugeMetricFamily("doppeld_store_up", "Whether events can be stored", not self._status.store_problem),
            GaugeMetricFamily(
                "doppeld_config_last_reload_successful",
                "Whether the settings that were last read are the ones running",
                not self._status.settings_refused,
            ),
            GaugeMetricFamily("doppeld_ready", "Whether the whole pipeline works", not self._status.problems()),
        )


class MetricsServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, settings: config.MetricsSettings, registry: CollectorRegistry, status: Status) -> None:
        self.registry, self.status = registry, status
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            where = f"{settings.host}:{settings.port}"
            raise DoppelError(f"cannot serve metrics on {where} ({error.strerror}): set [metrics] port") from None
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"http://{host}:{self.server_address[1]}/metrics"
        threading.Thread(target=self.serve_forever, name="metrics", daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """A scraper that hangs up is not worth a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: MetricsServer
    timeout = 10

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                self._reply(200, generate_latest(self.server.registry), CONTENT_TYPE_PLAIN_0_0_4)
            case "/healthz":
                self._verdict([] if self.server.status.is_alive() else ["the matcher is stuck"])
            case "/readyz":
                self._verdict(self.server.status.problems())
            case _:
                self.send_error(404)

    def _verdict(self, problems: list[str]) -> None:
        self._reply(503 if problems else 200, "".join(f"{line}\n" for line in problems or ["ok"]).encode())

    def _reply(self, code: int, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
        self.send_response(code)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Scrapes are routine."""
