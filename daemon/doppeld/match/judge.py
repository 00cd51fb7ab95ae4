"""Turn one camera's ranked looks into events."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from doppel.faces.pose import Pose
from doppel.scoring.descriptions import Description
from doppel.visits import Visits
from doppel.visits.decisions import Box, CropRequest, Decision
from doppeld import events
from doppeld.config import Config, Group
from doppeld.config.cameras import CameraSettings
from doppeld.match.enrolled import EnrolledPeople
from doppeld.match.findings import Amendment, Finding
from doppeld.match.reporter import Reporter
from doppeld.status import LiveTrack
from doppeld.transport import wire

_NO_GROUP = Group()


class Judge:
    """For one run of one camera. ``enrolled``, ``config`` and ``camera`` may be replaced between looks."""

    def __init__(
        self,
        run: int,
        enrolled: EnrolledPeople,
        config: Config,
        camera: CameraSettings,
        repeatable: bool = False,
        early_unknown: bool = True,
    ) -> None:
        """With ``repeatable``, the same events get the same ids every time."""
        self.run, self.enrolled, self.config, self.camera = run, enrolled, config, camera
        self._reporter = Reporter(self._recorded, repeatable)
        self._visits = Visits(enrolled.watchlist, self._false_alert_rate, early_unknown=early_unknown)
        self._look: wire.Look | None = None
        self._tracks: dict[int, wire.TrackReport] = {}
        self._seen: dict[int, wire.TrackReport] = {}
        """Those of the tracks that the last look found."""
        self._poses: dict[int, Pose] = {}

    def take(self, look: wire.Look, observations: Sequence[tuple[wire.Crop, Description]]) -> list[Finding]:
        self._look = look
        self._visits.use(self.enrolled.watchlist)
        decisions = filter(self._is_wanted, self._decide(look, observations))
        findings = [finding for decision in decisions if (finding := self._reporter.report(look, decision))]
        for summary in self._visits.take_summaries():
            self._reporter.amend(summary, keep_strangers=bool(self.config.retention.unknown_face_hours))
        return findings + self._reporter.zone_entries(look, self._visits.whereabouts())

    def conclude(self) -> list[Finding]:
        """End every visit, because no more looks will come."""
        if not (look := self._look):
            return []
        return self.take(wire.Look(look.camera, look.run, 0, look.seconds, look.seen_at, look.size, last=True), ())

    def take_amendments(self) -> list[Amendment]:
        """Those since the last call. They come after the findings that they amend."""
        taken, self._reporter.amendments = self._reporter.amendments, []
        return taken

    def crop_requests(self) -> dict[int, CropRequest]:
        return {track: self._visits.crop_request(track) for track in self._tracks}

    def live_tracks(self) -> list[LiveTrack]:
        shown = []
        for track, report in self._tracks.items():
            person = self._visits.person(track)
            named = person if person and self._recorded(person) else None
            shown.append(LiveTrack(track, report.box, self._poses.get(track), named, bool(person and not named)))
        return shown

    def _decide(self, look: wire.Look, observations: Sequence[tuple[wire.Crop, Description]]) -> list[Decision]:
        """A track ends for ``Visits`` as soon as one look misses it, since the next face there may be another's."""
        self._tracks = {report.track: report for report in look.tracks}
        seen = {report.track: report for report in look.tracks if report.seconds >= look.seconds}
        for track, report in seen.items():
            self._visits.follow(track, report.seconds, report.box, self._zones(look, report.box))
        decisions, last_reports = [], dict(self._seen)
        for crop, description in observations:
            self._poses[crop.track] = crop.pose
            if crop.track not in seen and crop.track not in last_reports:  # it comes after its track has ended
                self._visits.follow(crop.track, crop.seconds, crop.box, self._zones(look, crop.box))
                last_reports[crop.track] = wire.TrackReport(crop.track, crop.box, crop.seconds)
            decisions += self._visits.observe(crop.track, crop.seconds, crop.box, description, crop)
        for track, report in last_reports.items():
            if track not in seen:
                decisions += self._visits.end(track, report.seconds, report.box, report.no_crop_reason)
        self._seen = seen
        self._poses = {track: pose for track, pose in self._poses.items() if track in self._tracks}
        return decisions + self._visits.advance(math.inf if look.last else look.seconds)

    def _group(self, person: str) -> Group:
        named = self.enrolled.people.get(person)
        return self.config.groups.get((named and named["group"]) or "", _NO_GROUP)

    def _false_alert_rate(self, person: str) -> float:
        """Where both the group and the camera have a say, the more sensitive wins."""
        rates = (self._group(person).false_alert_rate, self.camera.false_alert_rate)
        accepted = max((rate for rate in rates if rate), default=self.config.false_alert_rate)
        return accepted / math.pow(10, self.enrolled.adjustment)

    def _is_wanted(self, decision: Decision) -> bool:
        """A near miss is reported only on request."""
        if decision.outcome != "possible":
            return True
        groups = [self._group(person) for person, _ in decision.candidates if self._recorded(person)]
        return any(self.camera.report_possible or group.report_possible for group in groups)

    def _recorded(self, person: str) -> events.NamedPerson | None:
        return self.enrolled.people.get(person) if self._group(person).record else None

    def _zones(self, look: wire.Look, box: Box) -> list[str]:
        centre = (box[0] + box[2] / 2) / look.size[0], (box[1] + box[3] / 2) / look.size[1]
        centre = min(max(centre[0], 0.0), 1.0), min(max(centre[1], 0.0), 1.0)
        return [
            name
            for name, corners in self.camera.zones.items()
            if cv2.pointPolygonTest(np.array(corners, np.float32), centre, False) >= 0
        ]
