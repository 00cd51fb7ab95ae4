"""How a message's requests fared. Apprise says only that it failed, so this watches the libraries beneath it."""

import contextlib
import logging
import smtplib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ProtocolError

from doppeld.alerts.destinations.network import OVERLOADED, retry_after

log = logging.getLogger(__name__)


@dataclass
class Traffic:
    unanswered: bool = False
    """A request went out, and may have been acted on."""
    unavailable: bool = False
    """The server was busy or out of reach, which is no fault of this message."""
    wait: float = 0.0


_watched: ContextVar[Traffic | None] = ContextVar("traffic", default=None)
_send_request, _send_mail, _send_body = HTTPAdapter.send, smtplib.SMTP.sendmail, smtplib.SMTP.data


@contextlib.contextmanager
def watching() -> Iterator[Traffic]:
    token = _watched.set(traffic := Traffic())
    try:
        yield traffic
    finally:
        _watched.reset(token)


def _watch_request(adapter: HTTPAdapter, request: requests.PreparedRequest, **options: Any) -> requests.Response:
    if (traffic := _watched.get()) is None:
        return _send_request(adapter, request, **options)
    if str(request.url).startswith("http:"):
        options["proxies"] = {}  # a proxy named in the environment could read the name and the face
    try:
        response = _send_request(adapter, request, **options)
    except requests.RequestException as error:
        if isinstance(error, requests.ReadTimeout) or any(isinstance(cause, ProtocolError) for cause in error.args):
            traffic.unanswered = True
        else:
            traffic.unavailable = True
        raise
    if response.status_code == HTTPStatus.GATEWAY_TIMEOUT:
        traffic.unanswered = True
    elif response.status_code in OVERLOADED:
        traffic.unavailable, traffic.wait = True, max(traffic.wait, retry_after(response.headers))
    return response


def _watch_mail(server: smtplib.SMTP, *arguments: Any, **options: Any) -> dict[str, tuple[int, bytes]]:
    """A mail that some of its addresses took counts as sent, since another try would repeat it to them."""
    refused = _send_mail(server, *arguments, **options)
    if refused and _watched.get():
        log.warning("The mail server refused %d of an alert's addresses; check the url's to, cc and bcc", len(refused))
        return {}
    return refused


def _watch_body(server: smtplib.SMTP, message: Any) -> tuple[int, bytes]:
    try:
        return _send_body(server, message)
    except smtplib.SMTPServerDisconnected:
        if traffic := _watched.get():
            traffic.unanswered = True
        raise


HTTPAdapter.send = _watch_request  # type: ignore[assignment]
smtplib.SMTP.sendmail = _watch_mail  # type: ignore[assignment]
smtplib.SMTP.data = _watch_body  # type: ignore[assignment]
