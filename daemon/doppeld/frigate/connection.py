"""A thread that keeps trying one of Frigate's two services."""

import logging
import threading

from doppeld.alerts.destinations import SendError
from doppeld.config.frigate import FrigateSettings
from doppeld.store.errors import StoreError

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15.0

log = logging.getLogger(__name__)


class Connection(threading.Thread):
    def __init__(self, name: str, settings: FrigateSettings) -> None:
        super().__init__(name=name, daemon=True)
        self.settings, self.stopping = settings, threading.Event()
        self.problem = ""
        self._pause = FIRST_PAUSE

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._work()
            except (SendError, StoreError) as error:
                problem = f"{self.name}: {error}"
                if problem != self.problem:
                    log.warning("%s", problem)
                self.problem = problem
                self.stopping.wait(self._pause)
                self._pause = min(2 * self._pause, LONGEST_PAUSE)

    def _work(self) -> None:
        """Until it fails, or is stopped."""
        raise NotImplementedError

    def _note_success(self) -> None:
        if self.problem:
            log.info("%s works again", self.name)
        self.problem, self._pause = "", FIRST_PAUSE
