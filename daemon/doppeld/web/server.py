"""Serve the console from a thread of the matcher's process."""

import logging
import math
import os
import secrets
import selectors
import socket
import ssl
import threading
import time
from typing import TYPE_CHECKING

from doppel.errors import DoppelError
from doppeld.config import Config
from doppeld.config.console import Console
from doppeld.events import Event
from doppeld.status import Status
from doppeld.store.database import Store
from doppeld.store.users import list_users
from doppeld.web.site import Site

if TYPE_CHECKING:
    import uvicorn

log = logging.getLogger(__name__)
_STOP_SECONDS = 2


class WebServer:
    def __init__(self, store: Store, config: Config, status: Status) -> None:
        self.url: str | None = None
        """None unless it has started."""
        self._site = Site(store, config, status)
        self.threads: list[threading.Thread] = []
        self.served_at = math.inf
        """When its loop last turned, once it has had a visitor."""
        self._server: uvicorn.Server | None = None

    def start(self) -> None:
        console = self._site.console
        if not console.enabled:
            return
        tls = _tls_context(console)
        listener = _listen(console.host, console.port)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(console.host, console.host)
        host = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}"
        if not list_users(self._site.store):
            self._site.setup_secret = secrets.token_urlsafe(24)
            log.info("The console has no user yet. Make the first at %s/setup#%s", self.url, self._site.setup_secret)
        stopped, self._stop = socket.socketpair()
        thread = threading.Thread(target=self._serve, args=(listener, stopped, tls), name="console", daemon=True)
        thread.start()
        self.threads.append(thread)

    def stop(self) -> None:
        if not self.threads:
            return
        self._site.stopping = True
        self._stop.close()
        self._site.wake_listeners()
        if self._server:
            self._server.should_exit = True
        self.threads[0].join(_STOP_SECONDS)

    def reconfigure(self, config: Config) -> None:
        self._site.config = config

    def announce(self, event: Event) -> None:
        """Streams read the event from the store, so a slow one neither queues nor loses any."""
        self._site.wake_listeners()

    def _serve(self, listener: socket.socket, stopped: socket.socket, tls: ssl.SSLContext | None) -> None:
        with listener, stopped:
            # The framework takes a second and tens of megabytes to load, so that waits for the first visitor.
            with selectors.DefaultSelector() as selector:
                selector.register(listener, selectors.EVENT_READ)
                selector.register(stopped, selectors.EVENT_READ)
                selector.select()
            if self._site.stopping:
                return

            import uvicorn

            from doppeld.web.app import create_app

            settings = uvicorn.Config(
                create_app(self._site),
                ssl_context_factory=(lambda config, default: tls) if tls else None,
                proxy_headers=self._site.console.behind_tls_proxy,
                log_config=None,
                log_level=logging.ERROR,
                access_log=False,
                server_header=False,
                lifespan="off",
                ws="none",
                limit_concurrency=256,
                callback_notify=self._note_turn,
                timeout_notify=1,
                timeout_graceful_shutdown=_STOP_SECONDS,
            )
            self._server = uvicorn.Server(settings)
            if not self._site.stopping:
                self._server.run([listener])

    async def _note_turn(self) -> None:
        self.served_at = time.monotonic()


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        raise DoppelError(
            f"the console cannot listen on {host}:{port}: {cause}; see [console] in doppeld.toml"
        ) from None
    # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _tls_context(console: Console) -> ssl.SSLContext | None:
    if not console.tls_certificate:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(console.tls_certificate, console.tls_key, password="")  # or OpenSSL would prompt
    except OSError as error:
        cause = "they are not a matching, unencrypted PEM pair" if isinstance(error, ssl.SSLError) else error.strerror
        raise DoppelError(f"the console cannot use {console.tls_certificate} and {console.tls_key}: {cause}") from None
    return context
