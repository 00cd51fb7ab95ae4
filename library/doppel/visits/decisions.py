"""What a visit comes to."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from doppel.faces.pose import Pose
from doppel.faces.quality import Hindrance
from doppel.watchlist import Candidate, Similarities

Box: TypeAlias = tuple[float, float, float, float]
"""``x, y, width, height`` in the full-size frame."""

Outcome: TypeAlias = Literal["match", "unknown", "undetermined", "possible"]

Reason: TypeAlias = Literal[
    Hindrance,
    "not_a_face",
    "too_brief",
    "overloaded",
    "ambiguous",
    "corrected",
    "inconclusive",
]
"""Why a visit is undetermined."""


class CropRequest(NamedTuple):
    """When a track's next crop is wanted, and how much effort it is worth."""

    interval: float
    """Seconds after the last crop."""
    growth: float
    """Or sooner, if the crop's quality has grown by this factor."""
    effort: int


@dataclass(frozen=True, slots=True, eq=False)
class Decision:
    outcome: Outcome
    visit: int
    """The id of the visit's first track."""
    position: float
    """Stream seconds of the newest crop used, or of the track's end if there was none."""
    box: Box
    decided_at: float
    serial: int = 0
    """The same in each decision about one visit, as when a match follows an unknown, and in no other."""
    person: str | None = None
    """Only of a match."""
    reason: Reason | None = None
    """Only of an undetermined visit."""
    score: float = 0.0
    pose: Pose | None = None
    frames: int = 0
    margin: float | None = None
    """The score's lead over the runner-up, if there is one."""
    evidence: Similarities | None = None
    """Only of a match."""
    candidates: tuple[Candidate, ...] = ()
    """Only of a near miss, best first."""
    tokens: tuple[object, ...] = ()
    """Those of the best crops that surely show this face, best first."""
    zones: frozenset[str] = frozenset()
    """All that it has been in so far."""
    began: float = 0.0
    """Stream seconds at which the visit began."""
    closest: Candidate | None = None
    """Whom the visit came nearest to being named as, and by how much it passed their threshold: below 0 if not."""


class Summary(NamedTuple):
    """What is learnt of a visit after it was announced."""

    serial: int
    duration: float | None = None
    """Once it is over."""
    tokens: tuple[object, ...] = ()
    """Of the whole visit's best crops, if they may be better than the decision's."""
    motionless: bool = False
    joined_to: int | None = None
    """The serial of the visit that it has turned out to be part of."""


class Whereabouts(NamedTuple):
    """Of a visit that is not over."""

    serial: int
    person: str | None
    zones: frozenset[str]
    track: int
    seconds: float
    box: Box
    """The last three are where it was last seen."""
