"""Frigate's HTTP API."""

import functools
import hashlib
import ssl
import time
from http import HTTPStatus
from typing import NamedTuple, TypeVar

import httpx
import msgspec

from doppeld.alerts.destinations import SendError
from doppeld.alerts.destinations.network import tls_context
from doppeld.alerts.destinations.web import WebClient, failure
from doppeld.capture.certificates import fingerprint_at
from doppeld.config.frigate import FrigateSettings
from doppeld.frigate.layout import Layout

MAX_ANSWER_BYTES = 16 * 2**20
LONGEST_LABEL = 100

_Shape = TypeVar("_Shape")


class _Profile(msgspec.Struct):
    role: str | None = None
    """Before Frigate 0.16, there are no roles."""


class _Answer(NamedTuple):
    response: httpx.Response
    content: bytes


class FrigateClient(WebClient):
    """It logs in whenever Frigate asks it to. Its methods raise ``SendError``."""

    _settings: FrigateSettings

    def __init__(self, settings: FrigateSettings) -> None:
        super().__init__(settings)
        self._login: dict[str, str] = {}

    def layout(self) -> Layout:
        return self._get("/api/config", Layout)

    def check_role(self) -> None:
        if self._get("/api/profile", _Profile).role not in (None, "admin") and self._login:
            raise _not_an_admin()

    def set_sub_label(self, frigate_id: str, name: str) -> None:
        """An empty name clears it. An event that Frigate no longer has needs nothing."""
        body = msgspec.json.encode({"subLabel": name[:LONGEST_LABEL]})
        response, content = self._call("POST", f"/api/events/{frigate_id}/sub_label", body)
        # A reverse proxy may answer 404 too while Frigate is down, but not in Frigate's words.
        is_gone = response.status_code == HTTPStatus.NOT_FOUND and b'"success"' in content
        if not (response.is_success or is_gone):
            raise failure(response)

    def _get(self, path: str, shape: type[_Shape]) -> _Shape:
        response, content = self._call("GET", path)
        if not response.is_success:
            raise failure(response)
        try:
            return msgspec.json.decode(content, type=shape)
        except (ValueError, RecursionError):
            raise SendError("it does not answer as Frigate does; check the url's host, port and path") from None

    def _call(self, method: str, path: str, body: bytes = b"") -> _Answer:
        try:
            answer = self._exchange(method, path, body)
        except SendError as error:
            problem = str(error).rpartition(";")[0]
            if "certificate is not trusted" in problem and (shown := fingerprint_at(self._settings.address)):
                raise SendError(f'{problem}; if this is your Frigate, set certificate_sha256 = "{shown}"') from None
            raise
        if answer.response.status_code == HTTPStatus.UNAUTHORIZED:
            self._log_in()
            answer = self._exchange(method, path, body)
        if answer.response.status_code == HTTPStatus.FORBIDDEN:
            raise _not_an_admin()
        return answer

    def _log_in(self) -> None:
        user, password = self._settings.username, self._settings.password
        if password is None:
            raise SendError("it asks for a login; give the name and password of one of its admins")
        body = msgspec.json.encode({"user": user, "password": password.get_secret_value()})
        response = self.ask("POST", "/api/login", body)
        if response.status_code in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED):  # the first, before 0.16
            raise SendError("it refused the user name or the password")
        if not response.is_success:
            raise failure(response)
        # Its cookie's name is a setting. A cookie jar would withhold one marked secure from a plain http address.
        self._login = {"cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in response.cookies.jar)}

    def _exchange(self, method: str, path: str, body: bytes) -> _Answer:
        """Nothing is unpacked, since a few packed bytes can fill the memory."""
        content, deadline = bytearray(), time.monotonic() + self._settings.timeout_seconds
        with self.stream(method, path, body, self._login | {"accept-encoding": "identity"}) as response:
            for chunk in response.iter_raw():
                content += chunk
                if len(content) > MAX_ANSWER_BYTES or time.monotonic() > deadline:
                    raise SendError("its answer is too long or too slow; check the url")
        return _Answer(response, bytes(content))

    @functools.cached_property
    def _tls(self) -> ssl.SSLContext:
        context = tls_context(self._settings)
        if self._settings.certificate_sha256:  # Frigate's own certificate names no host
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            context.sslsocket_class = _pinned_socket(self._settings.certificate_sha256)
        return context


def _pinned_socket(fingerprint: str) -> type[ssl.SSLSocket]:
    class PinnedSocket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            super().do_handshake(block)
            if hashlib.sha256(self.getpeercert(binary_form=True) or b"").hexdigest() != fingerprint:
                error = ssl.SSLCertVerificationError()
                error.verify_message = "it is not the pinned one"
                raise error

    return PinnedSocket


def _not_an_admin() -> SendError:
    return SendError("only an admin may name its events; log in as a user who has that role in Frigate")
