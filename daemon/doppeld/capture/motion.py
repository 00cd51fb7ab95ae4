"""Which parts of a picture have changed since they were last searched for faces."""

import math

import cv2
import numpy as np

from doppel.arrays import Floats, Image
from doppel.visits.decisions import Box
from doppeld.capture.picture import Picture
from doppeld.transport.wire import Polygon

MIN_CHANGE, MAX_NOISE = 6.0, 20.0
"""Grey levels. Noisy pictures need more, but a wholly new picture must not pass for noise."""
REACH = 5
"""Cells around a change that are searched with it, since it may be only the edge of a face."""
RESTLESS_SECONDS = 20.0
MAX_RESTLESS_SHARE = 0.015


class Motion:
    """Each cell is compared with how it looked when last searched, so the slowest change adds up."""

    def __init__(self, picture: Picture, masks: tuple[Polygon, ...]) -> None:
        rows, columns = picture.thumbnail.shape
        self._cell = picture.width / columns, picture.height / rows
        masked = np.zeros((rows, columns), np.uint8)
        for mask in masks:
            cv2.fillPoly(masked, [np.round(np.multiply(mask, (columns, rows)) - 0.5).astype(np.int32)], 1)
        self._watched = masked == 0
        self._reference = picture.thumbnail.copy()
        self._previous = picture.thumbnail
        self._unsearched = self._watched.copy()
        self._restlessness = np.zeros((rows, columns), np.float32)
        self._seconds = -math.inf
        self.watched_cells = self._watched
        """The cells in which a change means something: not those under a mask or a ticking clock."""
        self.moved_at = -math.inf

    def update(self, picture: Picture, seconds: float) -> None:
        now = picture.thumbnail
        self._unsearched |= _changed(self._reference, now) & self._watched
        moving = _changed(self._previous, now)
        if (moving & self.watched_cells).any():
            self.moved_at = seconds
        self._restlessness *= math.exp(min(0.0, self._seconds - seconds) / RESTLESS_SECONDS)
        self._restlessness += moving
        restless = _grown(self._restlessness > 2.5, 3) & self._watched
        # Ignoring a whole swaying tree could hide somebody in front of it.
        self.watched_cells = self._watched & ~restless if restless.mean() < MAX_RESTLESS_SHARE else self._watched
        self._previous, self._seconds = now, seconds

    def take_windows(self) -> list[Box]:
        """Rectangles that cover every change, which from now on count as searched."""
        if not self._unsearched.any():
            return []
        covered = _grown(self._unsearched, REACH).view(np.uint8)
        for _ in range(2):  # the second round joins rectangles that overlap
            rectangles = cv2.connectedComponentsWithStats(covered)[2][1:, :4].tolist()
            for x, y, width, height in rectangles:
                covered[y : y + height, x : x + width] = 1
        np.copyto(self._reference, self._previous, where=covered.view(bool))
        if _exposure_shift(self._reference, self._previous) > 2:
            self._reference[:] = self._previous
        self._unsearched[:] = False
        across, down = self._cell
        return [(x * across, y * down, width * across, height * down) for x, y, width, height in rectangles]

    def is_masked(self, point: Floats) -> bool:
        rows, columns = self._watched.shape
        column, row = np.clip(point / self._cell, 0, (columns - 1, rows - 1)).astype(int)
        return not self._watched[row, column]


def _exposure_shift(before: Image, after: Image) -> float:
    """How far most cells moved together, in grey levels. Cells that stay put may be a black border."""
    changes = np.sort(after[::4, ::4].astype(np.int16) - before[::4, ::4], axis=None)
    return float(max(-changes[int(0.35 * len(changes))], changes[int(0.65 * len(changes))]))


def _changed(before: Image, after: Image) -> Image:
    difference = after.astype(np.float32) - before
    allowance = np.float32(MIN_CHANGE)
    if exposure := _exposure_shift(before, after):  # discount what all the cells of one brightness did together
        levels = (before >> 2).astype(np.intp)
        counts = np.maximum(np.bincount(levels.ravel(), minlength=64), 1)
        shift = np.clip(np.bincount(levels.ravel(), difference.ravel(), 64) / counts, -3 * exposure, 3 * exposure)
        difference -= shift.astype(np.float32)[levels]
        allowance = np.clip(6 * np.median(np.abs(difference[::4, ::4])) + exposure / 2, MIN_CHANGE, MAX_NOISE)
    # Sharp edges shimmer as a camera trembles.
    contrast = cv2.morphologyEx(before, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    excess = np.abs(difference) / (allowance + contrast * np.float32(0.08))
    over = (excess > 1).view(np.uint8)
    changed: Image = (excess > 2.5) | (over * cv2.boxFilter(over, -1, (3, 3), normalize=False) > 2)
    return changed


def _grown(cells: Image, reach: int) -> Image:
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(bool)
