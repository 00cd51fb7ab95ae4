"""Small recordings of cameras that work and of cameras that do not."""

import itertools

import av
import cv2

from doppeld.tools import scenes

SMALL = (320, 180)


def empty_hall(path, seconds, spoil=lambda frame: frame):
    return scenes.record(path, map(spoil, scenes.render([], seconds, SMALL)))


def black(path):
    return empty_hall(path, 2, lambda frame: frame // 40)


def blurred(path):
    """Its caption stays sharp, as a camera's own does."""

    def spoil(frame):
        return cv2.putText(cv2.GaussianBlur(frame, (0, 0), 6), "12:00", (8, 18), 0, 0.6, (255, 255, 255), 2)

    return empty_hall(path, 2, spoil)


def frozen(path, seconds=2):
    return scenes.record(path, itertools.repeat(next(scenes.render([], 1, SMALL)), seconds * scenes.FPS))


def without_keyframes(path):
    with av.open(str(empty_hall(path.with_suffix(".mp4"), 2))) as whole, av.open(str(path), "w", "matroska") as cut:
        source = whole.streams.video[0]
        stream = cut.add_stream_from_template(source)
        contents = [bytes(packet) for packet in whole.demux(source) if packet.size and not packet.is_keyframe]
        for number in range(200 * scenes.FPS):
            packet = av.Packet(contents[number % len(contents)])
            packet.stream, packet.time_base = stream, source.time_base
            packet.pts = packet.dts = round(number / scenes.FPS / source.time_base)
            cut.mux(packet)
    return path
