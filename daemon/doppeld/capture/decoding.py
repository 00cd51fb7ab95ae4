"""Decode no more of a stream than is needed to miss nobody.

While nothing moves, the decoder is idle: it decodes keyframes, and keeps the packets in between. A few of
those it decodes out of turn, without their references. That shows only what the encoder could not
predict, on a ground of flat grey, so anyone moving stands out whatever the bitrate control does to the
packets' sizes. Then the kept packets are decoded properly, from the keyframe on.

Even awake, it puts decoding off until a look is due, so the frames just before a keyframe cost nothing.

An intra-refresh stream has no keyframes: it renews a stripe of each frame. It is decoded in full, from wherever
it was joined, and looked at once the stripes have covered the grey.
"""

import math
import statistics
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

import av
import cv2
import numpy as np

from doppel.arrays import Image
from doppeld.capture.keyframes import is_whole_keyframe, repeats_headers
from doppeld.capture.picture import Picture
from doppeld.capture.source import TICKS, Arrival, VideoSource

PROBE_INTERVAL = 0.49
MAX_KEYFRAME_GAP = 4.1
"""Someone who creeps in may show only at the next keyframe, so streams with rarer ones are never idle."""
MAX_BACKLOG_BYTES = 16 * 2**20
AWAKE_SECONDS = 1.0
LONGEST_REFRESH_TRIAL = 40.0
MIN_DRAWN = 6
"""Grey levels. Less may be only a change of exposure."""
MAX_GREY_SHARE, MAX_GREY_SECONDS = 0.25, 2.0
"""An intra-refresh picture with more mid-grey than this is taken to be unfinished, but the scene may be grey."""
_PROBED_CODECS = ("h264", "hevc")
_ROUNDING = 0.002
"""Seconds by which a timestamp may be off."""


class Frame(NamedTuple):
    picture: Picture
    seconds: float
    seen_at: float
    received: float


class Decoder:
    def __init__(self, source: VideoSource, looks_per_second: float, counts: Counter[str]) -> None:
        self._codec, self._geometry, self._counts = source.decoder, source.geometry, counts
        self._intra_only = source.decoder.codec.intra_only
        self._interval = 1 / looks_per_second
        self._due = -math.inf
        self._needs_keyframe = True
        self._is_intra_refresh = False
        self._trial_seconds = MAX_KEYFRAME_GAP
        """How long to wait for a keyframe before trying to do without."""
        self._unfinished_until = -math.inf
        """Set if it began without a keyframe, and has yet to make a whole picture."""
        self._keyframe_at, self._keyframe_gap = math.inf, 0.0
        self._backlog: list[Arrival] = []
        """From the last keyframe on, while it is short enough to be idle on."""
        self._backlog_bytes = 0
        self._put_off: list[Arrival] = []
        """Those that the codec has yet to be given."""
        self._idle = False
        self._awake_until = self._probe_due = -math.inf
        self._sizes: deque[int] = deque(maxlen=60)
        self._noise: deque[int] = deque(maxlen=15)
        """The peaks of probes in which nothing moved."""
        self._peak: int | None = None
        """The last probe's, unless something has moved since: people must not be learnt as noise."""

    def frames(self, arrival: Arrival, watched_cells: Image | None) -> Iterator[Frame]:
        """The frames now due for a look. ``watched_cells`` are those of the thumbnail; None forbids going idle."""
        if self._intra_only:
            if arrival.seconds >= self._due:
                yield from self._decode(arrival)
            else:
                self._counts["idle"] += 1
            return
        if is_keyframe := is_whole_keyframe(arrival.packet, self._codec):
            self._begin_group(arrival)
            # Probes never show who is already in it.
            if watched_cells is not None and self._keyframe_gap > self._interval:
                self._due = min(self._due, arrival.seconds - _ROUNDING)
        elif self._needs_keyframe:
            yield from self._await_keyframe(arrival)
            return
        if watched_cells is None:
            self._peak = None
        if watched_cells is None or not self._can_idle(arrival):
            self._wake()
        elif not is_keyframe:
            self._idle = True
            if self._shows_motion(arrival, watched_cells):
                self._awake_until = arrival.seconds + AWAKE_SECONDS
                self._wake()
        self._keep(arrival)
        self._put_off.append(arrival)
        can_wait = self._idle or (self._can_skip() and arrival.seconds < self._due)
        if is_keyframe or not can_wait:
            yield from self._catch_up()

    @property
    def idle(self) -> bool:
        return self._idle

    def finish(self, last: Arrival) -> Iterator[Frame]:
        """The frames that the codec still holds."""
        if self._needs_keyframe and self._put_off:
            yield from self._begin_without_keyframe()
        if not self._idle:
            yield from self._due_frames(self._raw_frames(None), last)

    def skip_to_keyframe(self) -> None:
        self._needs_keyframe, self._idle = True, False
        self._backlog.clear()
        self._put_off.clear()

    def _await_keyframe(self, arrival: Arrival) -> Iterator[Frame]:
        self._is_intra_refresh |= arrival.packet.is_keyframe  # but not a whole one
        if not self._is_intra_refresh and (self._keyframe_gap or self._codec.name not in _PROBED_CODECS):
            return  # one is sure to come
        self._put_off.append(arrival)
        if not self._is_intra_refresh and arrival.seconds - self._put_off[0].seconds > self._trial_seconds:
            has_headers = any(repeats_headers(held.packet, self._codec) for held in self._put_off)
            self._is_intra_refresh = has_headers or self._renews_itself()
            self._trial_seconds *= 2
        if self._is_intra_refresh:
            yield from self._begin_without_keyframe()
        elif self._trial_seconds > LONGEST_REFRESH_TRIAL:
            self._put_off, self._trial_seconds = [], MAX_KEYFRAME_GAP

    def _renews_itself(self) -> bool:
        """Whether the second half of the packets put off replaces what the first half drew."""

        def drawn(arrivals: list[Arrival]) -> Image | None:
            self._codec.flush_buffers()
            frames = deque((frame for arrival in arrivals for frame in self._raw_frames(arrival.packet)), maxlen=1)
            return Picture(frames[0]).thumbnail if frames else None

        half = len(self._put_off) // 2
        first, second, both = drawn(self._put_off[:half]), drawn(self._put_off[half:]), drawn(self._put_off)
        if first is None or second is None or both is None or second.shape != both.shape:
            return False
        drew, left = np.median(_from_grey(first)), np.median(cv2.absdiff(second, both))
        return bool(drew > MIN_DRAWN and left < drew / 3)

    def _begin_without_keyframe(self) -> Iterator[Frame]:
        self._codec.flush_buffers()
        self._needs_keyframe, self._keyframe_at = False, -math.inf
        self._unfinished_until = self._put_off[0].seconds + MAX_GREY_SECONDS
        return self._catch_up()

    def _catch_up(self) -> Iterator[Frame]:
        waiting, self._put_off = self._put_off, []
        for kept in waiting:
            yield from self._decode(kept)

    def _begin_group(self, keyframe: Arrival) -> None:
        if self._put_off:
            self._codec.flush_buffers()
        self._counts["idle"] += len(self._put_off)
        self._keyframe_gap, self._keyframe_at = max(0.0, keyframe.seconds - self._keyframe_at), keyframe.seconds
        self._probe_due = keyframe.seconds + PROBE_INTERVAL
        self._backlog.clear()
        self._put_off.clear()
        self._backlog_bytes = 0
        self._needs_keyframe, self._unfinished_until = False, -math.inf

    def _keep(self, arrival: Arrival) -> None:
        if self._is_backlog_short(arrival):
            self._backlog.append(arrival)
            self._backlog_bytes += arrival.packet.size

    def _is_backlog_short(self, arrival: Arrival) -> bool:
        return arrival.seconds - self._keyframe_at < MAX_KEYFRAME_GAP and self._backlog_bytes < MAX_BACKLOG_BYTES

    def _can_skip(self) -> bool:
        """Whether each packet is the next frame."""
        return self._codec.name in _PROBED_CODECS and not self._codec.has_b_frames and not self._codec.is_hwaccel

    def _can_idle(self, arrival: Arrival) -> bool:
        return (
            self._can_skip()
            and self._keyframe_gap < MAX_KEYFRAME_GAP
            and self._is_backlog_short(arrival)
            and arrival.seconds >= self._awake_until
            # Falling asleep in mid-group would waste what is already decoded, should it wake again.
            and (self._idle or len(self._backlog) <= 1)
        )

    def _shows_motion(self, arrival: Arrival, watched_cells: Image) -> bool:
        size = arrival.packet.size
        swollen = size > 1.5 * max(self._sizes, default=0) + 32
        self._sizes.append(size)
        if arrival.seconds < self._probe_due and not swollen:
            return False
        self._probe_due = arrival.seconds + PROBE_INTERVAL
        self._codec.flush_buffers()
        frames = self._raw_frames(arrival.packet)
        if not frames or (residual := Picture(frames[0], self._geometry).thumbnail).shape != watched_cells.shape:
            return True
        peak = int(_from_grey(residual).max(where=watched_cells, initial=0))
        if self._peak is not None:
            self._noise.append(self._peak)
        self._peak = peak
        return peak > min(max(4, 2 * statistics.median(self._noise or [0])), 24)

    def _wake(self) -> None:
        if self._idle:
            self._idle, self._put_off = False, self._backlog.copy()
            self._codec.flush_buffers()

    def _decode(self, arrival: Arrival) -> Iterator[Frame]:
        frames = self._raw_frames(arrival.packet)
        self._counts["decoded"] += len(frames)
        return self._due_frames(frames, arrival)

    def _due_frames(self, frames: list[av.VideoFrame], arrival: Arrival) -> Iterator[Frame]:
        for frame in frames:
            seconds = arrival.seconds if frame.pts is None else frame.pts / TICKS
            if seconds >= self._due:
                # Keep to the beat, unless it has fallen behind.
                behind = seconds - self._due > self._interval
                self._due = (seconds - _ROUNDING if behind else self._due) + self._interval
                seen_at = arrival.seen_at + seconds - arrival.seconds
                picture = Picture(frame, self._geometry)
                if seconds > self._unfinished_until or np.mean(_from_grey(picture.thumbnail) <= 3) < MAX_GREY_SHARE:
                    self._unfinished_until = -math.inf
                    yield Frame(picture, seconds, seen_at, arrival.received)

    def _raw_frames(self, packet: "av.Packet[av.VideoStream] | None") -> list[av.VideoFrame]:
        try:
            return self._codec.decode(packet)
        except av.FFmpegError:
            self._counts["corrupt"] += 1
            return []


def _from_grey(thumbnail: Image) -> Image:
    return np.abs(thumbnail.astype(np.int16) - 128).astype(np.uint8)
