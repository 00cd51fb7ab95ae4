"""How a message's requests fared. Apprise says only that it failed, so this watches the libraries beneath it."""

import contextlib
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


@dataclass
class Traffic:
    unanswered: bool = False
    """A request went out, and may have been acted on."""
    unavailable: bool = False
    """The server was busy or out of reach, which is no fault of this message."""
    wait: float = 0.0


_watched: ContextVar[Traffic] = ContextVar("traffic")
_send_request, _send_mail = HTTPAdapter.send, smtplib.SMTP.data


@contextlib.contextmanager
def watching() -> Iterator[Traffic]:
    token = _watched.set(traffic := Traffic())
    try:
        yield traffic
    finally:
        _watched.reset(token)


def _watch_request(adapter: HTTPAdapter, request: requests.PreparedRequest, **options: Any) -> requests.Response:
    traffic = _watched.get(Traffic())
    if _watched.get(None) and str(request.url).startswith("http:"):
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


def _watch_mail(server: smtplib.SMTP, message: Any) -> tuple[int, bytes]:
    try:
        return _send_mail(server, message)
    except smtplib.SMTPServerDisconnected:
        _watched.get(Traffic()).unanswered = True
        raise


HTTPAdapter.send = _watch_request  # type: ignore[assignment]
smtplib.SMTP.data = _watch_mail  # type: ignore[assignment]
