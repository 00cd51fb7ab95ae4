"""The JPEGs at an HTTP address: one for each request, or many in one reply.

They are found by their own markers, since firmware gets every part of the multipart format wrong.
"""

import errno
import re
import time
from collections.abc import Generator, Iterator

import av

from doppel import jpeg
from doppeld.capture.errors import SourceError, explained
from doppeld.capture.opening import Remote, Timeouts

MAX_JPEG_BYTES = 32 * 2**20
_MAX_PREAMBLE_BYTES = 4096
_STATED_LENGTH = re.compile(rb"content-length: *(\d{1,8})", re.IGNORECASE)
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def fetch_jpegs(remote: Remote, timeouts: Timeouts, interval: float) -> Generator[bytes, None, None]:
    """Asks again after each reply, at most once an ``interval``. It ends at a reply with no JPEG."""
    while True:
        asked_at, found = time.monotonic(), False
        for picture in split_jpegs(_reply(remote, timeouts)):
            found = True
            yield picture
            timeouts = timeouts[1], timeouts[1]  # it has started, so the next reply is only the next frame
        if not found:
            return
        time.sleep(max(0.0, asked_at + interval - time.monotonic()))


def _reply(remote: Remote, timeouts: Timeouts) -> Iterator[memoryview]:
    """The body, as it arrives."""
    with remote.open(timeouts, "data", raw_packet_size=str(2**17), seekable="0") as reply:
        try:
            for packet in reply.demux():
                if packet.size:
                    yield memoryview(packet)
        except av.FFmpegError as error:
            if error.errno != errno.EIO or (reply.size or 0) > 0:  # which is how a reply with no stated length ends
                raise explained(error) from None


def split_jpegs(chunks: Iterator[memoryview]) -> Iterator[bytes]:
    """Nothing, unless a JPEG comes first or after a little text: a video file may hold one too."""
    held, is_first, lengths_are_true = bytearray(), True, False

    def read_more() -> bool:
        if len(held) > MAX_JPEG_BYTES:
            raise SourceError("too_large", f"it has sent {MAX_JPEG_BYTES // 2**20} MiB with no whole picture")
        held.extend(chunk := next(chunks, b""))
        return len(chunk) > 0

    while True:
        while (start := held.find(jpeg.START)) < 0:
            if (is_first and len(held) > _MAX_PREAMBLE_BYTES) or not read_more():
                return
        if is_first and _BINARY.search(held, 0, start):
            return
        stated = _STATED_LENGTH.search(held, 0, start)
        stated_end, is_first = int(stated[1]) - len(jpeg.END) if stated else -1, False
        del held[:start]
        # Once a camera has stated a length truly, believing the next saves searching every byte.
        while lengths_are_true and len(held) < stated_end + len(jpeg.END) and read_more():
            pass
        end: int | None = stated_end
        if not (lengths_are_true and held.startswith(jpeg.END, stated_end)):
            finder = jpeg.EndFinder()
            while (end := finder.find(held)) is None and read_more():
                pass
        lengths_are_true = end == stated_end
        yield b"".join((memoryview(held)[:end], jpeg.END))
        del held[:end]
