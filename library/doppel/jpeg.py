"""Where a JPEG ends, among bytes that may go on after it or stop short of it."""

import numpy as np

START, END = b"\xff\xd8\xff", b"\xff\xd9"
_IS_MARKER = ~np.isin(np.arange(256), [0, *range(0xD0, 0xD8), 0xFF])
"""By the byte after an FF. A stuffed zero, a restart and padding belong to the picture's data."""
_START_OF_SCAN = 0xDA
_BETWEEN_SCANS = b"\xc4\xda\xdb\xdd\xfe"
"""Huffman tables, the next scan, quantisation tables, the restart interval and a comment."""
_LONGEST_BETWEEN_SCANS = 2048


class EndFinder:
    """For one JPEG, whose bytes may come in parts."""

    def __init__(self) -> None:
        self._at, self._has_scan = 2, False

    def find(self, content: bytes | bytearray) -> int | None:
        """Where the end marker stands, or should, given all bytes so far. None if the picture may go on."""
        while (at := _next_marker(content, self._at)) is not None:
            marker, length = content[at : at + 2], int.from_bytes(content[at + 2 : at + 4])
            could_go_on = marker[1] in _BETWEEN_SCANS and length < _LONGEST_BETWEEN_SCANS
            if marker in (START[:2], END) or (self._has_scan and not could_go_on):
                return at
            if len(content) < at + 4:
                return None
            self._has_scan |= marker[1] == _START_OF_SCAN
            self._at = at + 2 + length  # this skips a thumbnail, which has markers of its own
        self._at = max(self._at, len(content) - 1)
        return None


def _next_marker(content: bytes | bytearray, start: int) -> int | None:
    if start + 1 < len(content) and content[start] == 0xFF and _IS_MARKER[content[start + 1]]:
        return start
    rest = np.frombuffer(content, np.uint8)[start:]  # many times faster than a regular expression
    escapes = np.flatnonzero(rest[:-1] == 0xFF)
    markers = escapes[_IS_MARKER[rest[escapes + 1]]]
    return start + int(markers[0]) if len(markers) else None
