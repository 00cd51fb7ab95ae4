"""Word one camera's decisions as events, and keep those events true as their visits go on."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

from doppel.visits.decisions import Box, Decision, Summary, Whereabouts
from doppeld import events
from doppeld.match.findings import Amendment, Finding
from doppeld.transport import wire

_REMEMBERED_EVENTS = 1000
"""Of visits that are over, for a picture on the wall that is uncovered again."""


@dataclass
class _Announced:
    """A visit that has had its event, and is not over."""

    finding: Finding
    zones: set[str]
    entry_ids: list[str] = field(default_factory=list)


class Reporter:
    def __init__(self, recorded: Callable[[str], events.NamedPerson | None], repeatable: bool) -> None:
        """``recorded`` gives None for somebody who must leave no event."""
        self._recorded = recorded
        self._numbers = itertools.count() if repeatable else None
        self._announced: dict[int, _Announced] = {}
        self._event_ids: dict[int, str] = {}
        """Both by the visit's serial number."""
        self.amendments: list[Amendment] = []

    def report(self, look: wire.Look, decision: Decision) -> Finding | None:
        crops = cast("Sequence[wire.Crop]", decision.tokens)
        event = self._event(look, decision)
        if decision.outcome == "match":
            unknown_id = self._withdraw_unknown(decision.serial, event["id"] if event else None)
            if unknown_id and event and event["type"] == "doppeld.match":
                event["data"]["supersedes"] = unknown_id
        if not event:
            return None
        finding = Finding(event, crops, decision)
        if decision.outcome != "possible":
            self._announced[decision.serial] = _Announced(finding, set(decision.zones))
            self._event_ids[decision.serial] = event["id"]
            if len(self._event_ids) > _REMEMBERED_EVENTS:
                del self._event_ids[next(iter(self._event_ids))]
        return finding

    def amend(self, summary: Summary, keep_strangers: bool) -> None:
        if summary.joined_to is not None:
            other = self._announced.get(summary.joined_to)
            if not other or other.finding.decision.person:
                self._withdraw_unknown(summary.serial, other.finding.event["id"] if other else None)
        elif event_id := self._event_ids.get(summary.serial):
            afterword: events.Afterword = {"motionless": True} if summary.motionless else {}
            if summary.duration is not None:
                afterword["duration"] = round(summary.duration, 1)
            announced = self._announced.get(summary.serial)
            pictured = summary.tokens and (keep_strangers or (announced and announced.finding.decision.person))
            crops = cast("Sequence[wire.Crop]", summary.tokens) if pictured else None
            self.amendments.append(Amendment(event_id, afterword, crops))

    def zone_entries(self, look: wire.Look, visits: Iterable[Whereabouts]) -> list[Finding]:
        """``visits`` are all that are not over. The others are forgotten."""
        entries, current = [], {}
        for visit in visits:
            if announced := self._announced.get(visit.serial):
                current[visit.serial] = announced
                if announced.finding.decision.person == visit.person:
                    entries += [
                        self._entry(look, announced, visit, zone) for zone in sorted(visit.zones - announced.zones)
                    ]
        self._announced = current
        return entries

    def _entry(self, look: wire.Look, announced: _Announced, visit: Whereabouts, zone: str) -> Finding:
        first = announced.finding.event
        data = {key: value for key, value in first["data"].items() if key != "supersedes"}
        data |= {"position": round(visit.seconds, 3), "box": _rounded(visit.box), "decided_at": round(look.seconds, 3)}
        data |= {"zones": [zone], "entered": True}
        event = cast("events.FaceEvent", {**first, **self._envelope(look, visit.seconds), "data": data})
        announced.zones.add(zone)
        announced.entry_ids.append(event["id"])
        return announced.finding._replace(event=event)

    def _withdraw_unknown(self, serial: int, match_id: str | None) -> str | None:
        """Its pictures show somebody enrolled, and would outlast their erasure. Returns its id, if there was one."""
        announced = self._announced.pop(serial, None)
        self._event_ids.pop(serial, None)
        if not announced or announced.finding.decision.outcome != "unknown":
            return None
        unknown_id = announced.finding.event["id"]
        afterword: events.Afterword = {"superseded_by": match_id} if match_id else {}
        self.amendments += [Amendment(event_id, afterword, ()) for event_id in (unknown_id, *announced.entry_ids)]
        return unknown_id

    def _event(self, look: wire.Look, decision: Decision) -> events.FaceEvent | None:
        envelope, data = self._envelope(look, decision.position), _face_data(look, decision)
        match decision.outcome:
            case "unknown":
                return {**envelope, "type": "doppeld.unknown", "data": data}
            case "undetermined":
                with_reason: events.UndeterminedData = {**data, "reason": decision.reason or ""}
                return {**envelope, "type": "doppeld.undetermined", "data": with_reason}
            case "possible":
                candidates: list[events.ScoredPerson] = [
                    {**person, "score": round(candidate.score, 3)}
                    for candidate in decision.candidates
                    if (person := self._recorded(candidate.person))
                ]
                near: events.PossibleData = {**data, "candidates": candidates}
                return {**envelope, "type": "doppeld.possible", "data": near}
            case "match":
                if not (named := self._recorded(decision.person or "")):
                    return None
                match = events.MatchData(**data, person=named, evidence=_evidence(decision))  # type: ignore[typeddict-item]
                return {**envelope, "type": "doppeld.match", "data": match}

    def _envelope(self, look: wire.Look, position: float) -> events.Envelope:
        seen_at = look.seen_at + round(position, 3) - look.seconds
        key = f"{look.camera} {events.timestamp(seen_at)} {next(self._numbers)}" if self._numbers else None
        return events.envelope(seen_at, look.camera, key)


def _face_data(look: wire.Look, decision: Decision) -> events.FaceData:
    pose = decision.pose
    return {
        "camera": look.camera,
        "track": decision.visit,
        "position": round(decision.position, 3),
        "box": _rounded(decision.box),
        "frame": {"width": look.size[0], "height": look.size[1]},
        "decided_at": round(look.seconds, 3),
        "pose": {"yaw": round(pose.yaw, 1), "pitch": round(pose.pitch, 1), "roll": round(pose.roll, 1)}
        if pose
        else None,
        "score": round(decision.score, 3),
        "zones": sorted(decision.zones),
    }


def _evidence(decision: Decision) -> events.MatchEvidence:
    assert decision.evidence
    embeddings, lists, shared = decision.evidence
    return {
        "frames": decision.frames,
        "margin": None if decision.margin is None else round(decision.margin, 3),
        "embedding_similarity": None if embeddings is None else round(embeddings, 3),
        "list_similarity": round(lists, 3),
        "shared_doppelgangers": list(shared),
    }


def _rounded(box: Box) -> list[int]:
    return [round(value) for value in box]
