"""Find the faces in a picture and measure them."""

import itertools
import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from doppel.arrays import Image
from doppel.errors import PhotoError
from doppel.faces.detections import Detection, Detector
from doppel.faces.face import CLEAR_HEIGHT, CROP_FACE_HEIGHT, SURE_SCORE, Face, cut_crop
from doppel.faces.pose import estimate_pose
from doppel.models.mesh import FaceMesh
from doppel.models.packs import find_pack
from doppel.models.runtime import CPU
from doppel.photos import LONGEST_SIDE, Photo

# A photo is searched at each of these sizes, with this share of it added as a border, until a face shows
# clearly. The border is for tight crops: detectors miss a face that fills the picture.
SEARCHES = ((288, 0.14), (960, 0.02), (160, 0.3))
# A large photo with no clear face is then searched in tiles, at these scales. The last shows a face of 40 px.
TILE_SCALES = (0.14, 0.28, 0.56)
TILE, TILE_OVERLAP = 960, 100
LIKELY_SCORE = 0.7
"""Where many tiles or turns of a picture are searched, fainter finds are mostly false."""
MOSTLY_INSIDE = 0.75
SIMILAR_SIZE = 0.6
"""A face at least this share of the largest one's height could be the photo's subject too."""
SIMILAR_TO_CENTRED = 0.75
LENIENCY = 0.25
"""Where no face is found, fainter ones count if the mesh agrees."""


class _View:
    """A photo turned counterclockwise."""

    def __init__(self, photo: Photo | Image, quarter_turns: int) -> None:
        self._photo = photo if isinstance(photo, Photo) else Photo(photo)
        self._quarter_turns, self.scale = quarter_turns, self._photo.scale
        self.reduced = np.ascontiguousarray(np.rot90(self._photo.reduced, quarter_turns))

    @property
    def full_size(self) -> Image:
        return np.rot90(self._photo.full_size, self._quarter_turns)


class FaceFinder:
    """A pack's detector and the mesh. Safe to call from several threads."""

    def __init__(self, pack: str, models: Path | None = None, provider: str = CPU) -> None:
        self.detector: Detector = find_pack(pack, models).load_detector(models, provider)
        self._mesh = FaceMesh()

    def measure(self, image: Image, detection: Detection) -> Face:
        crop, placed = cut_crop(image, detection)
        mesh, presence = self._mesh.fit(crop, placed)
        return Face(crop, placed, mesh, presence, estimate_pose(mesh), detection.height)

    def detect(self, photo: Image, leniency: float = 0.0) -> list[Detection]:
        """The faces in a still photo of any size, largest first."""
        best: list[Detection] = []
        for side, margin in SEARCHES:
            border = round(side * margin / (1 + 2 * margin))
            scale = min(2.0, (side - 2 * border) / max(photo.shape[:2]))
            size = max(1, round(photo.shape[1] * scale)), max(1, round(photo.shape[0] * scale))
            view = cv2.resize(photo, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
            found = self.detector.detect(
                cv2.copyMakeBorder(view, border, border, border, border, cv2.BORDER_CONSTANT), leniency
            )
            clear = any(face.height >= CLEAR_HEIGHT for face in found)
            if clear or len(found) > len(best):
                best = [face.moved(1 / scale, (-border / scale,) * 2) for face in found]
            if clear:
                break
        return sorted(best, key=lambda face: -face.height)

    def central_face(self, photo: Photo | Image) -> Face | None:
        """For a photo that is known to show a face, so a likely detection will do if none is plausible."""
        view, guess = _View(photo, 0), None
        for leniency in (0.0, LENIENCY):
            found = self.detect(view.reduced, leniency) if leniency else self._search(view)
            found.sort(key=lambda face: _off_centre(face, view.reduced))
            for face in (self._measure_in_full(view, detection) for detection in found[:3]):
                if face.is_plausible:
                    return face
                if face.detection.score > LIKELY_SCORE:
                    guess = guess or face
        return guess

    def subjects(self, photo: Photo | Image) -> list[Face]:
        """The faces that the photo could be of, from left to right, turning it if it lies sideways."""
        best: list[Face] = []
        for quarter_turns in (0, 1, 3, 2):
            view = _View(photo, quarter_turns)
            found, turned = self._search(view), view.reduced
            found = [face for face in found if _share_inside(face, turned) > MOSTLY_INSIDE] or found
            centred = found and _off_centre(found[0], turned) < 0.25 * found[0].height
            similar = SIMILAR_TO_CENTRED if centred else SIMILAR_SIZE
            large = [face for face in found if face.height >= similar * found[0].height]
            faces = [self._measure_in_full(view, face) for face in sorted(large, key=lambda face: face.centre[0])]
            faces = [face for face in faces if face.is_plausible]
            if _uprightness(faces) > _uprightness(best):
                best = faces
            if _uprightness(best) > SURE_SCORE:
                break
        return best

    def subject(self, photo: Photo | Image) -> Face:
        """The one face that the photo is of. It never guesses between several."""
        faces = self.subjects(photo)
        if not faces:
            raise PhotoError("no face found")
        if len(faces) > 1:
            raise PhotoError(f"{len(faces)} faces of similar size; crop the photo to one")
        return faces[0]

    def _search(self, view: _View) -> list[Detection]:
        """The faces, largest first, in pixels of the reduced photo."""
        found, side = self.detect(view.reduced), max(view.reduced.shape) * view.scale
        if side <= LONGEST_SIDE:
            return found
        found, searched_at = _apart(sorted(found, key=lambda face: -face.score)), TILE / side
        for scale in (scale for scale in TILE_SCALES if scale * side > 1.3 * TILE):
            if found and found[0].height * view.scale * searched_at >= CLEAR_HEIGHT:
                break
            finer = [face.moved(1 / view.scale) for face in self._search_tiles(view.full_size, scale)]
            found, searched_at = _apart([*sorted(finer, key=lambda face: -face.score), *found]), scale
        return found

    def _search_tiles(self, photo: Image, scale: float) -> list[Detection]:
        side, overlap, found = round(TILE / scale), round(TILE_OVERLAP / scale), []
        starts = (range(0, max(1, length - overlap), side - overlap) for length in photo.shape[:2])
        for top, left in itertools.product(*starts):
            tile = photo[top : top + side, left : left + side]
            size = [math.ceil(length * scale) for length in tile.shape[1::-1]]
            faces = self.detector.detect(cv2.resize(tile, size, interpolation=cv2.INTER_AREA))
            found += [face.moved(1 / scale, (left, top)) for face in faces if face.score > LIKELY_SCORE]
        return found

    def _measure_in_full(self, view: _View, detection: Detection) -> Face:
        if view.scale > 1 and detection.height < CROP_FACE_HEIGHT:
            return self.measure(view.full_size, detection.moved(view.scale))
        return replace(self.measure(view.reduced, detection), height=detection.height * view.scale)


def _apart(found: list[Detection]) -> list[Detection]:
    """Largest first, without any that overlaps one listed before it: a tile's edge may cut a face in two."""
    kept: list[Detection] = []
    for face in found:
        if all(math.dist(face.centre, other.centre) > max(face.height, other.height) / 2 for other in kept):
            kept.append(face)
    return sorted(kept, key=lambda face: -face.height)


def _off_centre(face: Detection, photo: Image) -> float:
    return float(np.hypot(*(face.centre - np.array(photo.shape[1::-1]) / 2)))


def _uprightness(faces: list[Face]) -> float:
    return max((face.detection.score / (1 if abs(face.pose.roll) < 45 else 2) for face in faces), default=0.0)


def _share_inside(face: Detection, photo: Image) -> float:
    visible = np.minimum(face.box[:2] + face.box[2:], photo.shape[1::-1]) - np.maximum(face.box[:2], 0)
    return float(np.prod(visible / face.box[2:]))
