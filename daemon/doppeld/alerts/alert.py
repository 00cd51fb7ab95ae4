"""One event on its way to one destination."""

import json
from dataclasses import dataclass, field
from datetime import datetime

from doppeld import events, headlines
from doppeld.events import Event


@dataclass(frozen=True)
class Alert:
    event: Event
    snapshot: bytes | None = None
    late: bool = False
    progress: dict[str, object] = field(default_factory=dict)
    """The destination's own notes, kept between tries, of the recipients or topics that already have it."""

    @property
    def kind(self) -> str:
        return events.kind_of(self.event)

    @property
    def body(self) -> bytes:
        return encode({**self.event, "late": self.late})

    @property
    def title(self) -> str:
        headline = headlines.headline(self.event)
        return f"Late: {headline}" if self.late else headline

    @property
    def text(self) -> str:
        when = datetime.fromisoformat(self.event["time"]).astimezone()
        return f"{self.title}, {when:%Y-%m-%d %H:%M:%S %Z}"


def encode(value: object) -> bytes:
    """As one line of ASCII JSON, which no receiver can decode in the wrong character set."""
    return json.dumps(value, separators=(",", ":")).encode()
