"""Decide which face belongs to which of the people that Frigate follows on one camera. In doubt, it is nobody's.

Frigate says where a person is only now and then, and its pictures are not ours. So a face is paired only at a
moment when it sits where one person's head is, could be nobody else's, and no other face could be theirs.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

SLACK = 0.75
"""Seconds by which Frigate's time for a moment may differ from ours."""
REPORT_DELAY = 1.5
"""How long a moment waits for Frigate's word of it."""
UNREPORTED_MOVE = 0.06
"""Frigate reports a move once it passes about this share of the picture."""
TALLEST = 14
"""A person's box, in face heights."""
FACELESS_SECONDS = 30.0
"""Somebody who stays this long without showing a face is reported before they leave."""
MEMORY_SECONDS = 150.0
"""Frigate reports everybody in view at least once a minute."""
MAX_FIGURES = 500
"""Anybody who may publish on the broker can make up people."""


class Area(NamedTuple):
    """In shares of the picture's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, box: Sequence[float], size: tuple[int, int]) -> Self:
        """From ``x, y, width, height`` in pixels."""
        x, y, width, height = box
        return cls(x / size[0], y / size[1], (x + width) / size[0], (y + height) / size[1])

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def holds(self, other: "Area", margin: float = 0.0) -> bool:
        """Whether the other's centre is in it."""
        x, y = other.centre
        return self.left - margin <= x <= self.right + margin and self.top - margin <= y <= self.bottom + margin

    def has_as_head(self, face: "Area") -> bool:
        is_in_proportion = self.width > 0.7 * face.width and self.height < TALLEST * face.height
        return self.holds(face) and face.top - self.top < face.height and is_in_proportion

    def turned(self, degrees: int) -> "Area":
        """Clockwise, with its picture."""
        return Area(1 - self.bottom, self.left, 1 - self.top, self.right).turned(degrees - 90) if degrees else self


class Verdict(NamedTuple):
    event_id: str
    person_id: str | None
    """None for a stranger."""


class Face(NamedTuple):
    area: Area
    verdict: Verdict | None = None


class Moment(NamedTuple):
    time: float
    faces: Sequence[Face]


class Report(NamedTuple):
    """Frigate's word of one person."""

    frigate_id: str
    time: float
    """When it last saw them, by our clock."""
    area: Area
    has_left: bool = False
    is_stationary: bool = False
    has_moved: bool = True
    tells_moves: bool = True
    """Whether silence means that they have not moved. Frigate says so from 0.16 on."""


@dataclass(eq=False)
class Figure:
    """A person as Frigate follows them. It is one event there."""

    reports: deque[Report]
    came_at: float
    has_left: bool = False
    was_watched: bool = False
    is_accounted_for: bool = False
    """Their face was seen, or they were reported without one, or it can no longer be known."""
    verdicts: dict[Verdict, float] = field(default_factory=dict)
    """With the time at which each one's face was first paired with them."""
    event_id: str | None = None
    """Of the match whose name they bear."""

    @property
    def last(self) -> Report:
        return self.reports[-1]

    def is_present(self, time: float) -> bool:
        return self.came_at - SLACK <= time <= (self.last.time + SLACK if self.has_left else math.inf)

    def areas(self, time: float) -> list[Area]:
        """Where they were around then. Empty if that is not known."""
        earlier = [report.area for report in self.reports if report.time < time - SLACK and report.tells_moves]
        return earlier[-1:] + [report.area for report in self.reports if abs(report.time - time) <= SLACK]

    def match(self) -> str | None:
        """The event that names them. None if their faces were of several people, as when Frigate mixes two up."""
        # Frigate keeps somebody for seconds after they have gone, so a face counts once it has seen them since.
        verdicts = [verdict for verdict, time in self.verdicts.items() if time <= self.last.time + SLACK]
        people = {verdict.person_id for verdict in verdicts}
        return verdicts[0].event_id if len(people) == 1 and None not in people else None


class Pairing:
    def __init__(self) -> None:
        self._figures: dict[str, Figure] = {}
        self._waiting: deque[tuple[float, Moment]] = deque()
        """Each with the time at which it came."""
        self._recent: deque[Moment] = deque(maxlen=300)
        self._superseded: deque[str] = deque(maxlen=100)
        self._settled_until = -math.inf

    @property
    def has_somebody_moving(self) -> bool:
        return any(not (figure.has_left or figure.last.is_stationary) for figure in self._figures.values())

    def take_report(self, report: Report) -> None:
        figure = self._figures.setdefault(report.frigate_id, Figure(deque(maxlen=300), report.time))
        figure.reports.append(report)
        figure.has_left = report.has_left
        if len(self._figures) > MAX_FIGURES:
            del self._figures[next(iter(self._figures))]

    def lose_sight(self) -> None:
        """Frigate has stopped, or cannot be heard, so nobody's leaving will be reported."""
        for figure in self._figures.values():
            figure.is_accounted_for |= not figure.has_left
            figure.has_left = True

    def take_look(self, moment: Moment, now: float) -> None:
        self._recent.append(moment)
        self._waiting.append((now, moment))

    def take_verdict(self, time: float, face: Face, supersedes: str | None, now: float) -> None:
        """The face on which a visit was decided. It may have left the picture by now."""
        if supersedes:
            self._superseded.append(supersedes)
        then = min(self._recent, key=lambda moment: abs(moment.time - time), default=None)
        if then and abs(then.time - time) <= SLACK:
            itself = min(then.faces, key=lambda seen: math.dist(seen.area.centre, face.area.centre), default=None)
            others = [seen for seen in then.faces if not (seen is itself and seen.area.holds(face.area))]
            self._waiting.append((now, Moment(time, [face, *others])))

    def settle(self, now: float) -> dict[str, str | None]:
        """Returns the changes: by Frigate's id, the match that now names that person, if any does."""
        while self._waiting and now - self._waiting[0][0] >= REPORT_DELAY:
            self._pair(self._waiting.popleft()[1])
        changes = {}
        for frigate_id, figure in list(self._figures.items()):
            figure.verdicts = {v: time for v, time in figure.verdicts.items() if v.event_id not in self._superseded}
            if (event_id := figure.match()) != figure.event_id:
                changes[frigate_id] = figure.event_id = event_id
            if now - figure.last.time > MEMORY_SECONDS:
                del self._figures[frigate_id]
        return changes

    def take_faceless(self) -> list[Figure]:
        """Each is returned once. What has never moved may be a coat on a hook."""
        faceless = []
        for figure in self._figures.values():
            due = figure.last.time + SLACK if figure.last.has_left else figure.came_at + FACELESS_SECONDS
            is_news = figure.was_watched and figure.last.has_moved and not figure.is_accounted_for
            if is_news and self._settled_until > due:
                faceless.append(figure)
                figure.is_accounted_for = True
        return faceless

    def _pair(self, moment: Moment) -> None:
        self._settled_until = max(self._settled_until, moment.time)
        present = {
            figure: figure.areas(moment.time) for figure in self._figures.values() if figure.is_present(moment.time)
        }
        for figure in present:
            figure.was_watched = True
        for face in moment.faces:
            owners = [figure for figure, areas in present.items() if _could_own(areas, face)]
            likely = [figure for figure in owners if any(area.has_as_head(face.area) for area in present[figure])]
            for figure in likely or owners:
                figure.is_accounted_for = True
            if face.verdict and len(owners) == len(likely) == 1:
                rivals = [
                    other for other in moment.faces if other is not face and _could_own(present[likely[0]], other)
                ]
                if not rivals:
                    likely[0].verdicts.setdefault(face.verdict, moment.time)


def _could_own(areas: list[Area], face: Face) -> bool:
    return not areas or any(area.holds(face.area, UNREPORTED_MOVE) for area in areas)
