"""Cores per camera on the yardstick's 1080p recordings, beside the peer.

As in the yardstick, start-up is subtracted, and a short recording counts by the best of three runs.
`--scale 10` plays the crowd ten times over; the quiet recording stays as it is.
"""

import subprocess
from collections import Counter

import av
import numpy as np
from workbench import PEER, installed, options, report, rig, timed, yardstick_scene

from doppeld.tools.scenes import record


def decode(video):
    with av.open(str(video)) as clip:
        clip.streams.video[0].cctx.thread_count = 1
        sum(1 for _ in clip.decode(video=0))


def repeated(video, times, target):
    with av.open(str(target), "w") as out:
        stream = None
        for turn in range(times):
            with av.open(str(video)) as clip:
                source = clip.streams.video[0]
                stream = stream or out.add_stream_from_template(source)
                for packet in clip.demux(source):
                    if packet.size:
                        packet.pts = packet.dts = packet.pts + turn * source.duration
                        packet.stream = stream
                        out.mux(packet)
    return target


def main():
    args = options(__doc__, scenes=["crowd", "quiet"], packs=["opencv", "builtin"])
    for name in args.scenes:
        scene, times = yardstick_scene(name), args.scale if name == "crowd" else 1
        seconds = scene.seconds * times
        for pack in args.packs:
            with installed(pack, scene.watchlist) as installation:
                folder = installation.home.path.parent
                video = repeated(scene.video, times, folder / "video.mp4")
                blank = record(folder / "blank.mp4", [np.zeros((360, 640, 3), np.uint8)] * 2)

                def run(*command):
                    subprocess.run(command, env=installation.environment, capture_output=True, check=True)

                run(*PEER, "enroll", "--from", scene.watchlist)
                programs = {"doppeld": rig.DOPPELD, "peer": PEER}
                cpu = Counter()
                for path, sign, turns in ((video, 1, 3 if seconds < 60 else 1), (blank, -1, 3)):
                    # They take turns, so that both meet the same noisy neighbours.
                    runs = [
                        {who: timed(run, *line, "scan", path) for who, line in programs.items()} for _ in range(turns)
                    ]
                    cpu.update({who: sign * min(turn[who]["cpu_ms"] for turn in runs) / 1000 for who in programs})
                report(
                    name,
                    pack=pack,
                    seconds=seconds,
                    cores=cpu["doppeld"] / seconds,
                    peer_cores=cpu["peer"] / seconds,
                    times_the_peer=cpu["peer"] / cpu["doppeld"],
                    cores_to_decode=timed(decode, video)["cpu_ms"] / 1000 / seconds,
                )


if __name__ == "__main__":
    main()
