"""A stage's connection to the matcher."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass

import zmq

from doppel.errors import DoppelError
from doppeld.transport import wire
from doppeld.transport.keys import NodeKey

log = logging.getLogger(__name__)

PATIENCE = 15.0
REFUSED = "the matcher does not allow this key; see `doppeld keys list` there"
LOCAL_ADDRESS = "ipc://matcher.socket"
"""Relative to the home, where stages run: a socket's path may have only 107 characters."""


@dataclass(frozen=True)
class Endpoint:
    address: str = LOCAL_ADDRESS
    key: NodeKey | None = None


class Link:
    """For one thread. ZeroMQ reconnects by itself, so the matcher may come and go."""

    def __init__(self, endpoint: Endpoint, *, watchful: bool = False) -> None:
        """A ``watchful`` link tells the user of a matcher that refuses its key or does not answer."""
        self.is_remote = endpoint.key is not None
        self._address = endpoint.address
        self._socket = wire.open_socket(zmq.DEALER)
        self._socket.reconnect_ivl = 50
        if endpoint.key:
            self._socket.reconnect_ivl, self._socket.ipv6 = 500, "[" in endpoint.address
            self._socket.curve_serverkey, self._socket.curve_secretkey = endpoint.key.matcher, endpoint.key.secret
            self._socket.curve_publickey = zmq.curve_public(endpoint.key.secret)
        self._refusals = self._socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH) if watchful else None
        self._heard_at, self._complained = time.monotonic(), False
        try:
            self._socket.connect(endpoint.address)
        except zmq.ZMQError:
            raise DoppelError(f"{endpoint.address} is not an address; give HOST:PORT") from None

    def send(self, message: wire.Message) -> bool:
        """False if the matcher has been away so long that the queue is full."""
        try:
            self._socket.send(wire.encode(message), zmq.DONTWAIT)
        except zmq.Again:
            return False
        return True

    def receive(self, timeout: float = 0.0) -> Iterator[wire.Message]:
        """All that has arrived, after waiting up to ``timeout`` seconds for the first."""
        if self._refusals and not self._socket.poll(0):
            self._explain_silence(self._refusals)
        while self._socket.poll(round(timeout * 1000)):
            if self._complained:
                log.info("The matcher answers")
            timeout, self._heard_at, self._complained = 0.0, time.monotonic(), False
            try:
                message = wire.decode(self._socket.recv())
            except ValueError as error:
                log.warning("Ignored a message from the matcher: %s", error)
                continue
            if not isinstance(message, wire.Refusal):
                yield message
            elif self._refusals:
                raise DoppelError(REFUSED)

    def _explain_silence(self, refusals: "zmq.Socket[bytes]") -> None:
        if refusals.poll(0):
            raise DoppelError(REFUSED)
        if not self._complained and time.monotonic() - self._heard_at > PATIENCE:
            self._complained = True
            needs = ", which must have [nodes] enabled, run this release and have made this key" * self.is_remote
            log.warning("Waiting for a matcher at %s%s", self._address, needs)

    def close(self) -> None:
        self._socket.close(linger=200)
