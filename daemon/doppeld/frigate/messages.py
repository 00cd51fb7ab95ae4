"""What Frigate publishes about the objects that it follows."""

from collections import deque
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from doppeld.frigate.pairing import Area, Report

CLOCK_SECONDS = 60.0
"""How long a message has a say in how far Frigate's clock is from ours."""

_Pixel = Annotated[float, msgspec.Meta(ge=-1e5, le=1e5)]


class _Object(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9][0-9A-Za-z.-]{0,99}\Z")]
    """It goes into a path."""
    camera: str
    label: str
    frame_time: Annotated[float, msgspec.Meta(ge=0, le=1e10)]
    box: tuple[_Pixel, _Pixel, _Pixel, _Pixel]
    """Left, top, right and bottom, in the detect stream."""
    false_positive: bool = False
    stationary: bool = False
    position_changes: int = 1
    path_data: list[object] | None = None


class _Message(msgspec.Struct):
    type: Literal["new", "update", "end"]
    after: _Object


class _Reviewed(msgspec.Struct):
    detections: set[str]


class _ReviewItem(msgspec.Struct):
    data: _Reviewed


class _ReviewEnd(msgspec.Struct):
    type: Literal["end"]
    after: _ReviewItem


def in_ended_review_item(payload: bytes) -> set[str]:
    """The ids of its events. Empty for any other message."""
    try:
        return msgspec.json.decode(payload, type=_ReviewEnd).after.data.detections
    except (ValueError, RecursionError):
        return set()


class Messages:
    def __init__(self) -> None:
        self._lags: deque[tuple[float, float]] = deque(maxlen=500)
        """When each message came, and how long that was after its frame's time."""

    def read(self, payload: bytes, now: float, sizes: Mapping[str, tuple[int, int]]) -> tuple[str, Report] | None:
        """The camera and the report, if it is of a person on a camera whose size is known."""
        try:
            message = msgspec.json.decode(payload, type=_Message)
        except (ValueError, RecursionError):
            return None
        seen = message.after
        if message.type != "end":  # whose box is seconds old
            self._lags.append((now, now - seen.frame_time))
        if not self._lags or seen.label != "person" or seen.false_positive or seen.camera not in sizes:
            return None
        # The quickest message shows how the clocks differ.
        lag = min(lag for came_at, lag in self._lags if abs(self._lags[-1][0] - came_at) < CLOCK_SECONDS)
        (left, top, right, bottom), (width, height) = seen.box, sizes[seen.camera]
        return seen.camera, Report(
            frigate_id=seen.id,
            time=seen.frame_time + lag,
            area=Area(left / width, top / height, right / width, bottom / height),
            has_left=message.type == "end",
            is_stationary=seen.stationary,
            has_moved=seen.position_changes > 0,
            tells_moves=seen.path_data is not None,
        )
