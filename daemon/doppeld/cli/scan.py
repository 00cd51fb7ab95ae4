"""doppeld scan"""

import argparse
import contextlib
import signal
import sys
from pathlib import Path

from doppel.errors import DoppelError
from doppeld import headlines
from doppeld.cli.options import add_method
from doppeld.terminal import emit, progress_bar, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("videos", nargs="+", type=Path, metavar="VIDEO")
    parser.add_argument("--camera", help="apply this configured camera's rotation, shape, masks, zones and sensitivity")
    parser.add_argument("--workers", type=int, choices=range(1, 257), metavar="N", help="how many ranking workers")
    add_method(parser)


def run(args: argparse.Namespace) -> int:
    from doppeld.config.reading import read_config
    from doppeld.store.database import Store
    from doppeld.tools.scan import scan

    store, config = Store(args.home), read_config(args.home.config)
    config = config.model_copy(update={key: value for key in ("method", "workers") if (value := getattr(args, key))})
    if args.camera and args.camera not in config.cameras:
        raise DoppelError(f"{args.home.config} has no camera named {args.camera!r}")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    status = 0
    with progress_bar("Scanning", _duration(args.videos) if sys.stderr.isatty() else None, "s") as bar:
        for result in scan(store, config, args.videos, bar.update, config.cameras.get(args.camera)):
            bar.clear()
            if isinstance(result, DoppelError):
                remark(f"doppeld: {result}")
                status = 1
            else:
                minutes, seconds = divmod(result.event["data"]["position"], 60)
                emit(args, result.event, f"{minutes:3.0f}:{seconds:04.1f}  {headlines.verdict(result.event)}")
    return status


def _duration(videos: list[Path]) -> float:
    from doppeld.capture.errors import SourceError
    from doppeld.capture.source import VideoSource
    from doppeld.transport.wire import CameraPlan

    total = 0.0
    for video in videos:
        with contextlib.suppress(SourceError), contextlib.closing(VideoSource(CameraPlan("", str(video)))) as source:
            total += source.duration
    return total
