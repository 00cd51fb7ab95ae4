"""Watch each camera for a few seconds, as the daemon would, and judge what it sends."""

import contextlib
import itertools
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from doppel.finder import FaceFinder
from doppeld.advice import Outcomes, explain_reason, outcomes_by_camera
from doppeld.capture.camera import KEYFRAME_PATIENCE
from doppeld.capture.decoding import Decoder
from doppeld.capture.health import DETAILS, spoilt
from doppeld.capture.source import SourceError, VideoSource
from doppeld.capture.watcher import Watcher
from doppeld.config.cameras import MAIN_CAPTURE, CameraSettings
from doppeld.match.cameras import plan_for
from doppeld.store.database import Store
from doppeld.tools.doctor import Check
from doppeld.transport.wire import CameraPlan

AT_ONCE = 8
GOOD_FACE_HEIGHT = 40
MIN_FRAME_RATE = 4
HISTORY_DAYS = 7
MIN_VISITS = 5
CURES = {
    "wrong_password": "check username and password; a camera may lock its account after a few failures",
    "not_found": "check the path in source; a camera's manual lists its streams",
    "unreachable": "check the host and port in source, and that the camera is on",
    "stalled": 'check the network and any firewall, and try transport = "tcp"',
    "disconnected": "the camera may allow only so many viewers at once",
    "no_keyframe": "set the camera's keyframe interval to 2 s, and turn its smart codec off",
    "no_hardware_decoder": "remove hardware_decoder, or install its driver",
    "too_large": "use a smaller stream",
    "black": "uncover the lens, or add light",
    "blurred": "clean the lens, and focus on where faces will be",
}
OTHER_CURE = "check source; only one program at a time can read a USB camera"


@dataclass
class _Sample:
    codec: str
    size: tuple[int, int] = (0, 0)
    frame_times: list[float] = field(default_factory=list)
    faults: set[str | None] = field(default_factory=set)
    face_heights: dict[int, float] = field(default_factory=dict)
    """The greatest of each track."""


def check_cameras(
    store: Store, cameras: Mapping[str, CameraSettings], finder: FaceFinder | None, seconds: float
) -> Iterator[Check]:
    if not cameras:
        yield Check("cameras", "warning", "there is none", "add a [cameras.NAME] table, or use the console")
    history = outcomes_by_camera(store, HISTORY_DAYS)

    def check(name: str) -> list[Check]:
        return list(_check(name, cameras[name], finder, seconds, history.get(name, Outcomes())))

    with ThreadPoolExecutor(AT_ONCE) as pool:
        yield from itertools.chain.from_iterable(pool.map(check, cameras))


def _check(
    name: str, camera: CameraSettings, finder: FaceFinder | None, seconds: float, history: Outcomes
) -> Iterator[Check]:
    subject = f"camera {name}"
    try:
        sample = _watch(plan_for(name, camera), finder, seconds)
    except SourceError as error:
        if camera.capture == MAIN_CAPTURE:
            yield Check(subject, "failed", str(error), CURES.get(error.reason, OTHER_CURE))
        else:
            yield Check(subject, "warning", f"from here, {error}", f"try it on the host of capture {camera.capture}")
        return
    times = sample.frame_times
    rate = (len(times) - 1) / ((max(times) - min(times)) or 1)
    stream = f"{sample.codec}, {sample.size[0]}×{sample.size[1]}, {rate:.0f} frames a second"
    if None not in sample.faults:
        fault = min(filter(None, sample.faults))
        yield Check(subject, "failed", f"{stream}, but {DETAILS[fault]}", CURES[fault])
    elif rate < MIN_FRAME_RATE:
        yield Check(subject, "warning", stream, "a passing face gets few looks: set the camera to 10 or more")
    else:
        yield Check(subject, "ok", stream)
    if finder:
        yield _judge_faces(f"faces at {name}", list(sample.face_heights.values()), camera, history)


def _judge_faces(subject: str, heights: list[float], camera: CameraSettings, history: Outcomes) -> Check:
    if heights and (height := statistics.median(heights)) < max(GOOD_FACE_HEIGHT, camera.min_face_height):
        if height >= GOOD_FACE_HEIGHT:
            return Check(
                subject, "warning", f"about {height:.0f} px high, so they are ignored", "lower min_face_height"
            )
        return Check(subject, "warning", f"under {GOOD_FACE_HEIGHT} px high", explain_reason("too_small", height))
    visits = history.match + history.unknown + history.undetermined
    past = f"{visits - history.undetermined} of {visits} visits were decided in the last {HISTORY_DAYS} days"
    if visits >= MIN_VISITS and history.undetermined > visits / 2:
        return Check(subject, "warning", f"only {past}", history.causes[0].advice)
    if heights:
        return Check(subject, "ok", f"about {statistics.median(heights):.0f} px high")
    if visits >= MIN_VISITS:
        return Check(subject, "ok", past)
    return Check(
        subject, "warning", "none was seen, so their size is unknown", "run this again while somebody walks past"
    )


def _watch(plan: CameraPlan, finder: FaceFinder | None, seconds: float) -> _Sample:
    """``seconds`` count from the first picture."""
    with contextlib.closing(VideoSource(plan)) as source:
        sample, decoder = _Sample(source.decoder.name), Decoder(source, plan.looks_per_second, Counter())
        watcher, ids, until = None, itertools.count(), KEYFRAME_PATIENCE
        for arrival in source.packets():
            sample.frame_times.append(arrival.seconds)
            for frame in decoder.frames(arrival, None):
                if not sample.faults:
                    until = frame.seconds + seconds
                sample.size = frame.picture.size
                sample.faults.add(spoilt(frame.picture.thumbnail))
                if finder:
                    if watcher is None or watcher.size != sample.size:
                        watcher = Watcher(plan, finder, ids, frame.picture)
                    watcher.look(frame.picture, frame.seconds)
                    for track in watcher.tracks():
                        sample.face_heights[track.track] = max(track.box[3], sample.face_heights.get(track.track, 0))
            if arrival.seconds > until:
                break
    if not sample.faults:
        raise SourceError("no_keyframe", "it answers, but sends no keyframe that can be decoded")
    return sample
