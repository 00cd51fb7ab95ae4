"""What is kept of one look at a face, or of several pooled: numbers, and no pixels."""

from dataclasses import dataclass

from doppel.arrays import Floats
from doppel.faces.pose import Pose

METHODS = ("fused", "doppelganger")

GLANCE, STUDY, SCRUTINY = 1, 2, 3
"""How much effort a face is given: one view of it; several, such as its mirror image; those by every embedder."""


@dataclass(frozen=True, slots=True, eq=False)
class Description:
    """Comparable only with those made under the same ``Recognizer.fingerprint``."""

    embedding: Floats
    """Centred and whitened, one embedder after another. Empty with the ``doppelganger`` method."""
    likeness: Floats
    """See ``doppel.lists``."""
    pose: Pose
    height: float
    """In pixels of the picture that it was cut from."""
    effort: int
    flaws: Floats
    """How much it has of each of ``doppel.quality.FLAWS``."""
    clarity: float
    """From 0 to 1: the share of a perfect photo's resemblance to the person that such a look keeps."""
    looks: int = 1
