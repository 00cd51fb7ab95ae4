"""Requests to one camera, with the kind of login that it accepts."""

import contextlib
import email.utils
import re
import ssl
import time
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import NamedTuple
from xml.etree.ElementTree import Element

import httpx

from doppel.errors import DoppelError
from doppeld.capture import certificates
from doppeld.onvif import soap
from doppeld.onvif.addresses import Address

DEVICE = "http://www.onvif.org/ver10/device/wsdl"
LONGEST_REPLY = 2_000_000
"""Bytes. A recorder describes each of its streams in a few thousand."""
SESSION_SECONDS = 90
_TIMEOUT = httpx.Timeout(15, connect=4)
_LOGIN_FAULT = re.compile(r"not ?authori[sz]ed|unauthori[sz]ed|authenticat|security", re.IGNORECASE)


class UnreachableError(DoppelError):
    pass


class FaultError(DoppelError):
    """The camera did not do what was asked, for another reason than the login."""


class _Reply(NamedTuple):
    status: int
    body: Element | None
    date: str

    @property
    def result(self) -> Element | None:
        return self.body if self.body is not None and self.body.tag != "Fault" else None


class Session(contextlib.ExitStack):
    def __init__(self, device: Address, login: soap.Login | None, certificate_sha256: str | None) -> None:
        super().__init__()
        self.device, self.login = device, login
        self._clock_error = timedelta()
        """How far the camera's clock is ahead. It refuses a token that is dated by any other."""
        self._deadline = time.monotonic() + SESSION_SECONDS
        self._digest, self._sends_token = login and httpx.DigestAuth(*login), False
        self._tls_address = device.host.strip("[]"), device.port
        self._tunnel: certificates.Tunnel | None = None
        if certificate_sha256:
            self._tunnel = certificates.Tunnel(self._tls_address, certificate_sha256)
            self.callback(self._tunnel.close)
        client = httpx.Client(
            verify=ssl.create_default_context() if device.scheme == "https" else False,  # loading authorities is slow
            trust_env=False,
            timeout=_TIMEOUT,
            headers={"Accept-Encoding": "identity", "Connection": "close"},  # cameras drop idle ones unannounced
            event_hooks={"response": [self._read_within_limits]},
        )
        self._client = self.enter_context(client)

    def greet(self) -> bool:
        """Read the camera's clock, with no login. True if it answers in SOAP, False if it only asks for a login."""
        reply = self._post(self.device, DEVICE, "GetSystemDateAndTime", "", None, with_token=False)
        if reply.body is None and reply.status != HTTPStatus.UNAUTHORIZED:
            raise FaultError(f"it answers on port {self.device.port}, but not in ONVIF (HTTP status {reply.status})")
        with contextlib.suppress(ValueError, OverflowError):
            self._clock_error = _time_in(reply) - datetime.now(UTC)
        return reply.body is not None

    def ask(self, service: Address, namespace: str, operation: str, arguments: str = "") -> Element:
        """Tries HTTP digest, and then a WS-Security token. Each only once: cameras lock a user out after a few."""
        reply = self._post(service, namespace, operation, arguments, self._digest, self._sends_token)
        if reply.result is None and self.login and not self._sends_token:
            digest = None if reply.status == HTTPStatus.UNAUTHORIZED else self._digest  # some want both
            reply = self._post(service, namespace, operation, arguments, digest, with_token=True)
            if reply.result is not None:
                self._digest, self._sends_token = digest, True
        if reply.result is None:
            raise self._refusal(operation, reply)
        return reply.result

    def _refusal(self, operation: str, reply: _Reply) -> DoppelError:
        fault = Element("Fault") if reply.body is None else reply.body
        blames_login = _LOGIN_FAULT.search(" ".join(fault.itertext()))
        if blames_login or reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            if not self.login:
                return DoppelError("it needs a user name and password")
            return DoppelError("it refuses the user name or password; some cameras keep separate users for ONVIF")
        reason = soap.label(fault.findtext("Reason/Text", "")) or f"HTTP status {reply.status}"
        return FaultError(f"it does not answer {operation} ({reason})")

    def _post(
        self,
        service: Address,
        namespace: str,
        operation: str,
        arguments: str,
        auth: httpx.Auth | None,
        with_token: bool,
    ) -> _Reply:
        headers = {"Content-Type": f'application/soap+xml; charset=utf-8; action="{namespace}/{operation}"'}
        if self._tunnel:
            headers["Host"] = f"{service.host}:{service.port}"
            service = Address("http", "127.0.0.1", self._tunnel.port, service.path)
        try:
            now = datetime.now(UTC) + self._clock_error
            token = soap.username_token(self.login, now) if self.login and with_token else ""
            message = soap.envelope(token, f'<{operation} xmlns="{namespace}">{arguments}</{operation}>')
            response = self._client.post(str(service), content=message, headers=headers, auth=auth or httpx.Auth())
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._failure(error) from None
        except (KeyError, ValueError, OverflowError, NotImplementedError):  # as httpx meets an odd digest challenge
            return _Reply(HTTPStatus.UNAUTHORIZED, None, "")
        return _Reply(response.status_code, soap.read_body(response.content), response.headers.get("date", ""))

    def _failure(self, error: Exception) -> DoppelError:
        if self._tunnel and self._tunnel.failure:
            return self._tunnel.failure
        if isinstance(error, httpx.TimeoutException):
            return UnreachableError("it does not answer in time")
        if isinstance(error, httpx.InvalidURL):
            return UnreachableError("its address cannot be used")
        if not isinstance(error, httpx.ConnectError):
            return UnreachableError("it hangs up, or does not speak HTTP")
        distrust = certificates.distrust(self._tls_address, None) if self.device.scheme == "https" else None
        return distrust or UnreachableError(f"it cannot be reached ({str(error).rpartition('] ')[2]})")

    def _read_within_limits(self, response: httpx.Response) -> None:
        """httpx would read, and unpack, a reply of any size."""
        content = bytearray()
        self._check_limits(content)
        assert isinstance(response.stream, httpx.SyncByteStream)
        with contextlib.closing(response.stream) as stream:
            for chunk in stream:
                content += chunk
                self._check_limits(content)
        response.headers.pop("content-encoding", None)
        response.stream = httpx.ByteStream(bytes(content))

    def _check_limits(self, received: bytearray) -> None:
        if len(received) > LONGEST_REPLY or time.monotonic() > self._deadline:
            raise UnreachableError("its answers are too long or too slow")


def _time_in(reply: _Reply) -> datetime:
    """A camera that wants a login even for the time still dates its refusal."""
    clock = None if reply.body is None else reply.body.find(".//UTCDateTime")
    if clock is None:
        return email.utils.parsedate_to_datetime(reply.date).replace(tzinfo=UTC)
    year, month, day, hour, minute, second = (
        int(clock.findtext(f"*/{part}", "")) for part in ("Year", "Month", "Day", "Hour", "Minute", "Second")
    )
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
