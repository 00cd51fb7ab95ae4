"""Find ONVIF cameras and their streams. The cameras' own routes then show a stream's picture, and add it."""

import itertools
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field, StringConstraints

from doppeld.config.cameras import Fingerprint
from doppeld.store import audit
from doppeld.web.access import Admin, Here
from doppeld.web.api import Body

router = APIRouter(prefix="/onvif", tags=["cameras"])


class Search(Body):
    seconds: float = Field(default=3, ge=1, le=10)


class OnvifCamera(Body):
    address: Annotated[str, StringConstraints(strip_whitespace=True)]
    username: str = ""
    password: str = ""
    certificate_sha256: Fingerprint | None = None


@router.post("/search")
def search_for_cameras(site: Here, user: Admin, search: Search) -> list[dict[str, str]]:
    """The `address`, `host`, `name` and `model` of each camera that answers on the daemon's own networks."""
    from doppeld.onvif import discovery

    audit.record(site.store, user.name, "searched for cameras")
    return [asdict(found) for found in discovery.search(search.seconds)]


@router.post("/streams")
def list_streams(site: Here, user: Admin, camera: OnvifCamera) -> list[dict[str, Any]]:
    """Each stream's `profile`, `source`, `width`, `height` and a `name` that no camera has yet, the largest first."""
    from doppeld.onvif.camera import describe
    from doppeld.onvif.soap import Login

    audit.record(site.store, user.name, "listed a camera's streams")
    login = Login(camera.username, camera.password) if camera.username else None
    described = describe(camera.address, login, camera.certificate_sha256)
    model = described.model or "camera"
    names = itertools.chain([model], (f"{model} {number}" for number in itertools.count(2)))
    free_names = (name for name in names if name not in site.config.cameras)
    return [{"name": next(free_names), **asdict(stream)} for stream in described.streams]
