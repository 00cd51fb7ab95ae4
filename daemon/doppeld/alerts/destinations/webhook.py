"""An HTTP POST of the event, signed as https://www.standardwebhooks.com describes."""

import base64
import hmac
import time

from doppeld.alerts.alert import Alert
from doppeld.alerts.destinations import Destination
from doppeld.alerts.destinations.network import OVERLOADED
from doppeld.alerts.destinations.web import WebClient, failure
from doppeld.config import destinations


class Webhook(Destination):
    def __init__(self, settings: destinations.WebhookSettings) -> None:
        self._client = WebClient(settings)
        self._key = settings.signing_key
        self._content_type = settings.content_type

    def send(self, alert: Alert) -> None:
        body, event_id, now = alert.body, alert.event["id"], str(int(time.time()))
        headers = {"content-type": self._content_type, "webhook-id": event_id, "webhook-timestamp": now}
        if self._key:
            signature = hmac.digest(self._key, f"{event_id}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
        self._client.request("POST", body=body, headers=headers)

    def check(self) -> str:
        if (response := self._client.ask("OPTIONS")).status_code in OVERLOADED:
            raise failure(response)
        return "its server answers"

    def ping(self, *, in_doubt: bool = False) -> None:
        if in_doubt:
            self.check()
        else:
            self._client.knock()

    def close(self) -> None:
        self._client.close()
