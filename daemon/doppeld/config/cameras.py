"""A camera's settings."""

import re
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


def _aspect_ratio(text: str) -> str:
    sides = re.fullmatch(r"([1-9]\d{0,4}(?:\.\d+)?):([1-9]\d{0,4}(?:\.\d+)?)", text, re.ASCII)
    if not sides or not 1 / 4 <= float(sides[1]) / float(sides[2]) <= 4:
        raise ValueError('should be a width and a height, such as "16:9", from "1:4" to "4:1"')
    return text


def _rotation(degrees: int) -> int:
    if degrees not in range(-270, 361, 90):
        raise ValueError("should be 0, 90, 180 or 270 degrees clockwise")
    return degrees % 360


def _fingerprint(text: str) -> str:
    digits = re.sub(r"[:\s]", "", text).lower()  # browsers and openssl show it in pairs
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError("should be the certificate's SHA-256 fingerprint, which has 64 hexadecimal digits")
    return digits


def _video_size(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d{1,3}[x×][1-9]\d{1,3}", text, re.ASCII):
        raise ValueError('should be a width and a height in pixels, such as "1920x1080"')
    return text.replace("×", "x")


def _input_format(text: str) -> str:
    """FFmpeg's name for it. v4l2-ctl lists a camera's formats by other names."""
    name = text.lower()
    return {"mjpg": "mjpeg", "yuyv": "yuyv422", "uyvy": "uyvy422", "yu12": "yuv420p", "grey": "gray"}.get(name, name)


AspectRatio = Annotated[str, AfterValidator(_aspect_ratio)]
Fingerprint = Annotated[str, AfterValidator(_fingerprint)]
InputFormat = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,40}$"), AfterValidator(_input_format)]
VideoSize = Annotated[str, AfterValidator(_video_size)]
FrameRate = Annotated[float, Field(ge=1, le=240)]
Rotation = Annotated[int, AfterValidator(_rotation)]


class CameraSettings(Section):
    source: SecretStr = Field(min_length=1)
    """A URL, a V4L2 device or a file."""
    username: str | None = None
    password: SecretStr | None = None
    transport: Literal["auto", "tcp", "udp"] = "auto"
    ca_file: File | None = None
    certificate_sha256: Fingerprint | None = None
    video_size: VideoSize | None = None
    input_format: InputFormat | None = None
    frame_rate: FrameRate | None = None
    aspect_ratio: AspectRatio | None = None
    """The true shape of the picture that the camera sends, before it is turned."""
    rotate: Rotation = 0
    """Degrees clockwise."""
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
    frigate_camera: Name | None = None
    """The camera in Frigate that shows the same picture."""

    @model_validator(mode="after")
    def _has_a_whole_login(self) -> Self:
        if self.password is not None and not self.username and "@" not in self.source.get_secret_value():
            raise SettingError(("password",), "needs a username beside it")
        return self

    def is_scheduled(self, unix_time: float) -> bool:
        return self.schedule is None or self.schedule.includes(unix_time)
