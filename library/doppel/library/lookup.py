"""Open a Library and look faces up in it."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from doppel.arrays import Floats, Image
from doppel.faces.face import Face
from doppel.faces.pose import Pose
from doppel.library.comparing import chip_ssim
from doppel.library.refinement import refine
from doppel.library.shortlist import Probe, best_images
from doppel.library.slices import Slice, assemble, group
from doppel.library.sources import Sources
from doppel.library.storage import Arrays, map_arrays
from doppel.library.views import NEIGHBOURS, YAWS, aligned, facing_right, nearest_view, template

_FROM_ABOVE = -15
"""The pitch below which a face counts as seen from above."""
_BACKDROP = 60
_FINALISTS = 64


class Library:
    """Safe to use from several threads. Its people are the integers below ``size``."""

    def __init__(self, arrays: Arrays, fingerprint: str) -> None:
        self._fitted = [group(arrays, view) for view in range(len(YAWS))]
        self.slices = [Slice(*(each[name] for name in Slice._fields)) for each in self._fitted]
        self._sources = Sources(**group(arrays, "sources"))
        self.fingerprint = fingerprint
        self.size = len(self.slices[0].starts) - 1

    @classmethod
    def open(cls, path: Path) -> "Library":
        return cls(*map_arrays(path))

    def lookup(self, face: Face) -> Floats:
        """The face's likeness, from the slices for its pose and the neighbouring one: see ``doppel.lists``."""
        probes = self._probes(face)
        return np.concatenate([_refined(probes[0]), best_images(probes)[1].max(0)])

    def exact_similarities(self, face: Face) -> Floats:
        """Each person's best SSIM over every image of those slices, with no shortlist."""
        best = []
        for probe in self._probes(face):
            part = self.slices[probe.view]
            best.append(np.maximum.reduceat(probe.compare(np.arange(len(part.images))), part.starts[:-1]))
        return np.asarray(np.max(best, 0))

    def _probes(self, face: Face) -> list[Probe]:
        view, face = nearest_view(face.pose.yaw), facing_right(face)
        return [Probe(aligned(face, each), each, self._fitted[each]) for each in (view, NEIGHBOURS[view])]

    def search_whole(self, face: Face) -> tuple[Floats, Pose]:
        """The likeness, and the pose of the best-matching image, when every view is tried on both sides.

        The face's mesh aligns it to each view, but its measured yaw and pitch are not used.
        """
        sides = itertools.product((face, face.mirrored()), enumerate(self._fitted))
        probes = [Probe(aligned(turned, view), view, arrays) for turned, (view, arrays) in sides]
        images, scores = best_images(probes)
        finalists = np.take_along_axis(images, np.argsort(-scores)[:, :_FINALISTS], 1)
        # The head's outline tells its pose, and the mask hides that.
        unmasked = [
            chip_ssim(each.chip, each.arrays["images"][own]) for each, own in zip(probes, finalists, strict=True)
        ]
        row, place = divmod(int(np.argmax(unmasked)), finalists.shape[1])
        yaw, pitch = probes[row].arrays["poses"][finalists[row, place]].tolist()
        pose = Pose(yaw if row < len(YAWS) else -yaw, pitch, face.pose.roll)
        return np.concatenate([_refined(probes[row]), scores.max(0)]), pose

    def first(self, people: int) -> "Library":
        """The Library that its first few people would make alone, in memory."""
        if not 2 <= people <= self.size:
            raise ValueError(f"a part of this Library has 2 to {self.size} people, not {people}")
        arrays = assemble((part.first(people) for part in self.slices), self._sources)
        return Library(dict(arrays), f"{self.fingerprint}-{people}")

    def overlap(self, names: Iterable[str]) -> list[str]:
        """Those of these folder names that the Library was made from."""
        return self._sources.among_names(names)

    def overlap_photos(self, paths: Iterable[Path]) -> list[Path]:
        """Those of these files that the Library was made from, whatever they are called now."""
        return self._sources.among_photos(paths)

    def coverage(self) -> dict[str, Any]:
        """Each image is counted once, in the view nearest to its pose, though neighbouring slices borrow it."""
        views = []
        for view, part in enumerate(self.slices):
            own = np.abs(part.poses[:, :1] - YAWS).argmin(1) == view
            people = np.add.reduceat(own, part.starts[:-1]) > 0
            above = own & (part.poses[:, 1] < _FROM_ABOVE)
            counts = {"people": people, "images": own, "from_above": above}
            views.append({"yaw": YAWS[view]} | {name: int(each.sum()) for name, each in counts.items()})
        return {"people": self.size, "images": sum(view["images"] for view in views), "views": views}

    def portrait(self, person: int, pose: Pose) -> Image:
        """A grey picture of a Library person, turned like ``pose``, fading out beyond the face mask."""
        view = nearest_view(pose.yaw)
        part = self.slices[view]
        own = slice(part.starts[person], part.starts[person + 1])
        image = part.images[own][np.abs(part.poses[own] - (YAWS[view], 0)).sum(1).argmin()]
        shown = np.clip(1 + template(view).inside / 5, 0, 1)
        faded: Image = (image * shown + _BACKDROP * (1 - shown)).astype(np.uint8)
        return np.array(faded[:, ::-1] if pose.yaw < 0 else faded)


def _refined(probe: Probe) -> Floats:
    return refine(probe.chip, probe.arrays["averages"], probe.arrays["centre"], probe.arrays["weights"], probe.view)
