"""Turn one camera's ranked looks into events."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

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
from doppeld.status import LiveTrack
from doppeld.transport import wire

PRESENCE_SECONDS = 5.0
_NO_GROUP = Group()


@dataclass
class _Trail:
    zones: set[str] = field(default_factory=set)
    pose: Pose | None = None


@dataclass
class _Presence:
    """A named person who is in view."""

    match: Finding
    seen: float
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
        self._trails: dict[int, _Trail] = {}
        self._present: dict[str, _Presence] = {}
        self._amendments: list[Amendment] = []

    def take(self, look: wire.Look, observations: Sequence[tuple[wire.Crop, Description]]) -> list[Finding]:
        self._look = look
        self._visits.use(self.enrolled.watchlist)
        before, self._tracks = self._tracks, {report.track: report for report in look.tracks}
        for report in look.tracks:
            self._trails.setdefault(report.track, _Trail()).zones.update(self._zones(look, report.box))
        decisions = []
        for crop, description in observations:
            self._trails.setdefault(crop.track, _Trail()).pose = crop.pose
            decisions += self._visits.observe(crop.track, crop.seconds, crop.box, description, crop)
        for track, report in before.items():
            if track not in self._tracks:
                decisions += self._visits.end(track, report.seconds, report.box, report.no_crop_reason)
        decisions += self._visits.advance(math.inf if look.last else look.seconds)
        findings = [finding for decision in decisions if (finding := self._finding(look, decision))]
        findings += self._zone_entries(look)
        needed = self._visits.tracks().union(self._tracks)
        self._trails = {track: trail for track, trail in self._trails.items() if track in needed}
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
        shown = []
        for track, report in self._tracks.items():
            person = self._visits.person(track)
            named = person if person and self._group(person).record else None
            shown.append(LiveTrack(track, report.box, self._trails[track].pose, named))
        return shown

    def _group(self, person: str) -> Group:
        named = self.enrolled.people.get(person)
        return self.config.groups.get((named and named["group"]) or "", _NO_GROUP)

    def _false_alert_rate(self, person: str) -> float:
        """Where both the group and the camera have a say, the more sensitive wins."""
        rates = (self._group(person).false_alert_rate, self.camera.false_alert_rate)
        accepted = max((rate for rate in rates if rate), default=self.config.false_alert_rate)
        return accepted / math.pow(10, self.enrolled.adjustment)

    def _finding(self, look: wire.Look, decision: Decision) -> Finding | None:
        zones = {zone for track in decision.tracks for zone in self._trails.get(track, _Trail()).zones}
        data: dict[str, Any] = {
            "camera": look.camera,
            "track": decision.visit,
            "position": round(decision.position, 3),
            "box": _rounded(decision.box),
            "frame": {"width": look.size[0], "height": look.size[1]},
            "decided_at": round(look.seconds, 3),
            "pose": decision.pose and {axis: round(angle, 1) for axis, angle in decision.pose._asdict().items()},
            "score": round(decision.score, 3),
            "zones": sorted(zones),
        }
        if decision.person:
            if not self._is_reported(decision.person):
                return None
            data |= {"zones": self._zones(look, decision.box), "person": self.enrolled.people[decision.person]}
            data["evidence"] = _evidence(decision)
        elif decision.outcome == "undetermined":
            data["reason"] = decision.reason
        elif decision.outcome == "possible":
            candidates = [found for found in decision.candidates if self._is_reported(found.person)]
            if not any(self.camera.report_possible or self._group(person).report_possible for person, _ in candidates):
                return None
            data["candidates"] = [self.enrolled.people[person] | {"score": round(s, 3)} for person, s in candidates]
        crops = cast("Sequence[wire.Crop]", decision.tokens)
        finding = Finding(self._event(look, f"doppeld.{decision.outcome}", data), crops, decision)
        if decision.person:
            self._present[decision.person] = _Presence(finding, look.seconds, set(data["zones"]))
        return finding

    def _is_reported(self, person: str) -> bool:
        return person in self.enrolled.people and self._group(person).record

    def _zone_entries(self, look: wire.Look) -> list[Finding]:
        entries = []
        for track, report in self._tracks.items():
            if presence := self._present.get(self._visits.person(track) or ""):
                presence.seen = look.seconds
                for zone in sorted(set(self._zones(look, report.box)) - presence.zones):
                    presence.zones.add(zone)
                    data = {
                        **presence.match.event["data"],
                        "position": round(report.seconds, 3),
                        "box": _rounded(report.box),
                        "decided_at": round(look.seconds, 3),
                        "zones": [zone],
                        "entered": True,
                    }
                    entries.append(presence.match._replace(event=self._event(look, "doppeld.match", data)))
        self._present = {key: p for key, p in self._present.items() if look.seconds - p.seen < PRESENCE_SECONDS}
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
