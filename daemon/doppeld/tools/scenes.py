"""A generated camera scene, for the demo and the tests: public-domain portraits that walk up a drawn hall."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from doppel.arrays import Image
from doppel.models.runtime import bundled_file
from doppel.photos import read_photo

SIZE = (640, 360)
FPS = 15


class Portrait(NamedTuple):
    name: str
    package: str
    file: str
    head: tuple[int, int, int, int]
    """Its top, bottom, left and right."""

    @property
    def path(self) -> Path:
        return bundled_file(self.package, self.file)


HOPPER = Portrait("Grace Hopper", "matplotlib", "mpl-data/sample_data/grace_hopper.jpg", (20, 420, 110, 420))
COLLINS = Portrait("Eileen Collins", "skimage", "data/astronaut.png", (10, 230, 140, 310))


class Walk(NamedTuple):
    portrait: Portrait
    start: float
    seconds: float = 3.0
    across: tuple[float, float] = (0.35, 0.6)
    """From where to where, as shares of the picture's width."""
    heights: tuple[int, int] = (110, 220)
    """Of the whole head, at the start and the end; the face is about half of it."""


def render(walks: Sequence[Walk], seconds: float, size: tuple[int, int] = SIZE) -> Iterator[Image]:
    hall, rng = _hall(size), np.random.default_rng(0)
    noise = rng.integers(0, 6, (size[1] + 32, size[0] + 32, 3), np.uint8)
    for number in range(round(seconds * FPS)):
        frame = hall.copy()
        for walk in walks:
            if 0 <= (progress := (number / FPS - walk.start) / walk.seconds) < 1:
                _draw(frame, walk, progress)
        x, y = rng.integers(0, 32, 2)
        yield cv2.add(frame, noise[y : y + size[1], x : x + size[0]])


def record(path: Path, frames: Iterable[Image], codec: str = "libx264", **options: str) -> Path:
    """By default as a camera would: H.264 with no B-frames and a keyframe every two seconds."""
    camera_like = {"bf": "0", "g": str(2 * FPS), "threads": "1"}
    if codec == "libx264":
        camera_like |= {"preset": "veryfast", "sc_threshold": "0"}
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, FPS, camera_like | options)
        assert isinstance(stream, av.VideoStream)
        for number, frame in enumerate(frames):
            if number == 0:
                stream.cctx.height, stream.cctx.width = frame.shape[:2]
                stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        file.mux(stream.encode())
    return path


def _hall(size: tuple[int, int]) -> Image:
    hall = np.empty((*SIZE[::-1], 3), np.uint8)
    hall[:] = np.linspace((150, 152, 158), (112, 114, 120), SIZE[1])[:, None]
    cv2.fillPoly(hall, [np.array([(0, 360), (200, 250), (440, 250), (640, 360)])], (92, 84, 78))
    cv2.rectangle(hall, (200, 40), (440, 250), (170, 170, 174), cv2.FILLED)
    cv2.rectangle(hall, (275, 80), (365, 250), (96, 72, 56), cv2.FILLED)
    cv2.putText(hall, "generated scene", (10, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (240, 240, 240), 1, cv2.LINE_AA)
    return cv2.resize(hall, size)


@cache
def _head(portrait: Portrait) -> Image:
    """RGBA, fading out in an oval."""
    top, bottom, left, right = portrait.head
    head = cv2.resize(read_photo(portrait.path)[top:bottom, left:right], (186, 240), interpolation=cv2.INTER_AREA)
    radius = np.hypot(np.linspace(-1, 1, 240)[:, None], np.linspace(-1, 1, 186))
    return np.dstack([head, (np.clip((1 - radius) * 8, 0, 1) * 255).astype(np.uint8)])


def _draw(frame: Image, walk: Walk, progress: float) -> None:
    height = round(np.interp(progress, (0, 1), walk.heights))
    width = round(height * 186 / 240)
    sway = np.sin(progress * walk.seconds * 5)
    head = cv2.resize(_head(walk.portrait), (width, height), interpolation=cv2.INTER_AREA)
    head = cv2.warpAffine(head, cv2.getRotationMatrix2D((width / 2, height / 2), 4 * sway, 1), (width, height))
    left = max(0, round(np.interp(progress, (0, 1), walk.across) * frame.shape[1] - width / 2))
    top = max(0, round(0.45 * frame.shape[0] - height / 2 + 3 * sway))
    place = frame[top : top + height, left : left + width]
    head = head[: place.shape[0], : place.shape[1]]
    opacity = head[..., 3:] / np.float32(255)
    place[:] = head[..., :3] * opacity + place * (1 - opacity)
