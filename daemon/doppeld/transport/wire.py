"""The messages between stages, and their one encoding. docs/architecture.md describes the protocol."""

from typing import Annotated, Literal, TypeAlias, cast

import msgspec
import zmq

from doppel.faces.pose import Pose
from doppel.scoring.descriptions import Description
from doppel.visits.decisions import Box, CropRequest, Reason
from doppeld import codec

VERSION = 2
MAX_MESSAGE_BYTES = 32 * 2**20
HELLO_INTERVAL = 0.5
CHUNK_BYTES = 2**17
"""Small enough to cross a poor link before the connection's heartbeat gives up."""
_PREFIX = b"dp" + bytes([VERSION])

Polygon: TypeAlias = tuple[tuple[float, float], ...]
CameraState: TypeAlias = Literal["starting", "up", "down", "ended"]


class Tagged(msgspec.Struct, frozen=True, tag=True):
    """A whole message, which carries the name of its class."""


class Models(msgspec.Struct, frozen=True):
    pack: str
    library: str
    method: str
    provider: str


class Hello(Tagged, frozen=True):
    """Every stage to the matcher, again and again."""

    role: Literal["capture", "rank"]
    name: str = ""
    """A capture's name, which selects its cameras. From another host, its key's name counts instead."""
    models: Models | None = None
    fingerprint: str = ""
    """Of the models that a worker has ready."""
    credit: Annotated[int, msgspec.Meta(ge=1, le=64)] = 1
    """How many jobs a worker will hold at once."""


class CameraPlan(msgspec.Struct, frozen=True):
    name: str
    source: str
    username: str | None = None
    password: str | None = None
    transport: str = "auto"
    ca_file: str | None = None
    certificate_sha256: str | None = None
    video_size: str | None = None
    input_format: str | None = None
    frame_rate: float | None = None
    aspect_ratio: str | None = None
    rotate: int = 0
    hardware_decoder: str | None = None
    looks_per_second: float = 5.0
    skip_idle_frames: bool = True
    min_face_height: int = 20
    masks: tuple[Polygon, ...] = ()
    loop: bool = False
    live: bool = True
    """False for a scan: on the recording's clock, with back-pressure."""

    def __repr__(self) -> str:
        return f"CameraPlan({self.name!r})"  # the rest may hold a password


class Setup(Tagged, frozen=True):
    """The matcher's answer to a hello."""

    models: Models
    fingerprint: str
    cameras: tuple[CameraPlan, ...] | None = None
    """For a capture. None until there is a worker: carry on as you are."""


class Crop(msgspec.Struct, frozen=True):
    track: int
    seconds: float
    box: Box
    pose: Pose
    effort: int
    face: msgspec.Raw
    """An encoded ``Face``, which the matcher passes on unread."""


class TrackReport(msgspec.Struct, frozen=True):
    track: int
    box: Box
    seconds: float
    """When it was last seen."""
    no_crop_reason: Reason | None = None
    """Why it has sent no crop."""


class Look(Tagged, frozen=True):
    """What a camera saw in one frame. A track has ended when it is no longer listed."""

    camera: str
    run: int
    """Changes whenever the camera's tracks and clock start afresh."""
    number: int
    seconds: float
    seen_at: float
    """Unix time."""
    size: tuple[int, int]
    tracks: tuple[TrackReport, ...] = ()
    crops: tuple[Crop, ...] = ()
    last: bool = False
    """The stream broke or ended: conclude every visit."""
    took: float = 0.0
    """Seconds from the frame's arrival to now."""
    preview: bytes = b""


class Report(Tagged, frozen=True):
    """How a camera is doing, twice a second."""

    camera: str
    state: CameraState
    reason: str = ""
    detail: str = ""
    codec: str = ""
    size: tuple[int, int] = (0, 0)
    last_frame_at: float = 0.0
    frames: dict[str, int] = {}
    """Counts since the last report: decoded, idle, shed and corrupt."""


class Feedback(Tagged, frozen=True):
    """The matcher has taken in a camera's looks up to this number."""

    number: int
    crop_requests: dict[int, CropRequest]
    preview: bool


class Wake(Tagged, frozen=True):
    """Somebody is in view, so the camera is not to be idle for the next few seconds."""


class Job(Tagged, frozen=True):
    id: int
    effort: int
    face: msgspec.Raw


class Observation(Tagged, frozen=True):
    job: int
    fingerprint: str
    description: Description | None
    """None if the crop cannot be described."""
    took: float


class Fetch(Tagged, frozen=True):
    """A node asks for part of the Library's file, or of a model's."""

    file: str
    offset: Annotated[int, msgspec.Meta(ge=0, le=2**50)]


class Chunk(Tagged, frozen=True):
    file: str
    offset: int
    content: bytes
    """Fewer than ``CHUNK_BYTES`` only at the file's end."""


class Refusal(Tagged, frozen=True):
    """The matcher's answer to a node whose key has been revoked."""


class SettingsRequest(Tagged, frozen=True):
    """From a command on the matcher's own host."""

    reload: bool


class SettingsState(Tagged, frozen=True):
    refusal: str = ""
    """What is wrong with doppeld.toml, if anything."""
    differences: list[str] = []
    """The keys and tables in which it differs from the running settings."""


Message: TypeAlias = (
    Hello
    | Setup
    | Look
    | Report
    | Feedback
    | Wake
    | Job
    | Observation
    | Fetch
    | Chunk
    | Refusal
    | SettingsRequest
    | SettingsState
)


def encode(message: Message) -> bytes:
    return _PREFIX + codec.encode(message)


def decode(frame: bytes | memoryview) -> Message:
    """Raises ValueError for anything but a whole message of this version."""
    if frame[: len(_PREFIX)] != _PREFIX:
        raise ValueError(f"not version {VERSION} of doppeld's protocol")
    return codec.decode(memoryview(frame)[len(_PREFIX) :], cast("type[Message]", Message))


def open_socket(kind: int) -> "zmq.Socket[bytes]":
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    socket.sndhwm = socket.rcvhwm = 100
    # TCP notices a peer that has gone. With ZeroMQ's heartbeats, libzmq 4.3 aborts if one fails on a full queue.
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 2, 1
    socket.tcp_maxrt = 10_000
    socket.connect_timeout = 3000  # or, after a partition, TCP's own retries would be minutes apart
    return socket
