"""The cameras: their health, previews and settings."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field, StringConstraints, field_validator

from doppeld import advice
from doppeld.config.cameras import AspectRatio, Fingerprint, FrameRate, InputFormat, Polygon, Rotation, VideoSize
from doppeld.config.section import Name
from doppeld.events import timestamp
from doppeld.status import CameraStatus
from doppeld.store import audit, people
from doppeld.store.errors import NotFoundError
from doppeld.web import camera_settings
from doppeld.web.access import Admin, Here, Viewer
from doppeld.web.api import Body, Jpeg
from doppeld.web.site import Site

router = APIRouter(tags=["cameras"])


class Connection(Body):
    source: Annotated[str, StringConstraints(strip_whitespace=True)]
    username: str | None = None
    password: str | None = None
    certificate_sha256: Fingerprint | None = None
    video_size: VideoSize | None = None
    input_format: InputFormat | None = None
    frame_rate: FrameRate | None = None
    aspect_ratio: AspectRatio | None = None
    rotate: Rotation = 0

    @field_validator("certificate_sha256", "video_size", "input_format", "frame_rate", "aspect_ratio", mode="before")
    @classmethod
    def _blank_is_absent(cls, value: object) -> object:
        return None if value == "" else value


class NewCamera(Connection):
    name: Name


class Areas(Body):
    """Corners are shares of the picture's width and height."""

    zones: dict[Name, Polygon] = Field(max_length=50)
    masks: list[Polygon] = Field(max_length=50)


@dataclass(frozen=True)
class ShownTrack:
    track: int
    box: tuple[float, float, float, float]
    pose: tuple[float, float, float] | None
    """Yaw, pitch and roll in degrees."""
    person: str | None
    """Their name, once the track has matched."""


@dataclass(frozen=True)
class Camera:
    """Never its address or password."""

    name: str
    state: str
    detail: str
    last_frame: str | None
    codec: str
    width: int
    height: int
    tracks: list[ShownTrack]
    zones: dict[str, list[tuple[float, float]]]
    masks: list[list[tuple[float, float]]]


@dataclass(frozen=True)
class Overview:
    problems: list[str]
    """Empty when the whole pipeline works."""
    cameras: list[Camera]


@router.get("/cameras")
def overview(site: Here, _: Viewer) -> Overview:
    cameras = {name: CameraStatus() for name in site.config.cameras} | site.status.cameras
    return Overview(site.status.problems(), [_camera(site, name, status) for name, status in cameras.items()])


@router.post("/cameras", status_code=204)
def add_camera(site: Here, user: Admin, camera: NewCamera) -> None:
    camera_settings.add_camera(site, user.name, camera.name, _settings(camera))


@router.post("/cameras/test")
def try_camera(site: Here, user: Admin, connection: Connection) -> dict[str, Any]:
    """Its codec, size, a picture and any settings that its faces call for, or status 422 with why it failed."""
    audit.record(site.store, user.name, "tested a camera")
    return camera_settings.try_camera(site, _settings(connection))


@router.get("/cameras/outcomes")
def outcomes(site: Here, _: Viewer, days: Annotated[float, Query(gt=0, le=90)] = 7) -> dict[str, advice.Outcomes]:
    """How each camera's visits ended, with advice on the undetermined ones."""
    return advice.outcomes_by_camera(site.store, days)


@router.get("/cameras/{name:path}/preview", response_class=Jpeg)
def preview(site: Here, user: Viewer, name: str) -> Response:
    """Previews are made only for a few seconds after each request, so the first answers 204."""
    camera = site.status.cameras.get(name)
    if not camera:
        raise NotFoundError(f"no camera called {name!r} is running")
    site.note_view(user.name, f"camera {name}")
    camera.watch()
    return Jpeg(picture) if (picture := camera.preview) else Response(status_code=204)


@router.put("/cameras/{name:path}/areas", status_code=204)
def set_areas(site: Here, user: Admin, name: str, areas: Areas) -> None:
    camera_settings.set_areas(site, user.name, name, areas.zones, areas.masks)


@router.delete("/cameras/{name:path}", status_code=204)
def remove_camera(site: Here, user: Admin, name: str) -> None:
    camera_settings.remove_camera(site, user.name, name)


def _settings(connection: Connection) -> dict[str, Any]:
    return {key: value for key, value in connection if key == "source" or (value and key != "name")}


def _camera(site: Site, name: str, status: CameraStatus) -> Camera:
    settings = site.config.cameras.get(name)
    return Camera(
        name=name,
        state=status.state,
        detail=status.detail,
        last_frame=timestamp(status.last_frame_at) if status.last_frame_at else None,
        codec=status.codec,
        width=status.width,
        height=status.height,
        tracks=[
            ShownTrack(track.track, track.box, track.pose, people.name_of(site.store, track.person_id))
            for track in status.tracks
        ],
        zones=settings.zones if settings else {},
        masks=settings.masks if settings else [],
    )
