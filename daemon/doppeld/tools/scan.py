"""The events in recordings, through the same stages and sockets as a live run."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import SecretStr

from doppel.errors import DoppelError
from doppeld.config import Config
from doppeld.config.cameras import MAIN_CAPTURE, CameraSettings
from doppeld.match.cameras import plan_for
from doppeld.match.enrolled import EnrolledPeople
from doppeld.match.findings import Finding
from doppeld.match.hub import Hub, Ranked
from doppeld.match.judge import Judge
from doppeld.processes.parallel import core_count
from doppeld.processes.supervisor import Stage, Supervisor, default_workers
from doppeld.store.database import Store
from doppeld.transport import wire

JOB_DEADLINE = 10.0
WATCHDOG_SECONDS = 30.0


@dataclass
class _Recording:
    camera: CameraSettings
    plan: wire.CameraPlan
    judge: Judge | None = None
    results: list[Finding | DoppelError] = field(default_factory=list)
    seconds: float = 0.0
    over: bool = False


def recording_name(video: Path) -> str:
    """What its events give as their camera."""
    return str(video).encode(errors="replace").decode()


def scan(
    store: Store,
    config: Config,
    videos: Sequence[Path],
    progress: Callable[[float], object] = lambda seconds: None,
    like: CameraSettings | None = None,
    adjustment: float | None = None,
    early_unknown: bool = True,
) -> Iterator[Finding | DoppelError]:
    """Each recording's findings in turn, or why it cannot be read. Nothing is stored and no alert is sent.

    ``progress`` is given the seconds of video done since its last call. ``like`` lends a camera's settings.
    ``adjustment`` stands in for the threshold's saved one.
    """
    enrolled = EnrolledPeople.load(store, config.method, config.provider)
    if adjustment is not None:
        enrolled = replace(enrolled, adjustment=adjustment)
    recordings = {}
    for video in videos:
        source = SecretStr(str(video.absolute()))
        camera = like.model_copy(update={"source": source}) if like else CameraSettings(source=source)
        name = recording_name(video)
        recordings[name] = _Recording(camera, plan_for(name, camera, live=False))
    with contextlib.ExitStack() as stack:
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="doppeld-")))
        hub = stack.enter_context(
            contextlib.closing(Hub(store.home, enrolled.models, enrolled.fingerprint, JOB_DEADLINE))
        )
        hub.bind(address := f"ipc://{sockets}/matcher")
        stages = [Stage("capture", ["capture", "--matcher", address], essential=True)]
        stages += [
            Stage(f"rank{n}", ["rank", "--matcher", address]) for n in range(config.workers or default_workers())
        ]
        supervisor = stack.enter_context(Supervisor(store.home, sockets, stages, {}, WATCHDOG_SECONDS))
        while recordings:
            supervisor.poll(0)
            if supervisor.ready:
                unread = [recording.plan for recording in recordings.values() if not recording.over]
                hub.assign({MAIN_CAPTURE: unread[: core_count()]})
            for item in hub.turn(0.05):
                if isinstance(item, Ranked):
                    recording = recordings[item.look.camera]
                    recording.judge = recording.judge or Judge(
                        0, enrolled, config, recording.camera, repeatable=True, early_unknown=early_unknown
                    )
                    recording.results += recording.judge.take(item.look, item.observations)
                    recording.judge.take_amendments()  # a scan stores nothing
                    hub.answer(item, recording.judge.crop_requests(), preview=False)
                    progress(max(0.0, item.look.seconds - recording.seconds))
                    recording.seconds = item.look.seconds
                elif isinstance(item, wire.Report):
                    recordings[item.camera].over = True
                    if item.state == "down":
                        recordings[item.camera].results.append(DoppelError(f"{item.camera}: {item.detail}"))
            for name, recording in list(recordings.items()):
                yield from recording.results
                recording.results.clear()
                if not recording.over:
                    break
                del recordings[name]
