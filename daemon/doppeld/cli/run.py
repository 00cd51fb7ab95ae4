"""doppeld run"""

import argparse
import contextlib
import json
import os
import signal
import time
from pathlib import Path

from doppel.errors import DoppelError
from doppeld.terminal import remark


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="SOURCE", help="a URL, device or file to watch instead of the configured cameras"
    )


def run(args: argparse.Namespace) -> None:
    from doppeld.cli.match import SOURCES
    from doppeld.config.running import RunningSettings, forget_running_settings
    from doppeld.processes.lifecycle import Lifecycle
    from doppeld.processes.supervisor import WATCHDOG_SECONDS, Stage, Supervisor, default_workers
    from doppeld.store.database import Store

    lifecycle = Lifecycle()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the matcher has yet to read the settings
    Store(args.home).close()
    sources = _named(args.sources)
    deadline = time.monotonic() + 0.5  # a command that asks whether a daemon runs holds the lock for an instant
    os.chdir(args.home.path)
    with contextlib.ExitStack() as running:
        running.enter_context(
            args.home.exclusive("run", "doppeld is already running", lambda: time.monotonic() < deadline)
        )
        if not lifecycle.is_managed:
            forget_running_settings(args.home)
        config = RunningSettings(args.home).config
        stages = [Stage("capture", ["capture"]), Stage("match", ["match", "--keep-settings", *["--json"] * args.json])]
        stages += [Stage(f"rank{n}", ["rank"]) for n in range(config.workers or default_workers())]
        environment = {SOURCES: json.dumps(sources)}
        supervisor = running.enter_context(Supervisor(args.home, Path(), stages, environment, WATCHDOG_SECONDS))
        signal.signal(signal.SIGHUP, lambda *_: supervisor.send_signal("match", signal.SIGHUP))
        announced = False
        while lifecycle.running():
            supervisor.poll(0.1)
            if supervisor.ready and not announced:
                announced = True
                lifecycle.ready()
                count = len(sources or config.cameras)
                remark(f"Ready, with {count} camera{'s' * (count != 1)}.")
    forget_running_settings(args.home)


def _named(sources: list[str]) -> dict[str, str]:
    """Cameras are named camera1, camera2 and so on: a URL is no safe thing to show."""
    from doppeld.capture import addresses

    named = {}
    for number, source in enumerate(sources, 1):
        scheme = addresses.scheme(source)
        if scheme is None and not Path(source).exists():
            shown = f"source {number}" if "@" in source else source
            raise DoppelError(f"{shown} is not a URL, and there is no such file or device")
        if scheme and scheme not in addresses.SCHEMES:
            raise DoppelError(f"source {number}: a URL must begin with one of {', '.join(addresses.SCHEMES)}")
        named[f"camera{number}"] = source if scheme else str(Path(source).absolute())
    return named
