"""When a recording began."""

import contextlib
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from doppeld.capture.source import VideoSource
from doppeld.transport.wire import CameraPlan


def start_time(plan: CameraPlan, source: VideoSource, still_working: Callable[[], object]) -> float:
    """In Unix time: as the recording says itself, else its length before the file was last written."""
    with contextlib.suppress(KeyError, ValueError):
        began = datetime.fromisoformat(source.metadata["creation_time"])
        return began.replace(tzinfo=began.tzinfo or UTC).timestamp()
    path, length = Path(plan.source), source.duration
    if path.is_file() and (not length or source.may_leap):  # a pipe cannot be read twice
        length = 0.0
        with contextlib.closing(VideoSource(plan)) as again:
            for arrival in again.packets():
                length = max(length, arrival.seconds + again.frame_seconds)
                still_working()
    return path.stat().st_mtime - length
