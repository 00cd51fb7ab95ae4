"""The event for somebody whom Frigate saw, and whose face was never seen."""

import cv2
import numpy as np

from doppeld import events
from doppeld.config.cameras import CameraSettings, Polygon
from doppeld.frigate.pairing import Area, Figure
from doppeld.transport import wire


def faceless_event(figure: Figure, camera: CameraSettings, look: wire.Look) -> events.UndeterminedEvent | None:
    """``look`` is the camera's latest. None if their head stayed under masks, where nothing is to be reported."""
    shown = [report for report in figure.reports if not any(_has_head(mask, report.area) for mask in camera.masks)]
    if not shown:
        return None
    nearest = max(shown, key=lambda report: report.area.height)
    area, (width, height) = nearest.area, look.size
    zones = [name for name, zone in camera.zones.items() if any(_has_head(zone, report.area) for report in shown)]
    data: events.UndeterminedData = {
        "camera": look.camera,
        "track": 0,
        "position": round(look.seconds + nearest.time - look.seen_at, 3),
        "box": [
            round(side) for side in (area.left * width, area.top * height, area.width * width, area.height * height)
        ],
        "frame": {"width": width, "height": height},
        "decided_at": round(look.seconds, 3),
        "pose": None,
        "score": 0.0,
        "zones": sorted(zones),
        "reason": events.NO_FACE,
    }
    return {**events.envelope(nearest.time, look.camera), "type": "doppeld.undetermined", "data": data}


def _has_head(corners: Polygon, body: Area) -> bool:
    head = body.centre[0], body.top + body.height / 10
    return cv2.pointPolygonTest(np.array(corners, np.float32), head, False) >= 0
