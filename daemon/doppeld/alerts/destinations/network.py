"""TLS settings, busy servers, and connection failures in an operator's words."""

import contextlib
import email.utils
import socket
import ssl
import time
from collections.abc import Mapping
from http import HTTPStatus

from doppeld.alerts.destinations import SendError
from doppeld.config.destinations import Server

CONNECT_SECONDS = 10.0
LONGEST_RETRY_AFTER = 3600
OVERLOADED = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)


def tls_context(settings: Server) -> ssl.SSLContext:
    """Trusts the given authority alone, or else those that the system trusts."""
    key = "ca_certificate"
    try:
        context = ssl.create_default_context(cafile=settings.ca_certificate)
        if settings.client_certificate:
            key = "client_certificate"
            context.load_cert_chain(settings.client_certificate, password="")  # without one, OpenSSL would prompt
    except ssl.SSLError:
        raise SendError(f"{key} is not a usable PEM file") from None
    except OSError as error:
        raise SendError(f"cannot read {key}: {error.strerror}") from None
    return context


def knock(address: tuple[str, int], tls: ssl.SSLContext | None = None) -> None:
    """Connect and hang up, since any request might set something off."""
    try:
        with socket.create_connection(address, CONNECT_SECONDS) as connection:
            if tls:
                tls.wrap_socket(connection, server_hostname=address[0]).close()
    except OSError as error:
        raise unreachable(error) from None


def retry_after(headers: Mapping[str, str]) -> float:
    header = headers.get("retry-after", "")
    with contextlib.suppress(ValueError, OverflowError):
        seconds = (
            int(header) if header.isdigit() else email.utils.parsedate_to_datetime(header).timestamp() - time.time()
        )
        return min(max(seconds, 0), LONGEST_RETRY_AFTER)
    return 0


def unreachable(error: BaseException, *, in_doubt: bool = False) -> SendError:
    while not isinstance(error, OSError) and (cause := error.__cause__ or error.__context__):
        error = cause
    match error:
        case ssl.SSLCertVerificationError():
            problem = f"its certificate is not trusted ({error.verify_message}); for a private one, set ca_certificate"
        case ssl.SSLError():
            problem = f"TLS failed ({error.reason}); check the url's scheme and port, and any client_certificate"
        case socket.gaierror():
            problem = "its host name is not known; check the url and this machine's DNS"
        case ConnectionRefusedError():
            problem = "the connection was refused; check that the service runs, and the url's host and port"
        case TimeoutError():
            problem = "it did not answer in time; check the url, any firewall, and timeout_seconds"
        case OSError():
            problem = f"the connection failed ({error.strerror}); check the url's scheme, host and port"
        case _:
            problem = "it hung up or spoke another protocol; check the url's scheme and port"
    return SendError(problem, in_doubt=in_doubt)
