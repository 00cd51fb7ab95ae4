"""The matcher's socket: it sets stages up, has crops ranked, and yields each camera's looks in order."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import zmq

from doppel.errors import DoppelError
from doppel.models.added import spec_path
from doppel.models.packs import find_pack
from doppel.scoring.descriptions import Description
from doppel.visits.decisions import CropRequest
from doppeld.home import Home
from doppeld.match.dispatch import Dispatcher, Task
from doppeld.transport import wire
from doppeld.transport.gate import Gate, RevokedError

log = logging.getLogger(__name__)

SILENCE = 3.0
"""Seconds after which a capture is taken to be gone."""
COMPLAINT_INTERVAL = 30.0
MAX_WAITING_LOOKS = 600
MESSAGES_PER_TURN = 200
_NOW, _NOW_WITH_MORE = int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)  # plain numbers are quicker than flags


class Ranked(NamedTuple):
    look: wire.Look
    observations: list[tuple[wire.Crop, Description]]
    peer: bytes
    waited: float
    """Seconds that it spent here."""


class Asked(NamedTuple):
    request: wire.SettingsRequest
    peer: bytes


Item: TypeAlias = Ranked | Asked | wire.Report | wire.Observation


class _Pending(NamedTuple):
    look: wire.Look
    tasks: list[Task]
    peer: bytes
    arrived: float


class _Capture(NamedTuple):
    name: str
    heard_at: float


class Hub:
    def __init__(self, home: Home, models: wire.Models, fingerprint: str, deadline: float) -> None:
        self._home = home
        self._gate: Gate | None = None
        self._socket = wire.open_socket(zmq.ROUTER)
        self._socket.router_mandatory = True
        self.dispatcher = Dispatcher(self._send, self._set_up_worker, deadline)
        self._models, self._fingerprint = models, fingerprint
        self._assigned: Mapping[str, Sequence[wire.CameraPlan]] | None = None
        self._cameras: dict[str, str] = {}
        """The name of each camera's capture."""
        self._camera_peers: dict[str, bytes] = {}
        self._captures: dict[bytes, _Capture] = {}
        self._pending: dict[str, deque[_Pending]] = {}
        self._fed: dict[str, set[int]] = {}
        """Each camera's tracks that have had a crop ranked."""
        self._complained_at = -COMPLAINT_INTERVAL

    def bind(self, address: str) -> None:
        self._socket.bind(address)

    def admit(self, gate: Gate) -> str:
        """Also listen, on the address returned, for nodes whose keys the gate accepts."""
        self._gate = gate
        return gate.open(self._socket)

    def close(self) -> None:
        self._socket.close()

    def assign(self, plans: Mapping[str, Sequence[wire.CameraPlan]], tell: bool = True) -> None:
        """Say which cameras each capture, by name, is to read. Without ``tell``, only take in what they send."""
        self._cameras = {plan.name: capture for capture, some in plans.items() for plan in some}
        if tell and plans != self._assigned:
            self._assigned = plans
            self._fed = {camera: tracks for camera, tracks in self._fed.items() if camera in self._cameras}
            self._forget_silent_captures(time.monotonic())
            for peer in self._captures:
                self._set_up_capture(peer)

    def use(self, models: wire.Models, fingerprint: str) -> None:
        """Change the pack or Library. Crops still waiting are ranked again, by workers that have changed too."""
        self._models, self._fingerprint = models, fingerprint
        self.dispatcher.reset()
        for looks in self._pending.values():
            for pending in looks:
                pending.tasks[:] = [self.dispatcher.submit(crop, urgent=False) for crop in pending.look.crops]

    def answer(self, ranked: Ranked, crop_requests: dict[int, CropRequest], preview: bool) -> None:
        self._send(ranked.peer, wire.Feedback(ranked.look.number, crop_requests, preview))

    def wake(self, cameras: Iterable[str]) -> None:
        for camera in self._camera_peers.keys() & cameras:
            self._send(self._camera_peers[camera], wire.Wake())

    def reply(self, asked: Asked, state: wire.SettingsState) -> None:
        self._send(asked.peer, state)

    def longest_wait(self) -> float:
        """Of the looks whose crops are not ranked yet."""
        now = time.monotonic()
        return now - min((looks[0].arrived for looks in self._pending.values() if looks), default=now)

    def turn(self, timeout: float) -> Iterator[Item]:
        """Wait up to ``timeout`` for messages, and yield what is ready."""
        self._socket.poll(round(timeout * 1000))
        for peer, node, message in self._messages():
            now = time.monotonic()
            if isinstance(message, wire.Observation) and message.fingerprint == self._fingerprint:
                self.dispatcher.complete(peer, message.job, message.description, now)
                yield message
            elif isinstance(message, wire.Look) and self._may_report(node, message.camera):
                self._queue(peer, message, now)
            elif isinstance(message, wire.Report) and self._may_report(node, message.camera):
                self._camera_peers[message.camera] = peer
                yield message
            elif isinstance(message, wire.Hello):
                self._greet(peer, node, message, now)
            elif isinstance(message, wire.Fetch):
                self._send_chunk(peer, message)
            elif isinstance(message, wire.SettingsRequest) and node is None:
                yield Asked(message, peer)
        now = time.monotonic()
        self.dispatcher.turn(now)
        for camera, looks in list(self._pending.items()):
            while looks and all(task.done for task in looks[0].tasks):
                look, tasks, peer, arrived = looks.popleft()
                observations = [(task.crop, task.description) for task in tasks if task.description]
                yield Ranked(look, observations, peer, now - arrived)
            if not looks:
                del self._pending[camera]

    def _messages(self) -> Iterator[tuple[bytes, str | None, wire.Message]]:
        """With each, its sender's routing id and, if that is on another host, its key's name."""
        for _ in range(MESSAGES_PER_TURN):
            try:
                peer = self._socket.recv(_NOW)
            except zmq.Again:
                return
            frame = self._socket.recv(copy=False)  # crops are passed on straight from its buffer
            if frame.more:
                self._socket.recv_multipart()
                continue
            try:
                yield peer, self._gate.identify(frame) if self._gate else None, wire.decode(frame.buffer)
            except RevokedError:
                self._captures.pop(peer, None)
                self.dispatcher.dismiss(peer)
                self._send(peer, wire.Refusal())
            except ValueError as error:
                self._complain(f"Ignored a message from a stage: {error}")

    def _complain(self, complaint: str) -> None:
        if time.monotonic() - self._complained_at > COMPLAINT_INTERVAL:
            self._complained_at = time.monotonic()
            log.warning("%s", complaint)

    def _may_report(self, node: str | None, camera: str) -> bool:
        return camera in self._cameras and node in (None, self._cameras[camera])

    def _send_chunk(self, peer: bytes, wanted: wire.Fetch) -> None:
        offered = [self._home.library(self._models.library)]
        pack, models = self._models.pack, self._home.models
        with contextlib.suppress(DoppelError):  # it may just have been removed
            offered += [spec_path(pack, models), *(models / file.name for file in find_pack(pack, models).files)]
        for path in offered:
            if path.name == wanted.file:
                with contextlib.suppress(OSError), path.open("rb") as file:  # it may just have been replaced
                    file.seek(wanted.offset)
                    self._send(peer, wire.Chunk(wanted.file, wanted.offset, file.read(wire.CHUNK_BYTES)))

    def _queue(self, peer: bytes, look: wire.Look, now: float) -> None:
        looks = self._pending.setdefault(look.camera, deque())
        if len(looks) >= MAX_WAITING_LOOKS and not look.crops and not look.last:
            return  # with no worker for minutes; the camera's credit bounds the looks that have crops
        fed = self._fed.get(look.camera, set())
        tasks = [self.dispatcher.submit(crop, urgent=crop.track not in fed) for crop in look.crops]
        self._fed[look.camera] = {report.track for report in look.tracks if not report.no_crop_reason}
        looks.append(_Pending(look, tasks, peer, now))

    def _greet(self, peer: bytes, node: str | None, hello: wire.Hello, now: float) -> None:
        if hello.role == "capture":
            self._forget_silent_captures(now)
            if node and peer not in self._captures:
                log.info("A capture has joined with the key %s", node)
            self._captures[peer] = _Capture(node or hello.name, now)
            self._set_up_capture(peer)
            return
        self._set_up_worker(peer)
        if hello.fingerprint == self._fingerprint and hello.models == self._models:
            if self.dispatcher.greet(peer, hello.credit, now) and node:
                log.info("A worker has joined with the key %s", node)
        else:
            self.dispatcher.dismiss(peer)

    def _forget_silent_captures(self, now: float) -> None:
        self._captures = {peer: known for peer, known in self._captures.items() if now - known.heard_at < SILENCE}

    def _set_up_worker(self, peer: bytes) -> bool:
        return self._send(peer, wire.Setup(self._models, self._fingerprint))

    def _set_up_capture(self, peer: bytes) -> None:
        """Of two captures with one name, the later gets the cameras: usually the earlier has just died."""
        name = self._captures[peer].name
        latest = [key for key, known in self._captures.items() if known.name == name][-1]
        cameras = None if self._assigned is None else tuple(self._assigned.get(name, ()) if peer == latest else ())
        self._send(peer, wire.Setup(self._models, self._fingerprint, cameras))

    def _send(self, peer: bytes, message: wire.Message) -> bool:
        """False if the peer is no longer connected. What it has no room for is dropped."""
        try:
            self._socket.send(peer, _NOW_WITH_MORE)
        except zmq.ZMQError as error:
            return error.errno != zmq.EHOSTUNREACH
        self._socket.send(wire.encode(message), _NOW)
        return True
