"""Watch a camera for a few seconds, as the daemon would, for `doppeld doctor` and the console's test."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from doppel.finder import FaceFinder
from doppeld.capture.decoding import Decoder, Frame
from doppeld.capture.errors import SourceError
from doppeld.capture.framing import Framing, Proposal
from doppeld.capture.health import spoilt
from doppeld.capture.picture import Picture
from doppeld.capture.source import LONG_TIMEOUT, VideoSource
from doppeld.capture.watcher import Watcher
from doppeld.transport.wire import CameraPlan


@dataclass
class Inspection:
    codec: str
    picture: Picture
    """The last one."""
    frame_times: list[float]
    faults: set[str | None] = field(default_factory=set)
    """That of each picture."""
    face_heights: dict[int, float] = field(default_factory=dict)
    """The greatest of each track."""
    proposal: Proposal | None = None
    failure: SourceError | None = None
    """Why it was cut short."""

    @property
    def frame_rate(self) -> float:
        return (len(self.frame_times) - 1) / ((max(self.frame_times) - min(self.frame_times)) or 1)


def inspect_camera(plan: CameraPlan, finder: FaceFinder | None, seconds: float, keyframe_patience: float) -> Inspection:
    """``seconds`` count from the first picture. Raises SourceError if there is none."""
    with contextlib.closing(VideoSource(plan, (LONG_TIMEOUT, LONG_TIMEOUT))) as source:
        frame_times: list[float] = []
        frames = _frames(source, plan, frame_times, seconds, keyframe_patience)
        if not (first := next(frames, None)):
            raise SourceError("no_keyframe", "it answers, but sends no keyframe that can be decoded")
        inspection = Inspection(source.decoder.name, first.picture, frame_times)
        watcher, ids, framing = None, itertools.count(), finder and Framing(finder, source.geometry)
        try:
            for frame in itertools.chain([first], frames):
                inspection.picture = frame.picture
                inspection.faults.add(spoilt(frame.picture.thumbnail))
                if finder and framing:
                    if watcher is None or watcher.size != frame.picture.size:
                        watcher = Watcher(plan, finder, ids, frame.picture)
                    watcher.look(frame.picture, frame.seconds)
                    for track in watcher.tracks():
                        inspection.face_heights[track.track] = max(
                            track.box[3], inspection.face_heights.get(track.track, 0)
                        )
                    framing.examine(frame.picture, frame.seconds)
        except SourceError as error:
            inspection.failure = error
    inspection.proposal = framing.proposal() if framing else None
    return inspection


def _frames(
    source: VideoSource, plan: CameraPlan, times: list[float], seconds: float, keyframe_patience: float
) -> Iterator[Frame]:
    """Those due for a look. The time of every frame is added to ``times``."""
    decoder, until = Decoder(source, plan.looks_per_second, Counter()), None
    for arrival in source.packets():
        times.append(arrival.seconds)
        for frame in decoder.frames(arrival, None):
            until = until or frame.seconds + seconds
            yield frame
        if arrival.seconds > (until or keyframe_patience):
            return
