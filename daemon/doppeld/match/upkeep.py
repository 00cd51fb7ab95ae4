"""The matcher's chores that wait for the disk, each on a thread of its own."""

import logging
import time

from doppeld.processes.threads import Repeater
from doppeld.status import Status
from doppeld.store.errors import StoreBusyError, StoreError
from doppeld.store.retention import sweep
from doppeld.store.writer import Writer

log = logging.getLogger(__name__)

SWEEP_INTERVAL = 60.0


class Upkeep:
    def __init__(self, writer: Writer, status: Status) -> None:
        self._writer, self._status = writer, status
        self._sweep_due = 0.0
        self._sweep_failure = ""
        self.threads = (Repeater("sweep", self._sweep, 1.0), Repeater("spool", writer.keep_spool, 0.2))

    def start(self) -> None:
        for thread in self.threads:
            thread.start()

    def stop(self) -> None:
        for thread in self.threads:
            thread.stop()

    def review(self) -> None:
        """Say whether the store works."""
        problem = self._writer.problem() or self._sweep_failure
        if problem and not self._status.store_problem:
            log.error(
                "Cannot write to the store (%s); alerts still go out, and events wait until it is mended", problem
            )
        elif self._status.store_problem and not problem:
            log.info("The store can be written again")
        self._status.store_problem = problem

    def _sweep(self) -> None:
        if time.monotonic() < self._sweep_due:
            return
        try:
            if sweep(self._writer.store, self._writer.retention, self._status.clock.now()):
                self._sweep_due = time.monotonic() + SWEEP_INTERVAL
            self._sweep_failure = ""
        except StoreBusyError:
            pass  # the writer tells of a lock that lasts
        except (StoreError, OSError) as error:
            self._sweep_failure = str(error)
