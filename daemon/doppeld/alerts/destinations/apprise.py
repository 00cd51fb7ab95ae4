"""Phones, chat and mail, through Apprise."""

import logging
import re
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies

import apprise
from apprise.attachment.memory import AttachMemory

from doppeld.alerts.alert import Alert
from doppeld.alerts.destinations import Destination, SendError
from doppeld.alerts.destinations.apprise_traffic import watching
from doppeld.alerts.destinations.network import knock
from doppeld.config import destinations

MOODS = {
    **dict.fromkeys(("camera.down", "degraded"), apprise.NotifyType.FAILURE),
    **dict.fromkeys(("camera.up", "recovered"), apprise.NotifyType.SUCCESS),
}
SELF_HOSTED = re.compile(r"(apprise|form|gotify|json|ntfy|xml)s?://", re.IGNORECASE)
"""In other services' URLs, a token may stand in the host's place."""

log = logging.getLogger(__name__)

# Its log lines may quote the URL, which is the secret.
logging.getLogger("apprise").propagate = False


class Apprise(Destination):
    def __init__(self, settings: destinations.AppriseSettings) -> None:
        self._settings = settings
        # Without the blanks, messages would have their readers fetch Apprise's logo from the web.
        # With a service_timeout, it would leave a slow request running in a thread of its own.
        asset = apprise.AppriseAsset(
            app_id="doppeld",
            app_desc="doppeld",
            image_url_mask="",
            image_url_logo="",
            async_mode=False,
            service_timeout=0,
        )
        self._services = apprise.Apprise(asset=asset)
        self._understood = self._services.add(url := settings.url.get_secret_value())
        self._said_pictures_fail = False
        for service in self._services:
            for key, attribute in (("cto", "socket_connect_timeout"), ("rto", "socket_read_timeout")):
                if not re.search(f"[?&]{key}=", url):
                    setattr(service, attribute, settings.timeout_seconds)

    def send(self, alert: Alert) -> None:
        self.check()
        snapshot = alert.snapshot if self._settings.snapshots else None
        try:
            self._notify(alert, snapshot)
        except SendError as error:
            if not (snapshot and error.refused):
                raise
            self._notify(alert, None)
            if not self._said_pictures_fail:
                self._said_pictures_fail = True
                log.warning("An alert went without its picture, which the service refused: %s", error)

    def check(self) -> str:
        if not self._understood:
            raise SendError("Apprise does not understand its url; see Apprise's page for that service")
        if len(self._services) > 1:  # while one failed, each retry would alert the others again
            raise SendError("its url names several services; give each a destination of its own")
        return "Apprise understands its url"

    def ping(self, *, in_doubt: bool = False) -> None:
        self.check()
        service = self._services[0]
        is_own_server = (
            SELF_HOSTED.match(self._settings.url.get_secret_value()) and vars(service).get("mode") != "cloud"
        )
        if is_own_server and not (service.secure and "https" in getproxies()):
            knock((service.host.strip("[]"), service.port or (443 if service.secure else 80)))

    def _notify(self, alert: Alert, snapshot: bytes | None) -> None:
        _resume(self._services[0], alert.progress)
        with watching() as traffic:
            result = self._services.notify(
                title=alert.title,
                body=alert.text,
                body_format=apprise.NotifyFormat.TEXT,
                notify_type=MOODS.get(alert.kind, apprise.NotifyType.INFO),
                attach=AttachMemory(snapshot, "snapshot.jpg", "image/jpeg") if snapshot else None,
            )
        if not result:
            reason = next((self._without_secrets(entry.message) for entry in result.logs()), "it gave no reason")
            refused = not (traffic.unanswered or traffic.unavailable)
            in_doubt = traffic.unanswered or (refused and any(key.startswith("delivered") for key in alert.progress))
            raise SendError(
                f"Apprise could not send it: {reason}", refused=refused, in_doubt=in_doubt, wait=traffic.wait
            )

    def _without_secrets(self, message: str) -> str:
        """Any part of the URL may be the token, even what stands in the host's place."""
        parts = re.findall(r"[^/:@?&=#]{3,}", self._settings.url.get_secret_value().partition("://")[2])
        for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
            message = re.sub(re.escape(part), "…", message, flags=re.IGNORECASE)
        return " ".join(message.split())[:300]


def _resume(service: Any, progress: dict[str, object]) -> None:
    """Have a service skip the recipients that took an earlier try. By itself, it does so only within one call."""
    earlier = set(progress)
    service.is_delivered = lambda key, per_message=False: f"delivered {key!r}" in earlier
    service.mark_delivered = lambda key, per_message=False: progress.update({f"delivered {key!r}": True})
    service.remember = lambda key, value, per_message=False: progress.update({repr(key): value})
    service.recall = lambda key, default=None, per_message=False: progress.get(repr(key), default)
