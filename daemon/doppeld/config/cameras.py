"""A camera's settings."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from doppeld.config.schedules import Schedule
from doppeld.config.section import FalseAlertRate, File, Name, Section, SettingError

MAIN_CAPTURE = "main"


def _encloses_something(corners: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if not all(0 <= share <= 1 for corner in corners for share in corner):
        raise ValueError("corners are shares of the picture's width and height, from 0 to 1, not pixels")
    offsets = [(x - corners[0][0], y - corners[0][1]) for x, y in corners]
    if all(abs(ax * by - ay * bx) < 1e-12 for ax, ay in offsets for bx, by in offsets):
        raise ValueError("its corners lie on one line")
    return corners


Polygon = Annotated[list[tuple[float, float]], Field(min_length=3, max_length=200), AfterValidator(_encloses_something)]
"""Corners as shares of the picture's width and height, so that they outlast a change of resolution."""


class CameraSettings(Section):
    source: SecretStr = Field(min_length=1)
    """A URL, a V4L2 device or a file."""
    username: str | None = None
    password: SecretStr | None = None
    transport: Literal["auto", "tcp", "udp"] = "auto"
    ca_file: File | None = None
    loop: bool = False
    hardware_decoder: str | None = None
    capture: str = Field(default=MAIN_CAPTURE, pattern=r"^[A-Za-z0-9_-]{1,40}$")
    """The capture stage that reads it."""
    looks_per_second: float = Field(default=5, ge=1, le=30)
    skip_idle_frames: bool = True
    min_face_height: int = Field(default=20, ge=20)
    zones: dict[Name, Polygon] = {}
    masks: list[Polygon] = []
    false_alert_rate: FalseAlertRate | None = None
    report_possible: bool = False
    schedule: Schedule | None = None

    @model_validator(mode="after")
    def _has_a_whole_login(self) -> Self:
        if self.password is not None and not self.username and "@" not in self.source.get_secret_value():
            raise SettingError(("password",), "needs a username beside it")
        return self

    def is_scheduled(self, unix_time: float) -> bool:
        return self.schedule is None or self.schedule.includes(unix_time)
