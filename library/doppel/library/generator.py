"""Generate the default Library: people who do not exist.

A person is a draw from a low-rank model of how faces differ, which ``scripts/fit_people.py`` fits, plus random
markings that lie on the same skin in every view. Light and the view from above are rendered on the mean mesh.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np

from doppel.arrays import Floats
from doppel.faces.pose import mesh_model
from doppel.library.refinement import smooth_noise
from doppel.library.slices import Slice, assemble
from doppel.library.sources import Sources
from doppel.library.storage import Arrays, write_arrays
from doppel.library.views import SIDE, YAWS, exposed, interpolation, pixel_grid, resample, sampling_places, template

PEOPLE = 337
PITCHES = (0, -25)
LIGHTS = 3
"""The studio's even light, and lamps to either side."""

_SEED = 2011
_MARKINGS = {24: 0.05, 12: 0.03}
"""Their strength, by how many fit across the face."""
_AMBIENT = 0.55
_LAMP_ANGLE = 55


def generate_library(
    destination: Path, progress: Callable[[], object] = lambda: None, people: int = PEOPLE, lights: int = LIGHTS
) -> None:
    model = people_model()
    slices = _slices(model, people, lights, progress)
    write_arrays(destination, assemble(slices, Sources(*(model[name] for name in Sources._fields))))


def people_model() -> Arrays:
    """``mean`` is ``(views, expressions, SIDE, SIDE)``, and ``basis`` times ``scales`` is a stack of the same."""
    with files("doppel").joinpath("data/people.npz").open("rb") as file:
        return dict(np.load(file))


def _slices(model: Arrays, people: int, lights: int, progress: Callable[[], object]) -> Iterator[Slice]:
    rng = np.random.default_rng(_SEED)
    traits = rng.standard_normal((people, len(model["basis"])), np.float32) * model["scales"]
    markings = [
        np.sum([strength * smooth_noise(rng, cells) for cells, strength in _MARKINGS.items()], 0) for _ in traits
    ]
    for view, yaw in enumerate(YAWS):
        faces = model["mean"][view] + np.tensordot(traits, model["basis"][:, view].astype(np.float32), 1)
        skin, on_face = _skin_places(view), np.clip(1 + template(view).inside / 2, 0, 1)
        shading, camera_places = _shading(view, lights)[:, None], [_camera_places(view, pitch) for pitch in PITCHES]
        poses = np.array([(yaw, pitch) for pitch in PITCHES], np.float32).repeat(lights * faces.shape[1], 0)
        images = np.empty((people, len(poses), SIDE, SIDE), np.uint8)
        for person, expressions in enumerate(faces):
            grey = np.square(np.maximum(expressions, 0.1)) * np.exp(resample(markings[person], skin) * on_face)
            lit = (grey * shading).reshape(-1, SIDE, SIDE)
            seen = [resample(image, places) for places, image in itertools.product(camera_places, lit)]
            images[person] = exposed(np.array(seen), view)
        progress()
        yield Slice(images.reshape(-1, SIDE, SIDE), np.arange(people + 1) * len(poses), np.tile(poses, (people, 1)))


def _skin_places(view: int) -> Floats:
    """Where each pixel's skin lies in the frontal view. Both halves of a face share one half's markings."""
    pattern = template(view)
    known = pattern.visible if YAWS[view] < 45 else np.flatnonzero(mesh_model().mean[:, 0] < 0.01)
    places = _carry(pattern.points[known], template(0).points[known], pixel_grid())
    folded: Floats = np.minimum(places.real, SIDE - 1 - places.real) + 1j * places.imag
    return folded


def _camera_places(view: int, pitch: float) -> Floats:
    """Where each pixel lies in the level view, once the head is seen at this pitch and aligned like any probe."""
    pattern, angle = template(view), math.radians(pitch)
    tilted = pattern.points.real + 1j * (pattern.points.imag * math.cos(angle) + pattern.depths * math.sin(angle))
    return _carry(tilted[pattern.visible], pattern.points[pattern.visible], sampling_places(tilted, view, 1))


def _shading(view: int, lights: int) -> Floats:
    """``(lights, SIDE, SIDE)``: even light, and then lamps on a ring around the camera, the first to its side."""
    pattern = template(view)
    depth = _carry(pattern.points[pattern.visible], pattern.depths[pattern.visible], pixel_grid()).real
    down, across = np.gradient(depth)
    normals = np.stack([across, down, np.ones_like(depth)]) / np.sqrt(1 + across**2 + down**2)
    ring, aside = np.linspace(0, 2 * np.pi, lights - 1, endpoint=False), math.radians(_LAMP_ANGLE)
    lamps = np.column_stack([np.cos(ring), np.sin(ring), np.full_like(ring, 1 / math.tan(aside))]) * math.sin(aside)
    lit = _AMBIENT + (1 - _AMBIENT) * np.maximum(np.tensordot(lamps, normals, 1), 0)
    return np.concatenate([np.ones_like(lit[:1]), lit]).astype(np.float32)


def _carry(known: Floats, values: Floats, wanted: Floats) -> Floats:
    return (interpolation(known, wanted, reach=6, stiffness=0.5) @ values).reshape(wanted.shape)
