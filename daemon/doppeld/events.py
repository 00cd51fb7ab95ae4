"""Events, as CloudEvents 1.0. ``scripts/write_event_schema.py`` makes their JSON Schema from these types."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal, NotRequired, TypeAlias, TypeGuard, get_args, get_type_hints
from urllib.parse import quote

from msgspec import Meta
from typing_extensions import TypedDict  # before Python 3.12, pydantic refuses the one in typing

PREFIX = "doppeld."
NO_FACE = "no_face"
"""The reason of an undetermined visit that only Frigate saw."""

_Time: TypeAlias = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]


class NamedPerson(TypedDict):
    id: str
    name: str
    group: str | None


class ScoredPerson(NamedPerson):
    score: float


class FrameSize(TypedDict):
    width: int
    height: int


class Angles(TypedDict):
    """In degrees."""

    yaw: float
    pitch: float
    roll: float


class MatchEvidence(TypedDict):
    frames: int
    margin: Annotated[float | None, Meta(description="The lead over the runner-up, if there is one.")]
    embedding_similarity: float | None
    list_similarity: float | None
    shared_doppelgangers: Annotated[list[int], Meta(description="Opaque ids of Library people.")]


class Afterword(TypedDict, total=False):
    """What the stored event gains later. An alert that was sent at once has none of it."""

    duration: Annotated[float, Meta(description="Seconds for which the person was seen, once the visit is over.")]
    motionless: Annotated[bool, Meta(description="The face never moved, so it may be a picture.")]
    superseded_by: Annotated[str, Meta(description="Of an unknown: the id of the match that named them after all.")]


class FaceData(Afterword):
    camera: str
    track: Annotated[int, Meta(description="The visit's first track, unique on its camera.")]
    position: Annotated[float, Meta(description="Seconds into the stream of the newest crop used.")]
    box: Annotated[list[int], Meta(min_length=4, max_length=4, description="That crop's x, y, width and height.")]
    frame: FrameSize
    decided_at: Annotated[float, Meta(description="Stream seconds at the decision.")]
    pose: Annotated[Angles | None, Meta(description="Null if no crop was measured.")]
    score: Annotated[float, Meta(description="At 5, about one stranger in 100,000 would look this much like them.")]
    zones: list[str]
    entered: NotRequired[Annotated[bool, Meta(description="Somebody already reported has entered the zone in zones.")]]


class MatchData(FaceData):
    person: NamedPerson
    evidence: MatchEvidence
    supersedes: NotRequired[Annotated[str, Meta(description="The id of this visit's earlier unknown event.")]]


class PossibleData(FaceData):
    candidates: Annotated[list[ScoredPerson], Meta(min_length=1, description="Best first.")]


class UndeterminedData(FaceData):
    reason: str


class CameraData(TypedDict):
    camera: str


class CameraDownData(CameraData):
    reason: str
    detail: Annotated[str, Meta(description="The reason in words.")]


class UnwatchedData(TypedDict):
    since: _Time
    seconds: Annotated[float, Meta(ge=0)]


class PartData(TypedDict):
    part: Annotated[str, Meta(description="store, or destination.")]
    destination: NotRequired[Annotated[str, Meta(description="Its name, if the part is a destination.")]]


class DegradedData(PartData):
    detail: Annotated[str, Meta(description="What is wrong, in words.")]


class NoData(TypedDict):
    pass


class Envelope(TypedDict):
    specversion: Literal["1.0"]
    id: Annotated[str, Meta(description="The same in every delivery.", extra_json_schema={"format": "uuid"})]
    source: Annotated[str, Meta(extra_json_schema={"format": "uri-reference"})]
    time: Annotated[_Time, Meta(description="For a face, when it was seen.")]
    datacontenttype: Literal["application/json"]
    late: NotRequired[Annotated[bool, Meta(description="Only in alerts: its time is over late_after_seconds ago.")]]


class MatchEvent(Envelope):
    type: Literal["doppeld.match"]
    data: MatchData


class PossibleEvent(Envelope):
    type: Literal["doppeld.possible"]
    data: PossibleData


class UnknownEvent(Envelope):
    type: Literal["doppeld.unknown"]
    data: FaceData


class UndeterminedEvent(Envelope):
    type: Literal["doppeld.undetermined"]
    data: UndeterminedData


class CameraDownEvent(Envelope):
    type: Literal["doppeld.camera.down"]
    data: CameraDownData


class CameraUpEvent(Envelope):
    type: Literal["doppeld.camera.up"]
    data: CameraData


class UnwatchedEvent(Envelope):
    type: Literal["doppeld.unwatched"]
    data: UnwatchedData


class DegradedEvent(Envelope):
    type: Literal["doppeld.degraded"]
    data: DegradedData


class RecoveredEvent(Envelope):
    type: Literal["doppeld.recovered"]
    data: PartData


class SampleEvent(Envelope):
    """From `doppeld alerts test`. It has a type of its own, so that it sets off no automation meant for a person."""

    type: Literal["doppeld.test"]
    data: NoData


FaceEvent: TypeAlias = MatchEvent | PossibleEvent | UnknownEvent | UndeterminedEvent
StoredEvent: TypeAlias = FaceEvent | CameraDownEvent | CameraUpEvent | UnwatchedEvent | DegradedEvent | RecoveredEvent
Event: TypeAlias = StoredEvent | SampleEvent


def _kinds(events: object) -> tuple[str, ...]:
    return tuple(get_args(get_type_hints(event)["type"])[0].removeprefix(PREFIX) for event in get_args(events))


FACE_KINDS, KINDS = _kinds(FaceEvent), _kinds(StoredEvent)
"""A kind is a type less its prefix, as rules, filters and topics name it."""


def envelope(happened_at: float, camera: str | None = None, key: str | None = None) -> Envelope:
    """``happened_at`` is Unix time. Envelopes made with the same ``key`` get the same id."""
    return {
        "specversion": "1.0",
        "id": str(uuid.uuid4() if key is None else uuid.uuid5(uuid.NAMESPACE_URL, key)),
        "source": "/" if camera is None else f"/cameras/{quote(camera, safe='', errors='replace')}",
        "time": timestamp(happened_at),
        "datacontenttype": "application/json",
    }


def unwatched(since: float, until: float) -> UnwatchedEvent:
    data: UnwatchedData = {"since": timestamp(since), "seconds": round(max(0.0, until - since), 1)}
    return {**envelope(until), "type": "doppeld.unwatched", "data": data}


def kind_of(event: Event) -> str:
    return event["type"].removeprefix(PREFIX)


def shows_face(event: Event) -> TypeGuard[FaceEvent]:
    return kind_of(event) in FACE_KINDS


def camera_of(event: Event) -> str | None:
    camera = event["data"].get("camera")
    return camera if isinstance(camera, str) else None


def destination_of(event: Event) -> str | None:
    """The destination that has failed or recovered."""
    destination = event["data"].get("destination")
    return destination if isinstance(destination, str) else None


def zones_of(event: Event) -> list[str]:
    return event["data"]["zones"] if shows_face(event) else []


def score_of(event: Event) -> float | None:
    return event["data"]["score"] if shows_face(event) else None


def reason_of(event: Event) -> str | None:
    reason = event["data"].get("reason")
    return reason if isinstance(reason, str) else None


def person_matched(event: Event) -> NamedPerson | None:
    return event["data"]["person"] if event["type"] == "doppeld.match" else None


def superseded_id(event: Event) -> str | None:
    """Of the unknown event that this match corrects."""
    return event["data"].get("supersedes") if event["type"] == "doppeld.match" else None


def is_visit(event: Event) -> bool:
    """Whether it is the outcome of a visit. A near miss only adds to one, and entering a zone is no new one."""
    return shows_face(event) and event["type"] != "doppeld.possible" and not event["data"].get("entered")


def people_named(event: Event) -> Sequence[NamedPerson]:
    """Who matched, or a near miss's candidates, best first."""
    if event["type"] == "doppeld.match":
        return [event["data"]["person"]]
    return event["data"]["candidates"] if event["type"] == "doppeld.possible" else []


def timestamp(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def unix_time(event: Event) -> float:
    return datetime.fromisoformat(event["time"]).timestamp()
