"""Turn still photos into short, poor recordings, for fitting on faces like those that cameras see."""

import zlib
from fractions import Fraction

import av
import cv2
import numpy as np

from doppel.arrays import Image
from doppel.faces.face import CROP_MARGIN, Face
from doppel.finder import FaceFinder
from doppel.fitting.alterations import ALTERATIONS, masked, sunglasses

CONDITIONS = {"day": 0.5, "night": 0.27, "blurred": 0.1, "masked": 0.07, "sunglasses": 0.06}
GROWTH = (0.6, 0.8, 1.0)
"""The face's size at each look, as a share of its last."""


def through_h264(frames: list[Image], quantiser: int) -> list[Image]:
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count, decoder.thread_count = "yuv420p", Fraction(1, 10), 1, 1
    encoder.options = {"preset": "veryfast", "bf": "0", "qp": str(quantiser)}
    pictures = [av.VideoFrame.from_ndarray(frame, format="rgb24").reformat(format="yuv420p") for frame in frames]
    packets = [packet for picture in [*pictures, None] for packet in encoder.encode(picture)]
    return [frame.to_ndarray(format="rgb24") for packet in [*packets, None] for frame in decoder.decode(packet)]


def film(face: Face, condition: str, rng: np.random.Generator) -> list[Image]:
    """Frames in which the face nears a camera, under one of ``CONDITIONS``."""
    worn = {"masked": masked, "sunglasses": sunglasses}.get(condition)
    crop = worn(face, rng) if worn else face.crop
    gain, noise, blur = rng.uniform(0.7, 1.1), rng.uniform(1, 5), 1.3
    if condition == "night":  # under infrared, skin is pale, as it is in the red channel
        crop = crop[..., 0] if rng.random() < 0.3 else cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
        gain, noise = rng.uniform(0.3, 0.8), rng.uniform(2, 6)
    if condition == "blurred":
        blur = 3.0
    height = np.exp(rng.uniform(np.log(42), np.log(125)))
    side = 2 * round(height * CROP_MARGIN / 2)
    frames = []
    for growth in GROWTH:
        size = round(side * growth)
        small = cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)
        move = cv2.getRotationMatrix2D((size / 2, size / 2), rng.normal(0, 3), 1)
        move[:, 2] += (side - size) / 2 + rng.uniform(-1, 1, 2)
        frame = cv2.GaussianBlur(cv2.warpAffine(small, move, (side, side)), (0, 0), blur * rng.uniform(0.25, 1))
        frame = np.clip(frame * gain + rng.normal(0, noise, frame.shape), 0, 255).astype(np.uint8)
        frames.append(frame if frame.ndim == 3 else np.dstack([frame] * 3))
    return through_h264(frames, int(rng.integers(22, 33)))


def find_filmed(finder: FaceFinder, frame: Image) -> Face | None:
    """The face in one of ``film``'s frames, if the detector still finds it."""
    found = finder.detector.detect(frame)
    middle = len(frame) / 2
    near = [face for face in found if np.hypot(*(face.centre - middle)) < middle / 3 and face.height >= 20]
    return finder.measure(frame, near[0]) if near else None


def filmed_faces(finder: FaceFinder, face: Face, name: str, share: float) -> tuple[str, list[Face]]:
    """A condition, and the looks of a visit made from the face; none, but for that ``share`` of all names."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    condition = str(rng.choice(list(CONDITIONS), p=list(CONDITIONS.values())))
    frames = film(face, condition, rng) if rng.random() < share else []
    return condition, [found for frame in frames if (found := find_filmed(finder, frame))]


def altered_face(finder: FaceFinder, face: Face, name: str, share: float) -> tuple[str, list[Face]]:
    """A condition, and the photo's face as found again after one of ``ALTERATIONS``, for that ``share`` of names."""
    rng = np.random.default_rng(zlib.crc32(f"altered {name}".encode()))
    alter = list(ALTERATIONS)[rng.choice(len(ALTERATIONS), p=list(ALTERATIONS.values()))]
    found = finder.central_face(alter(face, rng)) if rng.random() < share else None
    return f"still {alter.__name__}", [found] if found else []
