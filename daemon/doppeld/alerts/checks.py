"""Try the destinations, for `doppeld alerts test` and `doppeld doctor`."""

import contextlib
import io
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from PIL import Image, ImageDraw

from doppeld.alerts.alert import Alert
from doppeld.alerts.destinations import SendError, open_destination
from doppeld.config.destinations import DestinationSettings
from doppeld.events import SampleEvent, envelope


@dataclass(frozen=True)
class DestinationCheck:
    destination: str
    ok: bool
    detail: str


def try_destinations(destinations: Mapping[str, DestinationSettings], *, send: bool) -> Iterator[DestinationCheck]:
    """All at once, since a dead one takes its whole time-out. Without ``send``, nobody is alerted."""
    event: SampleEvent = {**envelope(time.time()), "type": "doppeld.test", "data": {}}
    sample = Alert(event, _test_card()) if send else None
    with ThreadPoolExecutor(max(len(destinations), 1)) as pool:
        yield from pool.map(lambda name: _try(name, destinations[name], sample), destinations)


def _try(name: str, settings: DestinationSettings, sample: Alert | None) -> DestinationCheck:
    with contextlib.closing(open_destination(name, settings)) as destination:
        try:
            if sample:
                destination.send(sample)
                return DestinationCheck(name, True, "it took the sample")
            return DestinationCheck(name, True, destination.check())
        except SendError as error:
            return DestinationCheck(name, False, str(error))


def _test_card() -> bytes:
    card, jpeg = Image.new("RGB", (160, 160), "teal"), io.BytesIO()
    ImageDraw.Draw(card).text((80, 80), "doppeld test", anchor="mm", font_size=22)
    card.save(jpeg, "JPEG")
    return jpeg.getvalue()
