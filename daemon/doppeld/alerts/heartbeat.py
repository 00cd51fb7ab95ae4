"""Ping an outside monitor only while everything works, so that it notices what this host cannot report."""

import contextlib
import logging
import threading
from collections.abc import Callable

from doppeld.alerts.destinations import SendError
from doppeld.alerts.destinations.web import WebClient
from doppeld.config import alerts

RECHECK_SECONDS = 1.0

log = logging.getLogger(__name__)


class Heartbeat(threading.Thread):
    def __init__(self, settings: alerts.HeartbeatSettings, is_well: Callable[[], bool]) -> None:
        super().__init__(name="heartbeat", daemon=True)
        self._settings = settings
        self._is_well = is_well
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        problem = ""
        with contextlib.closing(WebClient(self._settings)) as client:
            while not self._stopping.is_set():
                if not self._is_well():
                    self._stopping.wait(RECHECK_SECONDS)
                    continue
                try:
                    client.request("GET")
                    problem = ""
                except SendError as error:
                    if str(error) != problem:
                        log.warning("the heartbeat failed: %s", error)
                    problem = str(error)
                self._stopping.wait(self._settings.interval_seconds)
