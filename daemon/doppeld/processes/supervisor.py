"""Run stages as child processes: restart one that dies or freezes, and leave none behind."""

import contextlib
import ctypes
import logging
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from doppeld.home import Home
from doppeld.processes.lifecycle import WATCHDOG_INTERVAL
from doppeld.processes.parallel import core_count

log = logging.getLogger(__name__)

WATCHDOG_SECONDS = 1.5
"""How long a stage may sit idle, or stopped, once it has missed a report."""
BUSY_SECONDS = 60.0
"""How long it may be silent while it runs, or waits for a core or a disk. A loaded machine is no fault of its own."""
LOADING_SECONDS = 300.0
STOP_SECONDS = 8.0
MAX_BACK_OFF = 10.0
_PR_SET_PDEATHSIG = 1
_SUPERVISED = "DOPPELD_SUPERVISED"


def default_workers() -> int:
    """Decoding and detection take about two thirds of the work, and each worker holds its own networks."""
    return min(max(1, (core_count() + 1) // 3), 8)


@dataclass(eq=False)
class Stage:
    name: str
    arguments: Sequence[str]
    essential: bool = False
    """If so, its death ends the whole run."""
    process: "subprocess.Popen[bytes] | None" = None
    phase: Literal["loading", "ready", "stopping"] = "loading"
    ever_ready: bool = False
    start_at: float = 0.0
    back_off: float = 0.0
    silent: float = 0.0
    """Seconds since it was last heard."""
    idle: float = 0.0
    """Those of them in which it had nothing to excuse it."""
    signals: set[int] = field(default_factory=set)
    """To be sent as soon as it is ready for them."""


class Supervisor(contextlib.AbstractContextManager["Supervisor"]):
    """Children report by sd_notify, as they would to systemd, on sockets in ``sockets``."""

    def __init__(
        self, home: Home, sockets: Path, stages: Sequence[Stage], environment: Mapping[str, str], watchdog: float
    ) -> None:
        self.stages, self._sockets, self._watchdog = stages, sockets, watchdog
        self._environment = {**os.environ, **environment, "DOPPELD_HOME": str(home.path), _SUPERVISED: "1"}
        self._selector = selectors.DefaultSelector()
        self._polled_at = time.monotonic()
        for stage in stages:
            self._socket_path(stage).unlink(missing_ok=True)
            channel = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            channel.bind(str(self._socket_path(stage)))
            channel.setblocking(False)
            self._selector.register(channel, selectors.EVENT_READ, (stage, channel))

    @property
    def ready(self) -> bool:
        return all(stage.phase == "ready" for stage in self.stages)

    def poll(self, timeout: float) -> None:
        """Exits if a stage fails before it has ever worked."""
        unstarted = any(stage.process is None and stage.start_at <= time.monotonic() for stage in self.stages)
        for key, _ in self._selector.select(0 if unstarted else timeout):
            self._hear(*key.data)
        now = time.monotonic()
        # If this process was itself held up, as by a suspend, its children have had no chance to speak.
        elapsed, self._polled_at = min(now - self._polled_at, timeout + 0.2), now
        for stage in self.stages:
            if stage.process is None:
                if now >= stage.start_at:
                    self._start(stage)
            elif (status := stage.process.poll()) is not None:
                self._handle_exit(stage, status)
            elif self._is_stuck(stage, stage.process.pid, elapsed):
                log.warning("The %s stage has stopped answering", stage.name)
                stage.process.kill()
                stage.silent = stage.idle = 0.0
            while stage.process and stage.phase == "ready" and stage.signals:
                stage.process.send_signal(stage.signals.pop())

    def send_signal(self, name: str, number: int) -> None:
        for stage in self.stages:
            if stage.name == name:
                stage.signals.add(number)

    def __exit__(self, *_: object) -> None:
        """Stops them in order, so that what one still holds reaches the next."""
        for stage in self.stages:
            if process := stage.process:
                process.kill() if stage.phase == "loading" else process.terminate()
                process.send_signal(signal.SIGCONT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(STOP_SECONDS)
                process.kill()
                process.communicate()
        for key in list(self._selector.get_map().values()):
            key.data[1].close()
            self._socket_path(key.data[0]).unlink(missing_ok=True)
        self._selector.close()

    def _socket_path(self, stage: Stage) -> Path:
        return self._sockets / f"{stage.name}.notify"

    def _start(self, stage: Stage) -> None:
        stage.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "doppeld", *stage.arguments],
            env=self._environment | {"NOTIFY_SOCKET": str(self._socket_path(stage))},
            stdin=subprocess.PIPE,
            process_group=0,  # Ctrl-C is for the supervisor, which stops them in order
        )
        stage.silent = stage.idle = 0.0

    def _hear(self, stage: Stage, channel: socket.socket) -> None:
        with contextlib.suppress(BlockingIOError):
            while state := channel.recv(64):
                if stage.process is None:
                    continue
                stage.silent = stage.idle = 0.0
                if state == b"READY=1":
                    if stage.start_at:
                        log.info("The %s stage is back", stage.name)
                    stage.phase, stage.ever_ready = "ready", True
                    stage.start_at = stage.back_off = 0.0
                elif state == b"RELOADING=1":
                    stage.phase = "loading"
                elif state == b"STOPPING=1":
                    stage.phase = "stopping"

    def _is_stuck(self, stage: Stage, pid: int, elapsed: float) -> bool:
        stage.silent += elapsed
        if stage.silent > WATCHDOG_INTERVAL:
            states = _thread_states(pid)
            if "T" in states or (stage.phase == "ready" and not states & {"R", "D"}):
                stage.idle += elapsed
        patience = LOADING_SECONDS if stage.phase == "loading" else BUSY_SECONDS
        return stage.idle > self._watchdog or stage.silent > patience

    def _handle_exit(self, stage: Stage, status: int) -> None:
        assert stage.process
        stage.process.communicate()
        ending = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        if stage.essential or (status > 0 and not stage.ever_ready):
            sys.exit(1 if status > 0 else f"doppeld: the {stage.name} stage {ending}")  # if it failed, it said why
        log.warning("Restarting the %s stage, which %s", stage.name, ending)
        stage.process, stage.phase = None, "loading"
        stage.start_at = time.monotonic() + stage.back_off
        stage.back_off = min(MAX_BACK_OFF, 2 * stage.back_off or 0.25)


def _thread_states(pid: int) -> set[str]:
    """Linux's letters: R runs or waits for a core, D waits for a disk, T is stopped, S sleeps."""
    states = set()
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            states.add((thread / "stat").read_text().rpartition(")")[2].split()[0])
    return states


def die_with_supervisor() -> None:
    """In a child: the supervisor holds our standard input open for exactly as long as it lives."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(2)
        os._exit(1)

    if os.environ.pop(_SUPERVISED, None):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGCONT)  # a stopped process could not notice
        threading.Thread(target=wait, name="lifeline", daemon=True).start()
