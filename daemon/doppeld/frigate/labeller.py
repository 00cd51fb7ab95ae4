"""The thread that makes Frigate's sub-labels equal to what the store says, however long either was away."""

import contextlib
import time

from doppeld.config.frigate import FrigateSettings
from doppeld.frigate.client import FrigateClient
from doppeld.frigate.connection import Connection
from doppeld.store import frigate
from doppeld.store.database import Store

POLL_SECONDS = 0.25
"""Another process may erase somebody, so nothing signals that a label is due."""
LAYOUT_SECONDS = 60.0


class Labeller(Connection):
    def __init__(self, settings: FrigateSettings, store: Store) -> None:
        super().__init__("Frigate", settings)
        self._store = store
        self.detect_sizes: dict[str, tuple[int, int]] = {}
        self._layout_due = 0.0

    def note_restart(self) -> None:
        """Frigate's settings may have changed."""
        self._layout_due = 0.0

    def _work(self) -> None:
        self._layout_due = 0.0
        with contextlib.closing(FrigateClient(self.settings)) as client:
            while not self.stopping.is_set():
                if time.monotonic() >= self._layout_due:
                    self._layout_due = time.monotonic() + LAYOUT_SECONDS
                    self.detect_sizes = client.layout().detect_sizes()
                if label := frigate.next_due(self._store):
                    client.set_sub_label(*label)
                    frigate.note_written(self._store, label)
                self._note_success()
                self.stopping.wait(0 if label else POLL_SECONDS)
