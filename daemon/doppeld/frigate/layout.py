"""The part of Frigate's settings that matters here."""

import re
from urllib.parse import unquote

from msgspec import Struct, field

_OWN_RESTREAM = re.compile(r"rtsp://(?:.*@)?(?:127\.0\.0\.1|localhost):\d+/([^?#]+)")


class _Input(Struct):
    path: str
    roles: list[str] = []


class _Ffmpeg(Struct):
    inputs: list[_Input] = []


class _Detect(Struct):
    width: int = 0
    height: int = 0


class _Live(Struct):
    streams: dict[str, str] = {}
    stream_name: str = ""
    """Before Frigate 0.16."""


class _Camera(Struct):
    ffmpeg: _Ffmpeg
    detect: _Detect
    live: _Live = field(default_factory=_Live)
    enabled: bool = True


class _Go2rtc(Struct):
    streams: dict[str, object] = {}


class _Mqtt(Struct):
    enabled: bool = True
    topic_prefix: str = "frigate"


class _Switch(Struct):
    enabled: bool = False


class Layout(Struct):
    cameras: dict[str, _Camera]
    mqtt: _Mqtt
    go2rtc: _Go2rtc = field(default_factory=_Go2rtc)
    face_recognition: _Switch = field(default_factory=_Switch)

    def detect_sizes(self) -> dict[str, tuple[int, int]]:
        """Of the pictures in which each camera's boxes are measured."""
        sizes = {name: (camera.detect.width, camera.detect.height) for name, camera in self.cameras.items()}
        return {name: size for name, size in sizes.items() if min(size) > 0}

    def restream(self, name: str) -> str | None:
        """The camera's stream in go2rtc, if it has one. The one that Frigate records is usually the largest."""
        camera = self.cameras[name]
        recorded = _restreams([each for each in camera.ffmpeg.inputs if "record" in each.roles])
        live = [*camera.live.streams.values(), camera.live.stream_name]
        choices = [*recorded, name, *live, *_restreams(camera.ffmpeg.inputs)]
        return next((stream for stream in choices if stream in self.go2rtc.streams), None)


def _restreams(inputs: list[_Input]) -> list[str]:
    return [unquote(found[1]) for each in inputs if (found := _OWN_RESTREAM.match(each.path))]
