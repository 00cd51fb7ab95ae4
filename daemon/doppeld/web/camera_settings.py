"""Add, test and change cameras."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit

from doppel.errors import DoppelError
from doppeld.store.errors import ConflictError, NotFoundError
from doppeld.transport.wire import CameraPlan
from doppeld.web.api import data_url
from doppeld.web.config_file import edited_tables
from doppeld.web.site import Site

Corners = Sequence[tuple[float, float]]

_DEVICE = re.compile(r"/dev/(video\d+|v4l/by-(id|path)/\w[^/]*)")
_FIRST_PICTURE_SECONDS = 35
"""Some cameras send a whole picture only every 30 s."""
_WATCH_SECONDS = 3


def add_camera(site: Site, actor: str, name: str, settings: Mapping[str, Any]) -> None:
    _check_source(settings["source"])
    with edited_tables(site, "cameras", actor, "added a camera", name) as cameras:
        if site.config.cameras and site.config.cameras.keys().isdisjoint(cameras):
            raise ConflictError("the daemon watches only the sources on its command line: start it without them first")
        if name in cameras:
            raise ConflictError(f"there is a camera called {name!r} already")
        cameras[name] = dict(settings)


def remove_camera(site: Site, actor: str, name: str) -> None:
    with edited_tables(site, "cameras", actor, "removed a camera", name) as cameras:
        _configured(cameras, name)
        del cameras[name]


def set_areas(site: Site, actor: str, name: str, zones: Mapping[str, Corners], masks: Sequence[Corners]) -> None:
    with edited_tables(site, "cameras", actor, "changed zones and masks", name) as cameras:
        camera = _configured(cameras, name)
        table = tomlkit.inline_table()
        table.update({zone: _rounded(corners) for zone, corners in zones.items()})
        for key, value in (("zones", table), ("masks", [_rounded(corners) for corners in masks])):
            camera.pop(key, None)
            if value:
                camera[key] = value


def add_mask(site: Site, actor: str, name: str, corners: Corners) -> None:
    with edited_tables(site, "cameras", actor, "changed zones and masks", name) as cameras:
        masks = _configured(cameras, name).setdefault("masks", [])
        if _rounded(corners) not in masks:
            masks.append(_rounded(corners))


def try_camera(site: Site, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Watch it briefly, and return a picture. A failure is worded without the address."""
    from doppeld.capture.inspection import inspect_camera

    _check_source(settings["source"])
    plan = CameraPlan("test", **settings)
    inspection = inspect_camera(plan, site.recognizer().finder, _WATCH_SECONDS, _FIRST_PICTURE_SECONDS)
    return {
        "codec": inspection.codec,
        "width": inspection.picture.width,
        "height": inspection.picture.height,
        "picture": data_url(inspection.picture.preview()),
        "proposal": inspection.proposal and inspection.proposal._asdict(),
    }


def _check_source(source: str) -> None:
    """A file is refused: the preview would let a console user see any video or photo on this machine."""
    from doppeld.capture.addresses import SCHEMES, scheme

    if scheme(source) not in SCHEMES and not _DEVICE.fullmatch(source):
        raise DoppelError(f"the address must be a URL ({', '.join(SCHEMES)}) or a device such as /dev/video0")


def _configured(cameras: Any, name: str) -> Any:
    if name not in cameras:
        raise NotFoundError(f"{name!r} is not in doppeld.toml; a camera given on the command line cannot be changed")
    return cameras[name]


def _rounded(corners: Corners) -> list[list[float]]:
    return [[round(x, 4), round(y, 4)] for x, y in corners]
