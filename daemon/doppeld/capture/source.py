"""Open a camera or a recording, and read its video packets on a clock that only runs forwards."""

import contextlib
import errno
import ssl
import time
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import av
from av.codec.hwaccel import HWAccel

from doppel.errors import DoppelError
from doppeld.capture import addresses
from doppeld.transport.wire import CameraPlan

if TYPE_CHECKING:
    from av.container import InputContainer

TIMEOUT = 5.0
"""Seconds without an answer, or without video, before a camera counts as stalled."""
MAX_PIXELS = 8192 * 4352
TICKS = 1_000_000
"""Packets and frames carry stream time in these parts of a second."""

_NO_ANSWER = f"it has not answered for {TIMEOUT:.0f} s"
_NETWORK_PROTOCOLS = "rtp,srtp,udp,tcp,tls,http,https,crypto,rtmp,rtmps"
_UNSTAMPED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe")  # FFmpeg invents 25 frames a second for these

# A plain HTTP camera uses no TLS option, but must be given them in case it redirects to HTTPS.
warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning, module=__name__)


class SourceError(DoppelError):
    """Its message never holds the URL, which FFmpeg's own errors do."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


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

    def __init__(self, plan: CameraPlan, start: float = 0.0) -> None:
        """Stream time begins at ``start``."""
        self._plan, self._start = plan, start
        self.is_file = not addresses.scheme(plan.source) and not addresses.is_device(plan.source)
        self._container = _open(plan)
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.cctx is None:
            self.close()
            raise SourceError("no_video", "it has no video that can be decoded")
        self._stream, self.decoder = stream, stream.cctx
        if self.decoder.width * self.decoder.height > MAX_PIXELS:
            self.close()
            raise SourceError("too_large", f"its frames are larger than the limit of {MAX_PIXELS / 1e6:.0f} megapixels")
        self.decoder.thread_count = 1
        # The flags let the decoder show a frame without its references, which idle decoding relies on.
        self.decoder.options = {"flags": "+output_corrupt", "flags2": "+showall", "max_pixels": str(MAX_PIXELS)}
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self.duration = (self._container.duration or 0) / av.time_base
        self._frame_seconds = 1 / float(stream.guessed_rate or 25)

    def close(self) -> None:
        self._container.close()

    def packets(self) -> Iterator[Arrival]:
        """A recording's packets end where it does, or where it is cut off. A camera's never end."""
        # A recording may really pause, as one triggered by motion does. In MPEG-TS and its kind, a leap means damage.
        may_leap = self._container.format.flags & av.format.Flags.ts_discont.value
        clock = _Clock(self._start, self._frame_seconds, (10 if may_leap else 86_400) if self.is_file else None)
        stamped = self.is_file or self._container.format.name not in _UNSTAMPED_FORMATS
        began_at = None if self._plan.live else self._recording_time()
        base, latest = float(self._stream.time_base or 0), time.monotonic()
        try:
            # All streams are read, or audio that outlives the video would keep demux from ever returning.
            for packet in self._container.demux():
                now = time.monotonic()
                if not self.is_file and now - latest > TIMEOUT:  # on a timeout, FFmpeg first hands over what it held
                    raise SourceError("stalled", "it sends no video")
                if packet.stream_index != self._stream.index or not packet.size:
                    continue
                shown = packet.pts if packet.pts is not None else packet.dts
                decoded = packet.dts if packet.dts is not None else shown
                if shown is None or decoded is None or not stamped:
                    seconds = clock.tick(None, None, now - latest)
                else:
                    seconds = clock.tick(shown * base, decoded * base, now - latest)
                packet.pts, packet.dts, latest = round(seconds * TICKS), None, now
                seen_at = time.time() if began_at is None else began_at + seconds
                yield Arrival(packet, seconds, seen_at, now)  # type: ignore[arg-type]
        except av.FFmpegError as error:
            if not self.is_file:
                raise _explained(error) from None
        if not self.is_file:
            raise SourceError("disconnected", "it closed the connection")

    def _recording_time(self) -> float:
        """When the recording began: as it says itself, else going by when the file was last written."""
        with contextlib.suppress(KeyError, ValueError):
            began = datetime.fromisoformat(self._container.metadata["creation_time"])
            return began.replace(tzinfo=began.tzinfo or UTC).timestamp()
        return Path(self._plan.source).stat().st_mtime - self.duration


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


def _open(plan: CameraPlan) -> "InputContainer":
    scheme = addresses.scheme(plan.source)
    if scheme is None:
        path = Path(plan.source).absolute()
        if addresses.is_device(plan.source):
            return _attempt(plan, str(path), {}, "v4l2")
        return _attempt(plan, f"file:{path}", {"protocol_whitelist": "file"})
    if scheme not in addresses.SCHEMES:
        raise SourceError("bad_address", f"its URL must begin with one of {', '.join(addresses.SCHEMES)}")
    options = {"protocol_whitelist": _NETWORK_PROTOCOLS, "tls_verify": "1", "analyzeduration": "500000"}
    if trusted := plan.ca_file or ssl.get_default_verify_paths().cafile:
        options["ca_file"] = trusted
    transports = ("tcp", "udp") if plan.transport == "auto" and scheme == "rtsp" else (plan.transport,)
    failures: list[SourceError] = []
    for url in addresses.urls(plan):
        for transport in transports:
            try:
                return _attempt(plan, url, options | {"rtsp_transport": "udp" if transport == "udp" else "tcp"})
            except SourceError as error:
                failures.append(error)
                if error.reason != "unreadable":  # which is how a refused transport shows
                    break
        if failures[-1].reason != "wrong_password":
            break
    raise failures[-1]


def _attempt(plan: CameraPlan, url: str, options: dict[str, str], form: str | None = None) -> "InputContainer":
    timeout, began = None if url.startswith("file:") else TIMEOUT, time.monotonic()
    try:
        hardware = HWAccel(plan.hardware_decoder, allow_software_fallback=False) if plan.hardware_decoder else None
        return av.open(url, format=form, container_options=options, timeout=timeout, hwaccel=hardware)
    except av.FFmpegError as error:
        failure = _explained(error)
        if failure.reason == "unreadable" and timeout and time.monotonic() - began >= timeout:
            failure = SourceError("stalled", _NO_ANSWER)  # RTSP reports a timeout as invalid data
        if plan.hardware_decoder and failure.reason == "unreadable":
            failure = SourceError("no_hardware_decoder", f"{plan.hardware_decoder} cannot decode it: {failure}")
        raise failure from None
    except (ValueError, RuntimeError, NotImplementedError):
        if plan.hardware_decoder:
            raise SourceError("no_hardware_decoder", f"the {plan.hardware_decoder} decoder is not available") from None
        raise SourceError("bad_address", "its address cannot be used") from None


def _explained(error: av.FFmpegError) -> SourceError:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return SourceError("wrong_password", "it refuses the user name or password")
    if isinstance(error, av.HTTPNotFoundError):
        return SourceError("not_found", "it has no stream at that path")
    if error.errno == errno.ENOENT:
        return SourceError("not_found", "there is no such file or device")
    if isinstance(error, av.ExitError) or error.errno == errno.ETIMEDOUT:
        return SourceError("stalled", _NO_ANSWER)
    if error.errno in (errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ECONNRESET, errno.EIO):
        return SourceError("unreachable", f"it cannot be reached ({error.strerror})")
    return SourceError("unreadable", f"it cannot be read as video ({error.strerror})")
