"""Paint on a face what strangers may have in common: sunglasses, a mask, a cap, spectacles, blur or hard light."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

from doppel.arrays import Floats, Image
from doppel.faces.face import Face

_Drawing: TypeAlias = Callable[[Image, Floats], None]

# Mesh points.
MASK_OUTLINE = [234, 117, 197, 346, 454, 361, 397, 378, 152, 149, 172, 132]  # across the nose, then round the jaw
EYE_CORNERS = [[33, 133], [362, 263]]
TEMPLES, BROWS, FOREHEAD = [127, 356], [105, 334], 10
_FINE = 4
"""Shapes are drawn this many times larger, and then reduced, for smooth edges."""


def _paint(face: Face, draw: _Drawing, colour: Floats, opacity: float = 1.0) -> Image:
    stencil = np.zeros(np.multiply(face.crop.shape[:2], _FINE), np.uint8)
    draw(stencil, face.mesh[:, :2] * _FINE)
    share = opacity / 255 * cv2.resize(stencil, face.crop.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None]
    return np.asarray(face.crop * (1 - share) + np.multiply(colour, share), np.uint8)


def _glasses(rng: Generator, filled: bool) -> _Drawing:
    wide, tall, drop = rng.uniform(0.34, 0.5), rng.uniform(0.22, 0.4), rng.uniform(0, 0.1)
    squareness, rim = rng.uniform(0.4, 1), rng.uniform(0.04, 0.11)
    around = np.linspace(0, 2 * np.pi, 40)
    lens = [np.sign(wave) * np.abs(wave) ** squareness for wave in (np.cos(around), np.sin(around))]

    def draw(stencil: Image, mesh: Floats) -> None:
        eyes = mesh[EYE_CORNERS].mean(1)
        across = eyes[1] - eyes[0]
        size = 0.36 * np.linalg.norm(mesh[FOREHEAD] - mesh[152])  # the eyes' distance, were the head not turned
        down = np.array([-across[1], across[0]]) * size / np.linalg.norm(across)
        thickness = max(1, round(rim * size))
        for eye, temple in zip(eyes, mesh[TEMPLES], strict=True):
            outline = (eye + np.outer(lens[0] * wide, across) + np.outer(lens[1] * tall + drop, down)).astype(np.int32)
            if filled:
                cv2.fillPoly(stencil, [outline], 255)
            cv2.polylines(stencil, [outline], True, 255, thickness)
            edge = outline[np.argmin(np.linalg.norm(outline - temple, axis=1))]
            cv2.line(stencil, edge, temple.astype(int), 255, thickness)
        bridge = (eyes + np.outer([wide, -wide], across) - 0.08 * down).astype(int)
        cv2.line(stencil, bridge[0], bridge[1], 255, thickness)

    return draw


def sunglasses(face: Face, rng: Generator) -> Image:
    return _paint(face, _glasses(rng, True), rng.uniform(0, 40) + rng.uniform(0, 25, 3), rng.uniform(0.7, 1))


def spectacles(face: Face, rng: Generator) -> Image:
    return _paint(face, _glasses(rng, False), rng.uniform(0, 50, 3))


def masked(face: Face, rng: Generator) -> Image:
    def draw(stencil: Image, mesh: Floats) -> None:
        cv2.fillPoly(stencil, [mesh[MASK_OUTLINE].astype(np.int32)], 255)

    return _paint(face, draw, rng.uniform(20, 230) + rng.uniform(0, 25, 3))


def capped(face: Face, rng: Generator) -> Image:
    low = rng.uniform(-0.3, 0.6)

    def draw(stencil: Image, mesh: Floats) -> None:
        temples, brow = mesh[TEMPLES], mesh[BROWS].mean(0)
        up = mesh[FOREHEAD] - brow
        brim = (temples - temples.mean(0)) * 1.15 + brow + low * up
        cv2.fillPoly(stencil, [np.array([*brim, *(brim[::-1] + 3 * up)], np.int32)], 255)

    return _paint(face, draw, rng.uniform(10, 160) + rng.uniform(0, 60, 3))


def soft(face: Face, rng: Generator) -> Image:
    """Out of focus, or smeared by movement."""
    spread = face.detection.height * rng.uniform(0.012, 0.045)
    return cv2.GaussianBlur(face.crop, (0, 0), spread, sigmaY=spread * rng.uniform(0.3, 1))


def hard_light(face: Face, rng: Generator) -> Image:
    """From one side, and half of the time in grey."""
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, size) for size in face.crop.shape[:2]), indexing="ij")
    angle = rng.uniform(0, 2 * np.pi)
    light = 0.7 + 0.6 * np.tanh(rng.uniform(1, 5) * (columns * np.cos(angle) + rows * np.sin(angle)))
    crop = face.crop if rng.random() < 0.5 else face.crop.mean(2, keepdims=True).repeat(3, 2)
    return np.asarray(np.clip(crop * light[..., None], 0, 255), np.uint8)


ALTERATIONS = {sunglasses: 0.3, masked: 0.15, capped: 0.12, spectacles: 0.12, soft: 0.19, hard_light: 0.12}
"""With how often each is chosen."""
