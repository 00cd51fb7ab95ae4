"""Mask the place of a face that never moves."""

from fastapi import APIRouter

from doppeld import events
from doppeld.store.errors import ConflictError, NotFoundError
from doppeld.store.events import get_event
from doppeld.web import camera_settings
from doppeld.web.access import Admin, Here

router = APIRouter(tags=["events"])

_REACH = 0.35
"""Of the face's width and height, from its centre. A mask hides only the faces whose centre is under it."""


@router.post("/events/{event_id}/mask", status_code=204)
def mask_face(site: Here, user: Admin, event_id: str) -> None:
    """Add a small mask to the event's camera, where its face was."""
    event = get_event(site.store, event_id).event
    if not events.shows_face(event):
        raise ConflictError("this event shows no face, so there is nothing to mask")
    name, (x, y, width, height), frame = event["data"]["camera"], event["data"]["box"], event["data"]["frame"]
    if name not in site.config.cameras:
        raise NotFoundError(f"there is no longer a camera called {name!r}")
    left, right = (_share(x + width * (0.5 + side), frame["width"]) for side in (-_REACH, _REACH))
    top, bottom = (_share(y + height * (0.5 + side), frame["height"]) for side in (-_REACH, _REACH))
    camera_settings.add_mask(site, user.name, name, [(left, top), (right, top), (right, bottom), (left, bottom)])


def _share(pixels: float, of: int) -> float:
    return min(max(pixels / of, 0.0), 1.0)
