"""The matcher's one handle on Frigate."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from doppeld import events
from doppeld.config import Config
from doppeld.status import LiveTrack, Status
from doppeld.store.writer import Writer
from doppeld.transport import wire

if TYPE_CHECKING:
    from doppeld.frigate.connection import Connection
    from doppeld.frigate.listener import Listener


class Bridge:
    """No method waits for the network or the store."""

    def __init__(self, writer: Writer, status: Status, record: Callable[[events.Event], object]) -> None:
        self._writer, self._status, self._record = writer, status, record
        self._listener: Listener | None = None
        self._threads: list[Connection] = []

    def review(self, config: Config) -> list[str]:
        """Follow the settings. Returns the cameras to keep awake."""
        if not all(thread.is_alive() and thread.settings == config.frigate for thread in self._threads):
            self.stop()
        # A successor waits until they have gone, or an old name could overtake its own clearing.
        if not any(thread.is_alive() for thread in self._threads):
            self._start(config)
        self._status.frigate_problems = [thread.problem for thread in self._threads if thread.problem]
        if not self._listener:
            return []
        self._listener.cameras = {name: camera for name, camera in config.cameras.items() if camera.frigate_camera}
        return self._listener.occupied

    def take(self, look: wire.Look, tracks: Sequence[LiveTrack], raised: Sequence[events.FaceEvent]) -> None:
        if self._listener and look.camera in self._listener.cameras:
            self._listener.offer(look, tracks, raised)

    def stop(self) -> None:
        self._listener = None
        for thread in self._threads:
            thread.stopping.set()

    def _start(self, config: Config) -> None:
        self._threads = []
        if config.frigate:
            from doppeld.frigate.labeller import Labeller
            from doppeld.frigate.listener import Listener

            labeller = Labeller(config.frigate, self._writer.store)
            self._listener = Listener(labeller, self._writer, self._record)
            self._threads = [labeller, self._listener]
        for thread in self._threads:
            thread.start()
