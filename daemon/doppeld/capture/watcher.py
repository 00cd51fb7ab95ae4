"""From one camera's frames to its tracks and their chosen crops."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace

import cv2
import msgspec
import numpy as np

from doppel.arrays import Floats, Image
from doppel.faces.detections import MAX_FACES, Detection, without_repeats
from doppel.faces.face import CROP_FACE_HEIGHT, CROP_MARGIN
from doppel.finder import FaceFinder
from doppel.visits.constants import FIRST_REQUEST
from doppel.visits.decisions import Box, CropRequest, Reason
from doppeld import codec
from doppeld.capture.choosing import CandidateCrop, Chooser
from doppeld.capture.motion import Motion
from doppeld.capture.picture import Picture
from doppeld.capture.tracking import Track, Tracker
from doppeld.transport.wire import CameraPlan, Crop, TrackReport

SEARCH_SIDE = 640
"""The whole picture is searched at about this size, and small parts of it more finely."""
FINE_SEARCH_PIXELS = 190 * 190
SEARCH_INTERVAL = 0.39
"""Between searches for new faces while others are being followed."""
PRECISE_HEIGHT, PRECISE_SCORE = 30, 0.85
"""A face that a search sees this large and this surely needs no closer look."""
FOLLOW_SIDE = 96
FOLLOW_MARGIN = 2.2
STILL_SECONDS = 1.0
DARKEST, DIM, BRIGHT = 50, 130, 200
"""Grey levels of a window's highlights. Darker ones than the first are mostly noise, and gain no more."""


class Watcher:
    """For one connection and one picture size."""

    def __init__(self, plan: CameraPlan, finder: FaceFinder, ids: "itertools.count[int]", picture: Picture) -> None:
        self.size = picture.size
        self._plan, self._finder = plan, finder
        self._motion = Motion(picture, plan.masks)
        self._tracker = Tracker(ids)
        self._choosers: dict[int, Chooser] = {}
        self._ended: list[Track] = []
        self._searched = self._seconds = -math.inf

    def watched_cells(self, idle: bool) -> Image | None:
        """The thumbnail cells to watch if the scene is empty and still enough to be idle on."""
        # A keyframe that differs from the last, but shows no face, is no reason to wake.
        still = idle or self._seconds - self._motion.moved_at >= STILL_SECONDS
        return (
            self._motion.watched_cells if still and self._plan.skip_idle_frames and not self._tracker.tracks else None
        )

    def look(self, picture: Picture, seconds: float) -> None:
        self._seconds = seconds
        found = self._search_changes(picture, []) if seconds - self._searched >= SEARCH_INTERVAL else []
        outran = False
        for track in self._tracker.tracks:
            if not _has_face_at(found, centre := track.expected_centre(seconds)):
                faces = self._near(picture, centre, track.detection.height)
                found += faces
                outran |= not faces and track.velocity is None  # at an unknown speed, it may have left its window
        if self._searched < seconds and (outran or not found):
            found += self._search_changes(picture, found)
        found = [face for face in without_repeats(found) if not self._motion.is_masked(face.centre)]
        self._ended = self._tracker.update(found[:MAX_FACES], seconds)
        for track in self._tracker.tracks:
            if track.seen == seconds and track.resumed:  # somebody else may have stepped into its place
                self._choosers[track.id] = Chooser(FIRST_REQUEST)
            if track.seen == seconds and track.detection.height >= self._plan.min_face_height:
                self._chooser(track).offer(CandidateCrop.assess(picture, track.detection, seconds))

    def finish(self) -> None:
        self._ended, self._tracker.tracks = self._tracker.tracks, []

    def feed(self, crop_requests: Mapping[int, CropRequest]) -> None:
        for track, crop_request in crop_requests.items():
            if track in self._choosers:
                self._choosers[track].crop_request = crop_request

    def take_crops(self, room: float, room_for_newcomers: float) -> tuple[Crop, ...]:
        """The crops now due, as far as there is room. A track that has sent nothing yet goes first."""
        due = [
            track
            for track in (*self._ended, *self._tracker.tracks)
            if track.confirmed and self._chooser(track).is_due(self._seconds, ending=self._is_unseen(track))
        ]
        crops: list[Crop] = []
        for track in sorted(due, key=lambda track: self._chooser(track).sent_at):
            chooser = self._chooser(track)
            if len(crops) < (room if chooser.has_sent else room_for_newcomers):
                crops.append(self._crop(track, chooser.take(self._seconds), chooser.crop_request.effort))
        for track in self._ended:
            self._choosers.pop(track.id, None)
        return tuple(crops)

    def tracks(self) -> tuple[TrackReport, ...]:
        reports = []
        for track in self._tracker.tracks:
            if track.confirmed:
                chooser = self._chooser(track)
                no_crop_reason: Reason | None = (
                    None if chooser.has_sent else "overloaded" if chooser.held else "too_small"
                )
                reports.append(TrackReport(track.id, _box(track.detection), track.seen, no_crop_reason))
        return tuple(reports)

    def _is_unseen(self, track: Track) -> bool:
        return track.seen < self._seconds or track in self._ended

    def _chooser(self, track: Track) -> Chooser:
        return self._choosers.setdefault(track.id, Chooser(FIRST_REQUEST))

    def _search_changes(self, picture: Picture, known: list[Detection]) -> list[Detection]:
        self._searched = self._seconds
        self._motion.update(picture, self._seconds)
        found = []
        for window in self._motion.take_windows():
            scale, faces = self._search(picture, window)
            for face in faces:
                if not _has_face_at(known, face.centre):
                    precise = face.height * scale >= PRECISE_HEIGHT and face.score > PRECISE_SCORE
                    found += [face] if precise else self._near(picture, face.centre, face.height)
        return found

    def _search(self, picture: Picture, window: Box) -> tuple[float, list[Detection]]:
        detector = self._finder.detector
        finest = detector.smallest / self._plan.min_face_height
        coarsest = max(SEARCH_SIDE / max(picture.size), 0.25)
        scale = min(finest, max(coarsest, math.sqrt(FINE_SEARCH_PIXELS / (window[2] * window[3]))))
        pixels, origin = picture.region(*window, scale)
        return scale, [face.moved(1 / scale, origin) for face in detector.detect(_brightened(pixels))]

    def _near(self, picture: Picture, centre: Floats, height: float) -> list[Detection]:
        """The faces about as tall as ``height`` close to a point."""
        side = FOLLOW_MARGIN * height
        scale = FOLLOW_SIDE / side
        pixels, origin = picture.square(centre, side, scale)
        found = [face.moved(1 / scale, origin) for face in self._finder.detector.detect_near(_brightened(pixels))]
        # Further out, the window's edge cuts a face and spoils its box.
        return [face for face in found if np.abs(face.centre - centre).max() < 0.7 * height]

    def _crop(self, track: Track, chosen: CandidateCrop, effort: int) -> Crop:
        found = chosen.detection
        side, scale = CROP_MARGIN * found.height + 4, min(1.0, CROP_FACE_HEIGHT / found.height)
        pixels, origin = chosen.picture.square(found.centre, side, scale)
        face = replace(self._finder.measure(pixels, found.moved(scale, -origin * scale)), height=found.height)
        return Crop(track.id, chosen.seconds, _box(found), face.pose, effort, msgspec.Raw(codec.encode(face)))


def _brightened(pixels: Image) -> Image:
    """A detector is less sure of a dim face. Crops stay as they are, since an embedder gains nothing by it."""
    mean, spread = cv2.meanStdDev(pixels[::4, ::4, 1])
    highlights = float(mean[0, 0] + 2.5 * spread[0, 0])
    return cv2.convertScaleAbs(pixels, alpha=BRIGHT / max(highlights, DARKEST)) if highlights < DIM else pixels


def _has_face_at(faces: list[Detection], point: Floats) -> bool:
    return any(math.dist(point, face.centre) < 0.4 * face.height for face in faces)


def _box(detection: Detection) -> Box:
    x, y, width, height = detection.box.tolist()
    return x, y, width, height
