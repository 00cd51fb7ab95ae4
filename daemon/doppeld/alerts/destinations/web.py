"""HTTP requests to one configured address."""

import contextlib
import functools
import math
import ssl
from collections.abc import Iterator, Mapping
from http import HTTPStatus

import httpx

from doppeld.alerts.destinations import SendError
from doppeld.alerts.destinations.network import (
    CONNECT_SECONDS,
    OVERLOADED,
    knock,
    retry_after,
    tls_context,
    unreachable,
)
from doppeld.config.destinations import HttpServer

DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
AFTER_SENDING = (httpx.ReadTimeout, httpx.ReadError, httpx.RemoteProtocolError)


class WebClient:
    def __init__(self, settings: HttpServer) -> None:
        self._settings = settings
        self._client: httpx.Client | None = None

    def request(self, method: str, path: str = "", body: bytes = b"", headers: Mapping[str, str] = {}) -> None:
        """Succeeds only on a 2xx status."""
        if not (response := self.ask(method, path, body, headers)).is_success:
            raise failure(response)

    def ask(self, method: str, path: str = "", body: bytes = b"", headers: Mapping[str, str] = {}) -> httpx.Response:
        """The answer's body, which could be endless, is left unread."""
        with self.stream(method, path, body, headers) as response:
            return response

    @contextlib.contextmanager
    def stream(self, method: str, path: str, body: bytes, headers: Mapping[str, str]) -> Iterator[httpx.Response]:
        """``path`` is added to the configured URL's."""
        try:
            url = httpx.URL(self._settings.url.get_secret_value())
            if path:
                url = url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path)
            with self._connect().stream(method, url, content=body, headers=headers) as response:
                yield response
        except httpx.InvalidURL:
            raise SendError("its url is not valid") from None
        except httpx.HTTPError as error:
            raise unreachable(error, in_doubt=isinstance(error, AFTER_SENDING)) from None

    def knock(self) -> None:
        knock(self._settings.address, self._tls if self._settings.is_encrypted else None)

    def close(self) -> None:
        if self._client:
            self._client.close()

    @functools.cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._settings)

    def _connect(self) -> httpx.Client:
        if self._client is None:
            headers = {"user-agent": "doppeld", "content-type": "application/json"}
            if self._settings.token:
                headers["authorization"] = f"Bearer {self._settings.token.get_secret_value()}"
            timeout = httpx.Timeout(self._settings.timeout_seconds, connect=CONNECT_SECONDS)
            # Neither a proxy variable nor a redirect may take an alert anywhere but to the configured address.
            self._client = httpx.Client(headers=headers, timeout=timeout, verify=self._tls, trust_env=False)
        return self._client


def failure(response: httpx.Response) -> SendError:
    status = response.status_code
    answer = f"it answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status == HTTPStatus.GONE:
        return SendError(f"{answer}; nothing more is sent there until the settings are reloaded", wait=math.inf)
    if status in OVERLOADED:
        in_doubt = status == HTTPStatus.GATEWAY_TIMEOUT
        return SendError(f"{answer}; it is busy or down", in_doubt=in_doubt, wait=retry_after(response.headers))
    if status in DENIED:
        advice = "check the token, the secret and any password in the url"
    elif status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
        advice = "check the url's path"
    elif 300 <= status < 400:
        advice = "redirects are not followed, so give the final url"
    else:
        advice = "see the receiver's own log"
    return SendError(f"{answer}; {advice}", refused=True)
