"""Open a camera or a recording, and read its video packets on a clock that only runs forwards."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import av

from doppeld.capture import addresses, opening
from doppeld.capture.errors import SourceError, explained
from doppeld.capture.jpegs import fetch_jpegs
from doppeld.capture.picture import Geometry
from doppeld.transport.wire import CameraPlan

if TYPE_CHECKING:
    from av.container import InputContainer

TIMEOUT = 5.0
"""Seconds without video before a camera counts as stalled."""
LONG_TIMEOUT = 30.0
"""The same for a source that is still starting, or that sends few frames."""
MAX_PIXELS = 8192 * 4352
TICKS = 1_000_000
"""Packets and frames carry stream time in these parts of a second."""

_UNSTAMPED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe")  # FFmpeg invents 25 frames a second for these


class Arrival(NamedTuple):
    packet: "av.Packet[av.VideoStream]"
    seconds: float
    """Stream time."""
    seen_at: float
    """Unix time."""
    received: float
    """The monotonic clock's time."""


class VideoSource:
    """One connection. Raises SourceError, on opening and on reading."""

    def __init__(self, plan: CameraPlan, timeouts: opening.Timeouts = (LONG_TIMEOUT, TIMEOUT)) -> None:
        self.is_file = not addresses.scheme(plan.source) and not addresses.is_device(plan.source)
        self._timeout = timeouts[1]
        self._jpegs: Iterator[bytes] | None = None
        with contextlib.ExitStack() as opened:
            self._container = opened.enter_context(self._open(plan, timeouts, opened))
            stream = self._container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.cctx is None:
                raise SourceError("no_video", "it has no video that can be decoded")
            if stream.cctx.width * stream.cctx.height > MAX_PIXELS:
                limit = f"{MAX_PIXELS / 1e6:.0f} megapixels"
                raise SourceError("too_large", f"its frames are larger than the limit of {limit}")
            self.close = opened.pop_all().close
        self._stream, self.decoder = stream, stream.cctx
        self.decoder.thread_count = 1
        # The flags let the decoder show a frame without its references, which idle decoding relies on.
        self.decoder.options = {"flags": "+output_corrupt", "flags2": "+showall", "max_pixels": str(MAX_PIXELS)}
        self.geometry = Geometry(float(stream.sample_aspect_ratio or 1), plan.aspect_ratio, plan.rotate)
        self.metadata = self._container.metadata
        self.duration = (self._container.duration or 0) / av.time_base
        self.frame_seconds = 1 / float(stream.guessed_rate or 25)
        self.may_leap = bool(self._container.format.flags & av.format.Flags.ts_discont.value)
        """Whether its timestamps may jump with no time passing, as in MPEG-TS and its kind."""

    def _open(self, plan: CameraPlan, timeouts: opening.Timeouts, opened: contextlib.ExitStack) -> "InputContainer":
        if self.is_file:
            return opening.open_file(plan)
        if addresses.is_device(plan.source):
            return opening.open_device(plan, timeouts)
        remote = opened.enter_context(opening.Remote(plan))
        if addresses.scheme(plan.source) in ("http", "https"):
            jpegs = opened.enter_context(contextlib.closing(fetch_jpegs(remote, timeouts, 1 / plan.looks_per_second)))
            if first := next(jpegs, None):
                self._jpegs = itertools.chain([first], jpegs)
                return opening.open_jpeg(plan, first)
        return remote.open(timeouts)

    def packets(self, after: Arrival | None = None) -> Iterator[Arrival]:
        """A recording's packets end where it does, or where it is cut off. A camera's never end.

        Stream time begins at 0, or goes on from the packet of an earlier connection, by the time that has passed.
        """
        latest = time.monotonic()
        # A recording may really pause, as one triggered by motion does.
        longest_pause = (10 if self.may_leap else 86_400) if self.is_file else None
        stamped = self.is_file or self._container.format.name not in _UNSTAMPED_FORMATS
        clock, base = None, float(self._stream.time_base or 0)
        try:
            # All streams are read, or audio that outlives the video would keep demux from ever returning.
            for packet in map(av.Packet, self._jpegs) if self._jpegs else self._container.demux():
                now = time.monotonic()
                # On a timeout, FFmpeg first hands over what it held.
                if not self.is_file and not self._jpegs and now - latest > self._timeout:
                    raise SourceError("stalled", "it sends no video")
                if packet.stream_index != self._stream.index or not packet.size:
                    continue
                if clock is None:
                    start = after.seconds + now - after.received if after else 0.0
                    clock = _Clock(start, self.frame_seconds, longest_pause)
                shown = packet.pts if packet.pts is not None else packet.dts
                decoded = packet.dts if packet.dts is not None else shown
                if shown is None or decoded is None or not stamped:
                    seconds = clock.tick(None, None, now - latest)
                else:
                    seconds = clock.tick(shown * base, decoded * base, now - latest)
                packet.pts, packet.dts, latest = round(seconds * TICKS), None, now
                yield Arrival(packet, seconds, time.time(), now)  # type: ignore[arg-type]
        except av.FFmpegError as error:
            if not self.is_file:
                raise explained(error) from None
        if not self.is_file:
            raise SourceError("disconnected", "it closed the connection")


class _Clock:
    """Follows a stream's timestamps, closing the gap wherever they jump."""

    def __init__(self, start: float, frame_seconds: float, longest_pause: float | None) -> None:
        """``longest_pause`` is None for a camera, whose pauses can be timed."""
        self._frame_seconds, self._longest_pause = frame_seconds, longest_pause
        self._now = start
        self._previous: float | None = None
        self._started = False

    def tick(self, shown: float | None, decoded: float | None, waited: float) -> float:
        """The stream time of a packet with these timestamps, which arrived ``waited`` after the one before."""
        lead = shown - decoded if shown is not None and decoded is not None and abs(shown - decoded) < 5 else 0.0
        if not self._started:
            self._now -= lead
        elif decoded is None or self._previous is None or not self._is_plausible(decoded - self._previous, waited):
            self._now += self._frame_seconds if self._longest_pause else waited
        else:
            self._now += decoded - self._previous
        self._previous, self._started = decoded, True
        return self._now + lead

    def _is_plausible(self, step: float, waited: float) -> bool:
        return -0.5 < step < (self._longest_pause or waited + 2) and step != 0
