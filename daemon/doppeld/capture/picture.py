"""A decoded frame, kept in YUV: only the parts that are looked at become RGB."""

from functools import cache, cached_property
from typing import NamedTuple, cast

import av
import cv2
import numpy as np

from doppel.arrays import Floats, Image

THUMBNAIL_CELLS = 160
"""Along the longer side."""
_FULL_RANGE, _UNSPECIFIED, _YCGCO = 2, 2, 8
_RED_AND_BLUE_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
"""Of BT.709 and BT.2020, by their numbers in H.273. Any other colour space is read as BT.601."""
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Geometry(NamedTuple):
    """How a camera's frames are stretched, and then turned."""

    pixel_aspect: float = 1.0
    """As the stream gives it."""
    aspect_ratio: str | None = None
    """Such as ``16:9``. It overrules the stream."""
    rotate: int = 0
    """Degrees clockwise."""

    def true_width(self, frame: av.VideoFrame) -> int:
        if self.aspect_ratio:
            across, down = map(float, self.aspect_ratio.split(":"))
            stretch, tolerance = frame.height * across / down / frame.width, 0.02
        else:
            stretch, tolerance = self.pixel_aspect, 0.1
        return frame.width if abs(stretch - 1) < tolerance else 2 * round(frame.width * stretch / 2)


_AS_STORED = Geometry()


class Picture:
    """Upright and with square pixels, however the frame was stored."""

    def __init__(self, frame: av.VideoFrame, geometry: Geometry = _AS_STORED) -> None:
        self.frame = frame
        degrees = (geometry.rotate - 90 * round(frame.rotation / 90)) % 360  # a frame's own is counterclockwise
        width, colour_space = geometry.true_width(frame), frame.colorspace
        if frame.format.name not in ("yuv420p", "yuvj420p") or width != frame.width:
            frame = _as_yuv420(frame, width)
        self._to_rgb = _rgb_matrix(colour_space, frame.color_range == _FULL_RANGE)
        self._planes = [
            np.frombuffer(cast("bytes", plane), np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
            for plane in frame.planes
        ]
        if degrees:
            self._planes = [cast("Image", cv2.rotate(plane, _TURNS[degrees])) for plane in self._planes]
        self.height, self.width = self._planes[0].shape

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @cached_property
    def thumbnail(self) -> Image:
        """Grey. Each cell averages several pixels, which takes out most sensor noise."""
        scale = THUMBNAIL_CELLS / max(self.size)
        return _resize(self._planes[0], max(1, round(self.width * scale)), max(1, round(self.height * scale)))

    def region(self, left: float, top: float, width: float, height: float, scale: float) -> tuple[Image, Floats]:
        """RGB pixels of a rectangle, black outside the picture, and the point at which they begin."""
        x, y = 2 * round(left / 2), 2 * round(top / 2)  # even, so that the colour planes line up
        x0, y0 = max(x, 0), max(y, 0)
        x1, y1 = min(x + 2 * round(width / 2), self.width), min(y + 2 * round(height / 2), self.height)
        pixels = np.zeros((max(1, round(height * scale)), max(1, round(width * scale)), 3), np.uint8)
        inside = pixels[round((y0 - y) * scale) :, round((x0 - x) * scale) :]
        inside = inside[: max(0, round((y1 - y0) * scale)), : max(0, round((x1 - x0) * scale))]
        if inside.size:
            size, halved = inside.shape[1::-1], np.s_[y0 // 2 : (y1 + 1) // 2, x0 // 2 : (x1 + 1) // 2]
            colours = [cv2.resize(plane[halved], size) for plane in self._planes[1:]]  # too smooth to alias
            inside[:] = cv2.transform(
                cv2.merge([_resize(self._planes[0][y0:y1, x0:x1], *size), *colours]), self._to_rgb
            )
        return pixels, np.array([x, y], np.float32)

    def square(self, centre: Floats, side: float, scale: float) -> tuple[Image, Floats]:
        return self.region(centre[0] - side / 2, centre[1] - side / 2, side, side, scale)

    def grey(self, centre: Floats, side: float, pixels: int) -> Image:
        """The square around a point, ``pixels`` wide."""
        patch = cv2.getRectSubPix(self._planes[0], (max(2, round(side)),) * 2, centre.tolist())
        return _resize(patch, pixels, pixels)

    def preview(self) -> bytes:
        pixels, _ = self.region(0, 0, self.width, self.height, min(1.0, 960 / max(self.size)))
        return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def _as_yuv420(frame: av.VideoFrame, width: int) -> av.VideoFrame:
    """FFmpeg's scaler refuses some colour spaces even when it has no colour to convert, so it is not told them."""
    tags = frame.colorspace, frame.color_primaries, frame.color_trc
    frame.colorspace = frame.color_primaries = frame.color_trc = _UNSPECIFIED
    form = "yuvj420p" if frame.format.name.startswith("yuvj") else "yuv420p"
    converted = frame.reformat(width, frame.height, form, threads=1)
    frame.colorspace, frame.color_primaries, frame.color_trc = tags
    return converted


def _resize(plane: Image, width: int, height: int) -> Image:
    """Nearly as clean as INTER_AREA, which is slow except at whole ratios."""
    if plane.shape[1] > 2 * width:
        return cv2.resize(cv2.resize(plane, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(plane, (width, height))


@cache
def _rgb_matrix(colour_space: int, full_range: bool) -> Floats:
    if colour_space == _YCGCO:
        matrix = np.array([[1.0, -1, 1], [1, 1, 0], [1, -1, -1]])
    else:
        red, blue = _RED_AND_BLUE_WEIGHTS.get(colour_space, (0.299, 0.114))
        green = 1 - red - blue
        from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
        matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    if not full_range:
        matrix *= [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([matrix, -matrix @ [0 if full_range else 16, 128, 128]]).astype(np.float32)
