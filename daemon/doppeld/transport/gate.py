"""Let other hosts in over TCP: only with CURVE, and only with a key that is allowed now."""

import logging
import time

import zmq
from zmq.auth.thread import ThreadAuthenticator

from doppel.errors import DoppelError
from doppeld.config import Nodes
from doppeld.store.database import Store
from doppeld.store.nodes import allowed_keys
from doppeld.transport.keys import matcher_secret

log = logging.getLogger(__name__)

DOMAIN = "doppeld"
REFRESH_SECONDS = 0.5
COMPLAINT_INTERVAL = 30.0


class RevokedError(Exception):
    """A node is still connected with a key that is no longer allowed."""


class Gate:
    def __init__(self, store: Store, settings: Nodes) -> None:
        self._store, self._settings = store, settings
        self._names: dict[str, str] = {}
        self._refresh_due = self._complaint_due = 0.0
        self._authenticator = ThreadAuthenticator()
        self._authenticator.start()
        self._authenticator.configure_curve_callback(DOMAIN, self)

    def open(self, socket: "zmq.Socket[bytes]") -> str:
        """These options apply to later binds only, so a local socket bound before stays as it is."""
        socket.curve_server, socket.curve_secretkey = True, matcher_secret(self._store)
        socket.zap_domain = DOMAIN.encode()
        socket.set(zmq.ZAP_ENFORCE_DOMAIN, 1)  # with no authenticator, refuse all rather than accept all
        host, port = self._settings.host, self._settings.port
        socket.ipv6 = ":" in host
        try:
            socket.bind(f"tcp://{f'[{host}]' if ':' in host else host}:{port}")
        except zmq.ZMQError as error:
            raise DoppelError(f"cannot listen for nodes on {host}:{port} ({zmq.strerror(error.errno or 0)})") from None
        return socket.get_string(zmq.LAST_ENDPOINT).removeprefix("tcp://")

    def close(self) -> None:
        self._authenticator.stop()

    def callback(self, domain: str, key: bytes) -> bool:
        """The authenticator's question, at each handshake."""
        self._refresh_due = 0.0
        allowed = key.decode() in allowed_keys(self._store)
        if not allowed and time.monotonic() >= self._complaint_due:
            self._complaint_due = time.monotonic() + COMPLAINT_INTERVAL
            log.warning("Refused a node whose key is not allowed")
        return allowed

    def identify(self, frame: zmq.Frame) -> str | None:
        """The name of the sender's key, or None for a local stage. May raise ``RevokedError``."""
        try:
            key = str(frame.get("User-Id"))
        except zmq.ZMQError:
            return None
        if time.monotonic() >= self._refresh_due:
            self._refresh_due = time.monotonic() + REFRESH_SECONDS
            self._names = allowed_keys(self._store)
        if key not in self._names:
            raise RevokedError
        return self._names[key]
