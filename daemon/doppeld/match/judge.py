"""Turn one camera's ranked looks into events."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np

from doppel.faces.pose import Pose
from doppel.scoring.descriptions import Description
from doppel.visits import Visits
from doppel.visits.decisions import Box, CropRequest, Decision, Summary
from doppeld import events
from doppeld.config import Config, Group
from doppeld.config.cameras import CameraSettings
from doppeld.match.enrolled import EnrolledPeople
from doppeld.match.findings import Amendment, Finding
from doppeld.status import LiveTrack
from doppeld.transport import wire

_NO_GROUP = Group()
_REMEMBERED_EVENTS = 1000
"""Of visits that are over, for a picture on the wall that is uncovered again."""


@dataclass
class _Announced:
    """A visit that has had its event, and is not over."""

    finding: Finding
    zones: set[str]


class Judge:
    """For one run of one camera. ``enrolled``, ``config`` and ``camera`` may be replaced between looks."""

    def __init__(
        self, run: int, enrolled: EnrolledPeople, config: Config, camera: CameraSettings, repeatable: bool = False
    ) -> None:
        """With ``repeatable``, the same events get the same ids every time."""
        self.run, self.enrolled, self.config, self.camera = run, enrolled, config, camera
        self._numbers = itertools.count() if repeatable else None
        self._visits = Visits(enrolled.watchlist, self._false_alert_rate)
        self._look: wire.Look | None = None
        self._tracks: dict[int, wire.TrackReport] = {}
        self._seen: dict[int, wire.TrackReport] = {}
        """Those of the tracks that the last look found."""
        self._poses: dict[int, Pose] = {}
        self._announced: dict[int, _Announced] = {}
        self._event_ids: dict[int, str] = {}
        """Both by the visit's serial number."""
        self._amendments: list[Amendment] = []

    def take(self, look: wire.Look, observations: Sequence[tuple[wire.Crop, Description]]) -> list[Finding]:
        self._look = look
        self._visits.use(self.enrolled.watchlist)
        decisions = self._decide(look, observations)
        findings = [finding for decision in decisions if (finding := self._finding(look, decision))]
        findings += self._zone_entries(look)
        self._amendments += filter(None, map(self._amendment, self._visits.take_summaries()))
        current = self._visits.serials()
        self._announced = {serial: each for serial, each in self._announced.items() if serial in current}
        return findings

    def conclude(self) -> list[Finding]:
        """End every visit, because no more looks will come."""
        if not (look := self._look):
            return []
        return self.take(wire.Look(look.camera, look.run, 0, look.seconds, look.seen_at, look.size, last=True), ())

    def take_amendments(self) -> list[Amendment]:
        """Those since the last call. They come after the findings that they amend."""
        taken, self._amendments = self._amendments, []
        return taken

    def crop_requests(self) -> dict[int, CropRequest]:
        return {track: self._visits.crop_request(track) for track in self._tracks}

    def live_tracks(self) -> list[LiveTrack]:
        shown, in_view = [], self._visits.in_view()
        for track, report in self._tracks.items():
            person = in_view[track].person if track in in_view else None
            named = person if person and self._is_reported(person) else None
            shown.append(LiveTrack(track, report.box, self._poses.get(track), named))
        return shown

    def _decide(self, look: wire.Look, observations: Sequence[tuple[wire.Crop, Description]]) -> list[Decision]:
        """A track ends for ``Visits`` as soon as one look misses it, since the next face there may be another's."""
        self._tracks = {report.track: report for report in look.tracks}
        seen = {report.track: report for report in look.tracks if report.seconds >= look.seconds}
        for track, report in seen.items():
            self._visits.follow(track, report.seconds, report.box, self._zones(look, report.box))
        decisions, last_reports = [], self._seen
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

    def _finding(self, look: wire.Look, decision: Decision) -> Finding | None:
        data: dict[str, Any] = {
            "camera": look.camera,
            "track": decision.visit,
            "position": round(decision.position, 3),
            "box": _rounded(decision.box),
            "frame": {"width": look.size[0], "height": look.size[1]},
            "decided_at": round(look.seconds, 3),
            "pose": decision.pose and {axis: round(angle, 1) for axis, angle in decision.pose._asdict().items()},
            "score": round(decision.score, 3),
            "zones": sorted(decision.zones),
        }
        if decision.person:
            unknown = self._announced.pop(decision.serial, None)
            if not self._is_reported(decision.person):
                self._event_ids.pop(decision.serial, None)  # or their crops would be added to it
                return None
            data |= {"person": self.enrolled.people[decision.person], "evidence": _evidence(decision)}
            if unknown:
                data["supersedes"] = unknown.finding.event["id"]
        elif decision.outcome == "undetermined":
            data["reason"] = decision.reason
        elif decision.outcome == "possible":
            candidates = [found for found in decision.candidates if self._is_reported(found.person)]
            if not any(self.camera.report_possible or self._group(person).report_possible for person, _ in candidates):
                return None
            data["candidates"] = [self.enrolled.people[person] | {"score": round(s, 3)} for person, s in candidates]
        crops = cast("Sequence[wire.Crop]", decision.tokens)
        finding = Finding(self._event(look, f"doppeld.{decision.outcome}", data), crops, decision)
        if decision.outcome != "possible":
            self._announced[decision.serial] = _Announced(finding, set(decision.zones))
            self._event_ids[decision.serial] = finding.event["id"]
            if len(self._event_ids) > _REMEMBERED_EVENTS:
                del self._event_ids[next(iter(self._event_ids))]
        return finding

    def _amendment(self, summary: Summary) -> Amendment | None:
        if not (event_id := self._event_ids.get(summary.serial)):
            return None
        afterword: events.Afterword = {}
        if summary.duration is not None:
            afterword["duration"] = round(summary.duration, 1)
        if summary.motionless:
            afterword["motionless"] = True
        announced = self._announced.get(summary.serial)
        pictured = (announced and announced.finding.decision.person) or self.config.retention.unknown_face_hours
        return Amendment(event_id, afterword, cast("Sequence[wire.Crop]", summary.tokens) if pictured else ())

    def _is_reported(self, person: str) -> bool:
        return person in self.enrolled.people and self._group(person).record

    def _zone_entries(self, look: wire.Look) -> list[Finding]:
        entries = []
        for track, visit in self._visits.in_view().items():
            announced = self._announced.get(visit.serial)
            if not announced or announced.finding.decision.person != visit.person:
                continue
            event, report = announced.finding.event, self._seen[track]
            for zone in sorted(visit.zones - announced.zones):
                announced.zones.add(zone)
                data = {key: value for key, value in event["data"].items() if key != "supersedes"} | {
                    "position": round(report.seconds, 3),
                    "box": _rounded(report.box),
                    "decided_at": round(look.seconds, 3),
                    "zones": [zone],
                    "entered": True,
                }
                entries.append(announced.finding._replace(event=self._event(look, event["type"], data)))
        return entries

    def _zones(self, look: wire.Look, box: Box) -> list[str]:
        centre = (box[0] + box[2] / 2) / look.size[0], (box[1] + box[3] / 2) / look.size[1]
        centre = min(max(centre[0], 0.0), 1.0), min(max(centre[1], 0.0), 1.0)
        return [
            name
            for name, corners in self.camera.zones.items()
            if cv2.pointPolygonTest(np.array(corners, np.float32), centre, False) >= 0
        ]

    def _event(self, look: wire.Look, kind: str, data: dict[str, Any]) -> events.FaceEvent:
        seen_at = look.seen_at + data["position"] - look.seconds
        key = f"{look.camera} {events.timestamp(seen_at)} {next(self._numbers)}" if self._numbers else None
        return cast("events.FaceEvent", {**events.envelope(seen_at, look.camera, key), "type": kind, "data": data})


def _rounded(box: Box) -> list[int]:
    return [round(value) for value in box]


def _evidence(decision: Decision) -> dict[str, Any]:
    assert decision.evidence
    found = {"frames": decision.frames, "margin": decision.margin, **decision.evidence._asdict()}
    return {key: round(value, 3) if isinstance(value, float) else value for key, value in found.items()}
