"""What is known of an embedder: how to show it a face, and how to run it."""

from typing import NamedTuple, Protocol

from doppel.arrays import Floats, Image


class Framing(NamedTuple):
    zoom: float = 1.0
    tilt: float = 0.0
    """Degrees by which the template leans, for a face that looks to the right."""
    detector: float = 0.0
    """The share of the detector's five points, the rest being the mesh's."""


class Embedder(Protocol):
    side: int
    template: Floats
    """Where it expects the eyes, the nose and the mouth's corners."""
    framings: tuple[Framing, Framing, Framing]
    """How it reads best: a frontal face, a profile, and a profile's mirror image."""
    gains_from_a_poor_view: bool

    def embed(self, chips: Image) -> Floats:
        """``(n, side, side, 3)`` aligned faces to a vector for each, not normalised."""
