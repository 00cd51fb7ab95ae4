"""The capture process: a thread for each camera that the matcher assigns to it."""

import logging
import time

from doppel.finder import FaceFinder
from doppeld.capture.camera import CameraThread, LiveCamera, Recording
from doppeld.home import Home
from doppeld.processes.lifecycle import Lifecycle
from doppeld.transport import wire
from doppeld.transport.fetching import fetch_missing
from doppeld.transport.link import Endpoint, Link

log = logging.getLogger(__name__)

STUCK_SECONDS = 60.0


def serve(home: Home, endpoint: Endpoint, lifecycle: Lifecycle, name: str) -> None:
    link = Link(endpoint, watchful=True)
    models: wire.Models | None = None
    cameras: dict[wire.CameraPlan, CameraThread] = {}
    hello_due, said_idle = 0.0, False
    try:
        while lifecycle.running():
            if time.monotonic() >= hello_due:
                hello_due = time.monotonic() + wire.HELLO_INTERVAL
                link.send(wire.Hello("capture", name))
            for message in link.receive(0.2):
                if not isinstance(message, wire.Setup):
                    continue
                if models is None or (message.models.pack, message.models.provider) != (models.pack, models.provider):
                    with lifecycle.loading():
                        _stop(cameras, keep=())
                        models = message.models
                        fetch_missing(link, home, lifecycle, models.pack)
                        finder = FaceFinder(models.pack, home.models, models.provider)
                if message.cameras is not None:
                    if endpoint.key and not message.cameras and not said_idle:
                        said_idle = True
                        log.warning("No camera is due here: give one a `capture` key with the name of this node's key")
                    _stop(cameras, keep=message.cameras)
                    for plan in message.cameras:
                        if plan not in cameras:
                            cameras[plan] = (LiveCamera if plan.live else Recording)(plan, finder, endpoint)
                            cameras[plan].start()
            for camera in cameras.values():
                stuck = not camera.finished and time.monotonic() - camera.worked_at > STUCK_SECONDS
                if stuck or not camera.is_alive():  # a thread cannot be killed; a restart of the process mends it
                    raise SystemExit(f"doppeld: {camera.name} has stopped working")
    finally:
        _stop(cameras, keep=())


def _stop(cameras: dict[wire.CameraPlan, CameraThread], keep: tuple[wire.CameraPlan, ...]) -> None:
    leaving = [cameras.pop(plan) for plan in set(cameras) - set(keep)]
    for camera in leaving:
        camera.stopping.set()
    deadline = time.monotonic() + 1
    for camera in leaving:
        camera.join(deadline - time.monotonic())
