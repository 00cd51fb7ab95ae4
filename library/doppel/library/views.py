"""The poses that the Library is sliced by: each one's template and face mask, and how a face is aligned to it.

Every view faces the picture's right; a face that looks left is mirrored first. Points are complex numbers, so
that turning and scaling them is linear.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from doppel.arrays import Floats, Image, Integers
from doppel.faces.face import Face
from doppel.faces.pose import mesh_model

YAWS = (0, 30, 60, 90)
NEIGHBOURS = (1, 2, 1, 2)
"""The view that is searched beside each. It lies towards three-quarter, where frontal faces and profiles meet."""
SIDE = 50
WINDOW = 9
BANDS = 4
REGIONS = 2 * BANDS
"""Bands from brow to chin, each split into the middle of the face and its side."""
EXPOSURE = 128
"""The mean grey of every chip under its mask."""

# The mesh network sees less turn than there is, and templates must look like its meshes.
_MESH_YAWS = (0, 27, 47, 55)
_FACE_HEIGHT = SIDE / 1.15
_STIFFNESS = 10.0
_REACH = _FACE_HEIGHT / 4
_NODES, _NODE_STEP = 8, 8


class Template(NamedTuple):
    points: Floats
    """The mean mesh in this pose, in pixels of a chip."""
    depths: Floats
    visible: Integers
    """The points that the mesh network sees and does not guess."""
    inside: Floats
    """For each pixel, how far within the face's outline it lies. The mask is where this is positive."""
    regions: Integers
    """For each SSIM window, its region, or -1 outside the mask."""
    areas: Floats
    """``(REGIONS, 1)``: the number of windows in each region."""
    metering: Floats
    """Each pixel's share in the mean grey under the mask."""
    warp: Floats
    """From a face's visible points to where a grid over the chip lies in its picture."""


def nearest_view(yaw: float) -> int:
    return int(np.abs(np.array(YAWS) - abs(yaw)).argmin())


def pixel_grid() -> Floats:
    return np.arange(SIDE) + 1j * np.arange(SIDE)[:, None]


def interpolation(known: Floats, wanted: Floats, reach: float, stiffness: float) -> Floats:
    """The matrix that carries values at ``known`` points to ``wanted`` ones: a similarity, plus smooth bumps."""

    def bumps(points: Floats) -> Floats:
        heights: Floats = np.exp(-0.5 * np.square(np.abs(points[:, None] - known) / reach))
        return heights

    rigid, identity = np.vander(known, 2), np.eye(len(known))
    fit = np.linalg.pinv(rigid)
    bending = np.linalg.solve(bumps(known) + stiffness * identity, bumps(wanted.ravel()).T).T
    matrix: Floats = (np.vander(wanted.ravel(), 2) - bending @ rigid) @ fit + bending
    return matrix


@cache
def template(view: int) -> Template:
    x, y, z = mesh_model().mean.T.astype(float)
    turn = math.radians(_MESH_YAWS[view])
    visible = np.flatnonzero((x < 0.04) | (YAWS[view] < 45))
    points = x * math.cos(turn) - z * math.sin(turn) + 1j * y
    middle = complex(*((part.min() + part.max()) / 2 for part in (points[visible].real, y)))
    points = (points - middle) * _FACE_HEIGHT + (1 + 1j) * (SIDE - 1) / 2
    outline = cv2.convexHull(np.column_stack([points.real, points.imag])[visible].astype(np.float32))
    inside = np.array(
        [[cv2.pointPolygonTest(outline, (i, j), True) for i in range(SIDE)] for j in range(SIDE)], np.float32
    )
    centres = inside[WINDOW // 2 : -(WINDOW // 2), WINDOW // 2 : -(WINDOW // 2)]
    regions = _regions(
        centres > 1, frontal=YAWS[view] < 45, midline=points[np.abs(x) < 0.005].real.mean() - WINDOW // 2
    )
    nodes = (np.arange(_NODES) - (_NODES - 1) / 2) * _NODE_STEP + (SIDE - 1) / 2
    warp = interpolation(points[visible], nodes + 1j * nodes[:, None], _REACH, _STIFFNESS).astype(np.complex64)
    areas = np.bincount(regions[regions >= 0]).astype(np.float32)[:, None]
    depths = (x * math.sin(turn) + z * math.cos(turn)) * _FACE_HEIGHT
    metering = ((inside > 1) / (inside > 1).sum()).astype(np.float32).ravel()
    return Template(points, depths, visible, inside, regions, areas, metering, warp)


def _regions(mask: Integers, frontal: bool, midline: float) -> Integers:
    """Each band is halved by distance from the face's midline, so a region is the same skin in every view."""
    rows, columns = np.indices(mask.shape)
    bands = rows * BANDS // len(mask)
    outwards = np.where(frontal, np.abs(columns - midline), midline - columns)
    halfway = np.array([np.median(outwards[mask & (bands == band)]) for band in range(BANDS)])
    return np.where(mask, 2 * bands + (outwards > halfway[bands] + 1e-3), -1).astype(np.int8)


def facing_right(face: Face) -> Face:
    return face.mirrored() if face.pose.yaw < 0 else face


def chip(face: Face) -> Image:
    """The face in grey, ``SIDE`` pixels square, aligned to the template of its own pose."""
    return aligned(facing_right(face), nearest_view(face.pose.yaw))


def aligned(face: Face, view: int) -> Image:
    places = sampling_places(face.mesh[:, 0] + 1j * face.mesh[:, 1], view, 2)
    large = resample(cv2.cvtColor(face.crop, cv2.COLOR_RGB2GRAY), places)
    return exposed(cv2.resize(large.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA), view)


def sampling_places(mesh: Floats, view: int, zoom: int) -> Floats:
    """Where each pixel of a chip, ``zoom`` times as fine, lies in the picture of this mesh."""
    pattern = template(view)
    nodes = pattern.warp @ mesh[pattern.visible].astype(np.complex64)
    side = _NODES * _NODE_STEP * zoom
    margin = (side - SIDE * zoom) // 2
    places = cv2.resize(nodes.view(np.float32).reshape(_NODES, _NODES, 2), (side, side))
    return np.ascontiguousarray(places[margin:-margin, margin:-margin]).view(np.complex64)[..., 0]


def resample(image: Image, places: Floats) -> Image:
    x, y = places.real.astype(np.float32), places.imag.astype(np.float32)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def exposed(grey: Floats, view: int) -> Image:
    """One image or a stack as 8-bit chips, each brightened or dimmed to ``EXPOSURE``."""
    level = (grey.reshape(*grey.shape[:-2], -1) @ template(view).metering)[..., None, None]
    rows: Image = cv2.convertScaleAbs((grey * (EXPOSURE / np.maximum(level, 1e-3))).reshape(-1, SIDE))
    return rows.reshape(grey.shape)
