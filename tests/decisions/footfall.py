"""A camera's view of made-up people, through the real crop chooser and judge, so that crop requests are obeyed."""

from dataclasses import dataclass
from typing import NamedTuple

from doppel.visits.constants import FIRST_REQUEST
from doppeld.capture.choosing import Chooser
from doppeld.config import Config
from doppeld.match.enrolled import EnrolledPeople
from doppeld.match.judge import Judge
from doppeld.transport import wire

SIZE = (1000, 500)


class Shown(NamedTuple):
    """One face in one frame."""

    track: int
    name: str
    x: float
    clarity: float = 0.9
    height: float = 80

    @property
    def box(self):
        return self.x, 100, 0.75 * self.height, self.height


@dataclass
class _Candidate:
    shown: Shown
    seconds: float
    quality: float
    turn: float = 0.0


class Footfall:
    def __init__(self, cast, watchlist, interval=0.2, settings=(), **camera):
        people = {name: {"id": name, "name": name, "group": "staff"} for name in watchlist.people}
        enrolled = EnrolledPeople(wire.Models("opencv", "", "fused", "cpu"), "", watchlist, people, None, 0, 0)
        config = Config(cameras={"door": {"source": "rtsp://door/", **camera}}, **dict(settings))
        self.judge = Judge(0, enrolled, config, config.cameras["door"])
        self.findings, self.amendments, self.crops = [], [], 0
        self._cast, self._interval, self._choosers, self.seconds = cast, interval, {}, 0.0

    def frame(self, *faces):
        """As capture does, it flushes a track when it is missed, and starts afresh when it resumes."""
        self.seconds += self._interval
        reports = tuple(wire.TrackReport(face.track, face.box, self.seconds) for face in faces)
        for face in faces:
            chooser = self._choosers.setdefault(face.track, Chooser(FIRST_REQUEST))
            chooser.offer(_Candidate(face, self.seconds, face.clarity * face.height))
        seen, observations = {face.track for face in faces}, []
        for track, chooser in self._choosers.items():
            if chooser.is_due(self.seconds, ending=track not in seen):
                observations.append(self._observation(chooser.take(self.seconds)))
        self._choosers = {track: chooser for track, chooser in self._choosers.items() if track in seen}
        self.findings += self.judge.take(
            wire.Look("door", 0, 1, self.seconds, self.seconds, SIZE, reports), observations
        )
        self.amendments += self.judge.take_amendments()
        for track, request in self.judge.crop_requests().items():
            self._choosers[track].crop_request = request

    def stay(self, seconds, *faces):
        for _ in range(round(seconds / self._interval)):
            self.frame(*faces)

    def finish(self):
        self.stay(7)
        assert self.judge.conclude() == []
        return [finding.event for finding in self.findings]

    def _observation(self, candidate):
        """A crop's ``face`` is what was shown, so that a test can tell whose it is."""
        shown, self.crops = candidate.shown, self.crops + 1
        look = self._cast.look(shown.name, cosine=0.35 + 0.65 * shown.clarity, clarity=shown.clarity)
        return wire.Crop(shown.track, candidate.seconds, shown.box, look.pose, look.effort, shown), look
