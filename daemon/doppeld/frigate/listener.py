"""The thread that hears Frigate on its broker, and pairs its people with the faces that the matcher sees."""

import contextlib
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from doppeld import events
from doppeld.alerts.destinations import SendError
from doppeld.alerts.destinations.broker import Broker
from doppeld.config.cameras import CameraSettings
from doppeld.frigate.connection import Connection
from doppeld.frigate.faceless import faceless_event
from doppeld.frigate.labeller import Labeller
from doppeld.frigate.messages import Messages, in_ended_review_item
from doppeld.frigate.pairing import Area, Face, Moment, Pairing, Verdict
from doppeld.status import LiveTrack
from doppeld.store.changes import Paired
from doppeld.store.writer import Writer
from doppeld.transport import wire

TURN_SECONDS = 0.1
MAX_WAITING = 2000
REMEMBERED_PAIRS = 1000


class _Judged(NamedTuple):
    look: wire.Look
    tracks: Sequence[LiveTrack]
    raised: Sequence[events.FaceEvent]


@dataclass
class _View:
    """One of our cameras."""

    pairing: Pairing = field(default_factory=Pairing)
    look: wire.Look | None = None
    matches: dict[str | None, Verdict] = field(default_factory=dict)
    """The latest of each person."""
    track_matches: dict[int, Verdict] = field(default_factory=dict)
    """Of the tracks in view with which a match's visit began."""

    def faces(self, tracks: Sequence[LiveTrack], size: tuple[int, int]) -> list[Face]:
        """A track with no match of its own carries on its person's latest, unless another face passes for them too."""
        in_view, namesakes = {track.track for track in tracks}, Counter(track.person_id for track in tracks)
        self.track_matches = {track: match for track, match in self.track_matches.items() if track in in_view}
        faces = []
        for track in tracks:
            match = self.track_matches.get(track.track)
            if track.unrecorded:
                match = Verdict(event_id="", person_id=None)
            elif not match or match.person_id != track.person_id:
                match = self.matches.get(track.person_id) if namesakes[track.person_id] == 1 else None
            faces.append(Face(Area.of(track.box, size), match))
        return faces


class Listener(Connection):
    def __init__(self, labeller: Labeller, writer: Writer, record: Callable[[events.Event], object]) -> None:
        super().__init__("Frigate's broker", labeller.settings)
        self._labeller, self._writer, self._record = labeller, writer, record
        self.cameras: Mapping[str, CameraSettings] = {}
        self.occupied: list[str] = []
        """The cameras on which Frigate sees somebody moving."""
        self._judged: deque[_Judged] = deque(maxlen=MAX_WAITING)
        self._views: dict[str, _View] = {}
        self._messages = Messages()
        self._paired: deque[Paired] = deque(maxlen=REMEMBERED_PAIRS)

    def offer(self, look: wire.Look, tracks: Sequence[LiveTrack], raised: Sequence[events.FaceEvent]) -> None:
        """It never waits. The look is kept without its pixels."""
        bare = wire.Look(look.camera, look.run, look.number, look.seconds, look.seen_at, look.size)
        self._judged.append(_Judged(bare, tracks, raised))

    def _work(self) -> None:
        prefix, turn_due = self.settings.topic_prefix, 0.0
        with contextlib.closing(Broker(self.settings.broker)) as broker:
            broker.subscribe(f"{prefix}/available", self._take_availability)
            broker.subscribe(f"{prefix}/events", self._take_message)
            broker.subscribe(f"{prefix}/reviews", self._take_review_item)
            self._note_success()
            while broker.is_open and not self.stopping.is_set():
                broker.keep_alive(TURN_SECONDS)
                if time.monotonic() >= turn_due:
                    turn_due = time.monotonic() + TURN_SECONDS
                    self._turn()
        self._lose_sight()
        if not self.stopping.is_set():
            raise SendError("it hung up")

    def _take_availability(self, _: bytes) -> None:
        self._lose_sight()
        self._labeller.note_restart()

    def _lose_sight(self) -> None:
        self.occupied = []
        for view in self._views.values():
            view.pairing.lose_sight()

    def _take_message(self, payload: bytes) -> None:
        if found := self._messages.read(payload, time.time(), self._labeller.detect_sizes):
            frigate_camera, report = found
            for name, camera in self.cameras.items():
                if camera.frigate_camera == frigate_camera:
                    self._view(name).pairing.take_report(report._replace(area=report.area.turned(camera.rotate)))

    def _take_review_item(self, payload: bytes) -> None:
        """It keeps every name that it had while it was open, until one of its events is labelled again."""
        if frigate_ids := in_ended_review_item(payload):
            latest = {paired.frigate_id: paired for paired in self._paired}
            for frigate_id in frigate_ids & latest.keys():
                self._writer.submit(latest[frigate_id])

    def _view(self, camera: str) -> _View:
        return self._views.setdefault(camera, _View())

    def _turn(self) -> None:
        now, cameras = time.time(), self.cameras
        while self._judged:
            self._take_judged(self._judged.popleft(), now)
        self._views = {name: view for name, view in self._views.items() if name in cameras}
        for name, view in self._views.items():
            for frigate_id, event_id in view.pairing.settle(now).items():
                self._paired.append(paired := Paired(frigate_id, event_id))
                self._writer.submit(paired)
            for figure in view.pairing.take_faceless():
                if view.look and (event := faceless_event(figure, cameras[name], view.look)):
                    self._record(event)
        self.occupied = [name for name, view in self._views.items() if view.pairing.has_somebody_moving]

    def _take_judged(self, judged: _Judged, now: float) -> None:
        look, view = judged.look, self._view(judged.look.camera)
        decided = [event for event in judged.raised if events.is_visit(event) and not events.reason_of(event)]
        verdicts = [Verdict(event["id"], (named := events.person_matched(event)) and named["id"]) for event in decided]
        for event, verdict in zip(decided, verdicts, strict=True):
            if verdict.person_id:
                view.matches[verdict.person_id] = view.track_matches[event["data"]["track"]] = verdict
        view.look = look
        view.pairing.take_look(Moment(look.seen_at, view.faces(judged.tracks, look.size)), now)
        for event, verdict in zip(decided, verdicts, strict=True):
            face = Face(Area.of(event["data"]["box"], look.size), verdict)
            view.pairing.take_verdict(events.unix_time(event), face, events.superseded_id(event), now)
