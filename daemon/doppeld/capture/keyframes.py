"""Tell a whole keyframe from the start of an intra-refresh cycle, which FFmpeg also calls a keyframe."""

import re
from collections.abc import Iterator

import av

_START_CODE = re.compile(b"\0\0\1")
_H264_SLICE, _H264_IDR_SLICE = 1, 5
_H264_INTRA_TYPES = ("011", "0001000")
"""2 and 7, in Exp-Golomb code."""
_HEVC_SLICES, _HEVC_RANDOM_ACCESS = range(32), range(16, 24)
_HEVC_SEQUENCE_HEADER = 33


def is_whole_keyframe(packet: "av.Packet[av.VideoStream]", codec: av.CodecContext) -> bool:
    if not packet.is_keyframe or codec.name not in ("h264", "hevc"):
        return packet.is_keyframe
    for unit in _unit_starts(memoryview(packet), codec):
        if codec.name == "hevc":
            if (kind := _hevc_kind(unit)) in _HEVC_SLICES:
                return kind in _HEVC_RANDOM_ACCESS
        elif (kind := unit[0] & 0x1F) == _H264_IDR_SLICE:
            return True
        elif kind == _H264_SLICE and not _is_intra_slice(unit):
            return False
    return True


def repeats_headers(packet: "av.Packet[av.VideoStream]", codec: av.CodecContext) -> bool:
    """H.265 encoders do where a viewer can join, unless a server on the way has taken them out."""
    units = _unit_starts(memoryview(packet), codec) if codec.name == "hevc" else ()
    return any(_hevc_kind(unit) == _HEVC_SEQUENCE_HEADER for unit in units)


def _hevc_kind(unit: memoryview) -> int:
    return unit[0] >> 1 & 0x3F


def _is_intra_slice(unit: memoryview) -> bool:
    bits = "".join(f"{byte:08b}" for byte in unit[1:])
    return bits.startswith(_H264_INTRA_TYPES, 2 * bits.find("1") + 1)  # its type follows its first block's number


def _unit_starts(content: memoryview, codec: av.CodecContext) -> Iterator[memoryview]:
    """The first bytes of each NAL unit. MP4 and its kind put a length before each, and the rest a start code."""
    setup = codec.extradata or b""
    if not setup.startswith(b"\1"):
        starts = (code.end() for code in _START_CODE.finditer(content))
        yield from (content[at : at + 8] for at in starts if at < len(content))
        return
    at = length_bytes = (int.from_bytes(setup[21:22] if codec.name == "hevc" else setup[4:5]) & 3) + 1
    while at < len(content):
        yield content[at : at + 8]
        at += int.from_bytes(content[at - length_bytes : at]) + length_bytes
