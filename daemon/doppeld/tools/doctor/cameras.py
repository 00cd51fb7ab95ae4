"""Watch each camera for a few seconds, as the daemon would, and judge what it sends."""

import itertools
import statistics
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from doppel.finder import FaceFinder
from doppeld.advice import Outcomes, explain_reason, outcomes_by_camera
from doppeld.capture import addresses
from doppeld.capture.camera import KEYFRAME_PATIENCE
from doppeld.capture.errors import SourceError
from doppeld.capture.health import DETAILS
from doppeld.capture.inspection import Inspection, inspect_camera
from doppeld.config.cameras import MAIN_CAPTURE, CameraSettings
from doppeld.match.cameras import plan_for
from doppeld.store.database import Store
from doppeld.tools.doctor import Check

AT_ONCE = 8
GOOD_FACE_HEIGHT = 40
MIN_FRAME_RATE = 4
DEFAULT_USB_WIDTH = 640
HISTORY_DAYS = 7
MIN_VISITS = 5
CURES = {
    "wrong_password": "check username and password; a camera may lock its account after a few failures",
    "not_found": "check the path in source; a camera's manual lists its streams",
    "unreachable": "check the host and port in source, and that the camera is on",
    "bad_certificate": "",  # its detail says how
    "stalled": 'check the network and any firewall, and try transport = "tcp"',
    "disconnected": "the camera may allow only so many viewers at once",
    "no_keyframe": "set the camera's keyframe interval to 2 s, and turn its smart codec off",
    "no_hardware_decoder": "remove hardware_decoder, or install its driver",
    "too_large": "use a smaller stream",
    "black": "uncover the lens, or add light",
    "blurred": "clean the lens, and focus on where faces will be",
}
OTHER_CURE = "check source; only one program at a time can read a USB camera"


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
        inspection = inspect_camera(plan_for(name, camera), finder, seconds, KEYFRAME_PATIENCE)
        if inspection.failure:
            raise inspection.failure
    except SourceError as error:
        if camera.capture == MAIN_CAPTURE:
            yield Check(subject, "failed", str(error), CURES.get(error.reason, OTHER_CURE))
        else:
            yield Check(subject, "warning", f"from here, {error}", f"try it on the host of capture {camera.capture}")
        return
    yield _judge_stream(subject, inspection, camera)
    if finder and not inspection.proposal:
        yield _judge_faces(f"faces at {name}", list(inspection.face_heights.values()), camera, history)


def _judge_stream(subject: str, inspection: Inspection, camera: CameraSettings) -> Check:
    (width, height), rate = inspection.picture.size, inspection.frame_rate
    stream = f"{inspection.codec}, {width}×{height}, {rate:.{0 if rate >= 1 else 2}f} frames a second"
    if None not in inspection.faults:
        fault = min(filter(None, inspection.faults))
        return Check(subject, "failed", f"{stream}, but {DETAILS[fault]}", CURES[fault])
    if inspection.proposal:
        is_turned = "rotate" in inspection.proposal.settings  # a squeeze is less sure, and loses fewer people
        detail = f"{stream}, but {inspection.proposal.problem}"
        return Check(subject, "failed" if is_turned else "warning", detail, inspection.proposal.advice)
    if rate < min(MIN_FRAME_RATE, 0.8 * camera.looks_per_second):  # snapshots are fetched only as fast as looks
        return Check(subject, "warning", stream, "a passing face gets few looks: set the camera to 10 or more")
    if addresses.is_device(camera.source.get_secret_value()) and not camera.video_size and width <= DEFAULT_USB_WIDTH:
        return Check(subject, "warning", stream, 'it may do more: try video_size = "1920x1080", input_format = "mjpeg"')
    return Check(subject, "ok", stream)


def _judge_faces(subject: str, heights: list[float], camera: CameraSettings, history: Outcomes) -> Check:
    if heights and (height := statistics.median(heights)) < max(GOOD_FACE_HEIGHT, camera.min_face_height):
        if height >= GOOD_FACE_HEIGHT:
            detail = f"about {height:.0f} px high, so they are never identified and raise undetermined events"
            return Check(subject, "warning", detail, "lower min_face_height")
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
