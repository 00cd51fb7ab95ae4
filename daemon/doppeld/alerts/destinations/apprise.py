"""Phones, chat and mail, through Apprise."""

import logging
import re
from urllib.parse import unquote

import apprise
from apprise.attachment.memory import AttachMemory

from doppeld.alerts.alert import Alert
from doppeld.alerts.destinations import Destination, SendError
from doppeld.config import destinations

MOODS = {"camera.down": apprise.NotifyType.FAILURE, "camera.up": apprise.NotifyType.SUCCESS}

# Its log lines may quote the URL, which is the secret.
logging.getLogger("apprise").propagate = False


class Apprise(Destination):
    def __init__(self, settings: destinations.AppriseSettings) -> None:
        self._settings = settings
        # Without the blanks, messages would have their readers fetch Apprise's logo from the web.
        asset = apprise.AppriseAsset(
            app_id="doppeld", app_desc="doppeld", image_url_mask="", image_url_logo="", async_mode=False
        )
        self._services = apprise.Apprise(asset=asset)
        self._understood = self._services.add(settings.url.get_secret_value())

    def send(self, alert: Alert) -> None:
        self.check()
        snapshot = alert.snapshot if self._settings.snapshots else None
        result = self._services.notify(
            title=alert.title,
            body=alert.text,
            body_format=apprise.NotifyFormat.TEXT,
            notify_type=MOODS.get(alert.kind, apprise.NotifyType.INFO),
            attach=AttachMemory(snapshot, "snapshot.jpg", "image/jpeg") if snapshot else None,
        )
        if not result:
            reason = next((self._without_secrets(entry.message) for entry in result.logs()), "it gave no reason")
            raise SendError(f"Apprise could not send it: {reason}", refused=True)

    def check(self) -> str:
        if not self._understood:
            raise SendError("Apprise does not understand its url; see Apprise's page for that service")
        if len(self._services) > 1:  # while one failed, each retry would alert the others again
            raise SendError("its url names several services; give each a destination of its own")
        return "Apprise understands its url"

    def _without_secrets(self, message: str) -> str:
        """Any part of the URL may be the token, even what stands in the host's place."""
        parts = re.findall(r"[^/:@?&=#]{3,}", self._settings.url.get_secret_value().partition("://")[2])
        for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
            message = re.sub(re.escape(part), "…", message, flags=re.IGNORECASE)
        return " ".join(message.split())[:300]
