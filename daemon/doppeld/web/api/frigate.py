"""Connect to Frigate, and add its cameras."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter
from pydantic import Field, StringConstraints

from doppel.errors import DoppelError
from doppeld.config.frigate import FrigateSettings
from doppeld.config.reading import check_table
from doppeld.config.section import Name
from doppeld.store import audit
from doppeld.store.errors import NotFoundError
from doppeld.web import camera_settings
from doppeld.web.access import Admin, Here, Viewer
from doppeld.web.api import Body
from doppeld.web.config_file import edited_tables
from doppeld.web.site import Site

if TYPE_CHECKING:
    from doppeld.frigate.layout import Layout

router = APIRouter(tags=["frigate"])
_Address = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class FrigateLogin(Body):
    url: _Address
    username: str = ""
    password: str = ""
    certificate_sha256: str = ""
    broker_url: _Address
    broker_username: str = ""
    broker_password: str = ""


class Restream(Body):
    name: Name = Field(description="The camera's name in Frigate, which it also gets here")
    port: int = Field(default=8554, ge=1, le=65535)
    username: str = ""
    password: str = ""


@dataclass(frozen=True)
class FrigateState:
    """Never an address or a password."""

    configured: bool
    problems: list[str]


@dataclass(frozen=True)
class FrigateCamera:
    name: str
    restreamed: bool
    added: bool


@dataclass(frozen=True)
class FrigateCameras:
    cameras: list[FrigateCamera]
    recognises_faces: bool
    """Frigate's own face recognition is on, and will overwrite the names."""


@router.get("/frigate")
def frigate_state(site: Here, _: Viewer) -> FrigateState:
    return FrigateState(site.config.frigate is not None, site.status.frigate_problems)


@router.put("/frigate", status_code=204)
def connect_frigate(site: Here, user: Admin, login: FrigateLogin) -> None:
    """It is saved only if Frigate and its broker both answer. It takes the place of the whole `[frigate]` table."""
    from doppeld.frigate.survey import check_broker, read_layout

    given = {key: value for key, value in login if value}
    table: dict[str, Any] = {key: value for key, value in given.items() if not key.startswith("broker_")}
    broker = {key.removeprefix("broker_"): value for key, value in given.items() if key not in table}
    audit.record(site.store, user.name, "tested Frigate")
    mqtt = read_layout(_checked(site, table | {"broker": broker})).mqtt
    if not mqtt.enabled:
        raise DoppelError("MQTT is off in Frigate's settings; turn it on there, and restart Frigate")
    table |= {"topic_prefix": mqtt.topic_prefix, "broker": broker}
    check_broker(_checked(site, table))
    with edited_tables(site, "frigate", user.name, "connected Frigate", "") as saved:
        saved.clear()
        saved.update(table)


@router.delete("/frigate", status_code=204)
def disconnect_frigate(site: Here, user: Admin) -> None:
    """Its cameras are still watched. The names that it has stay there."""
    with edited_tables(site, "frigate", user.name, "disconnected Frigate", "") as saved:
        saved.clear()


@router.get("/frigate/cameras")
def list_frigate_cameras(site: Here, _: Admin) -> FrigateCameras:
    layout, added = _layout(site), {camera.frigate_camera for camera in site.config.cameras.values()}
    names = [name for name, camera in layout.cameras.items() if camera.enabled]
    cameras = [FrigateCamera(name, bool(layout.restream(name)), name in added) for name in names]
    return FrigateCameras(cameras, layout.face_recognition.enabled)


@router.post("/frigate/cameras", status_code=204)
def add_frigate_camera(site: Here, user: Admin, restream: Restream) -> None:
    """The login is that of go2rtc's RTSP server, if it has one."""
    layout, name = _layout(site), restream.name
    if name not in layout.cameras:
        raise NotFoundError(f"Frigate has no camera called {name!r}")
    if not (stream := layout.restream(name)):
        raise DoppelError(f"Frigate does not restream {name!r}; add it to go2rtc's streams in Frigate's settings")
    host = _settings(site).address[0]
    source = f"rtsp://{f'[{host}]' if ':' in host else host}:{restream.port}/{quote(stream)}"
    login = {key: value for key, value in restream if key in ("username", "password") and value}
    camera_settings.add_camera(site, user.name, name, {"source": source, **login, "frigate_camera": name})


def _checked(site: Site, table: dict[str, Any]) -> FrigateSettings:
    path = site.store.home.config
    try:
        settings = check_table({"frigate": table}, path).frigate
    except DoppelError as error:
        raise DoppelError(str(error).removeprefix(f"{path}: ")) from None
    assert settings
    return settings


def _settings(site: Site) -> FrigateSettings:
    if not site.config.frigate:
        raise NotFoundError("no Frigate is connected")
    return site.config.frigate


def _layout(site: Site) -> "Layout":
    from doppeld.frigate.survey import read_layout

    return read_layout(_settings(site))
