"""How many observations a second one matcher takes.

A real `doppeld match` serves 500 cameras, with 1,000 people enrolled (times the scale). This script plays the captures
and the workers, with real crops and descriptions that it made beforehand. Each camera always shows two faces, each
visit has ten crops, one visit in twenty is a match, and every event is stored. On two cores this script competes with
the matcher, so the rate for each second of the matcher's own CPU is given too.
"""

import dataclasses
import itertools
import os
import time
from zlib import crc32

import msgspec
import numpy as np
import psutil
from workbench import installed, options, report, rig

from doppel.scoring.descriptions import STUDY
from doppeld import codec
from doppeld.installation.models import open_recognizer
from doppeld.store.database import Store
from doppeld.tools import scenes
from doppeld.transport import keys, wire
from doppeld.transport.link import Endpoint, Link

CAPTURES, CAMERAS_EACH, WORKERS = 10, 50, 4
LOOKS_A_VISIT, VISITS_A_MATCH = 10, 20
LOOKS_A_CAMERA = 20
BOXES = (100.0, 100.0, 70.0, 90.0), (400.0, 100.0, 70.0, 90.0)


def walk_up(recognizer, portrait):
    """The faces of one visit. They grow from about 65 to 110 px, so most looks improve on those before."""
    seconds = LOOKS_A_VISIT / scenes.FPS
    frames = scenes.render([scenes.Walk(portrait, 0, seconds, heights=(130, 220))], seconds)
    return [recognizer.finder.subject(frame) for frame in frames]


def enrol_others(store, fingerprint, like, count):
    rng = np.random.default_rng(0)
    with store.write() as db:
        for number in range(count):
            db.execute("INSERT INTO people (id, name, created_at) VALUES (?1, ?1, 0)", (f"person {number}",))
            face = db.execute(
                "INSERT INTO faces (person_id, created_at, geometry, jpeg) VALUES (?, 0, x'', x'')",
                (f"person {number}",),
            )
            shuffled = {name: rng.permutation(getattr(like, name), -1) for name in ("embedding", "likeness")}
            description = codec.encode(dataclasses.replace(like, **shuffled))
            db.execute("INSERT INTO descriptions VALUES (?, ?, ?)", (face.lastrowid, fingerprint, description))


def messages(camera, place, stranger, enrolled):
    """For each look: it, and two reports in every five, as at five looks a second."""
    for number in range(LOOKS_A_CAMERA):
        (visit, step), seconds = divmod(number + place, LOOKS_A_VISIT), number / 5
        tracks, crops = [], []
        for side, box in enumerate(BOXES):
            track = 2 * visit + side
            pose, face = (stranger if (track + place // LOOKS_A_VISIT) % VISITS_A_MATCH else enrolled)[step]
            tracks.append(wire.TrackReport(track, box, seconds))
            crops.append(wire.Crop(track, seconds, box, pose, STUDY, face))
        look = wire.Look(camera, 1, place, seconds, time.time(), scenes.SIZE, tuple(tracks), tuple(crops))
        yield [wire.Report(camera, "up", frames={"decoded": 10})] * (number % 5 in (0, 2)) + [look]


def play(captures, workers, setup, faces, descriptions):
    """Each camera sends its next look when the last is answered. Returns how many crops were ranked."""
    cameras = {place: messages(f"camera{place}", place, *faces) for place in range(CAPTURES * CAMERAS_EACH)}
    due, ranked, hello_due, report_due = list(cameras), 0, 0.0, time.monotonic() + 3
    while cameras:
        if time.monotonic() >= hello_due:
            hello_due = time.monotonic() + wire.HELLO_INTERVAL
            for worker in workers:
                worker.send(wire.Hello("rank", "", setup.models, setup.fingerprint, 64))
        if time.monotonic() >= report_due:  # or, on a slow machine, a camera that waits its turn would count as down
            report_due = time.monotonic() + 3
            for place in range(CAPTURES * CAMERAS_EACH):
                captures[place // CAMERAS_EACH].send(wire.Report(f"camera{place}", "up"))
        for place in due:
            if not (batch := next(cameras[place], ())):
                del cameras[place]
            for message in batch:
                while not captures[place // CAMERAS_EACH].send(message):
                    time.sleep(0.001)
        for worker in workers:
            for job in worker.receive(0.001):
                if isinstance(job, wire.Job):
                    ranked += 1
                    worker.send(wire.Observation(job.id, setup.fingerprint, descriptions[crc32(job.face)], 0.01))
        due = [feedback.number for capture in captures for feedback in capture.receive()]
    return ranked


def measure(installation, transport, faces, descriptions, node_keys, port):
    matcher = installation.start("match")
    matcher.wait_for_log("^Metrics")
    links = [
        Link(Endpoint(f"tcp://127.0.0.1:{port}", key) if transport == "curve" else Endpoint()) for key in node_keys
    ]
    captures, workers = links[:CAPTURES], links[CAPTURES:]
    workers[0].send(wire.Hello("rank"))
    setup = next(workers[0].receive(60))
    process = psutil.Process(matcher.process.pid)

    def clocks():
        loop = next(thread for thread in process.threads() if thread.id == process.pid)
        return np.array([time.monotonic(), sum(process.cpu_times()[:2]), loop.user_time + loop.system_time])

    before = clocks()
    ranked = play(captures, workers, setup, faces, descriptions)
    rig.wait_for(lambda: not matcher.metric("doppeld_queue_depth", stage="store"))
    wall, cpu, loop = ranked / (clocks() - before)
    report(
        "observations",
        transport=transport,
        people=round(matcher.metric("doppeld_watchlist_people")),
        observations=round(matcher.metric("doppeld_crops_total")),
        events=len(matcher.events),
        matches=len(matcher.of_type("match")),
        crop_bytes=sum(len(face) for _, face in faces[0]) // LOOKS_A_VISIT,
        per_second=wall,
        per_cpu_second=cpu,
        per_cpu_second_of_its_loop=loop,
        megabytes=process.memory_info().rss / 1e6,
    )
    matcher.stop()
    for link in links:
        link.close()


def main():
    args = options(__doc__, transport=("local", "curve"))
    with installed("builtin") as installation:
        installation.command("enroll", scenes.HOPPER.name, scenes.HOPPER.path)
        store, port = Store(installation.home), rig.free_port()
        recognizer = open_recognizer(store)
        faces, descriptions = ([], []), {}
        for visit, portrait in zip(faces, (scenes.COLLINS, scenes.HOPPER), strict=True):
            for face in walk_up(recognizer, portrait):
                visit.append((face.pose, msgspec.Raw(content := codec.encode(face))))
                descriptions[crc32(content)] = recognizer.describe(face, STUDY)
        enrol_others(store, recognizer.fingerprint, next(iter(descriptions.values())), 1000 * args.scale - 1)
        node_keys = [keys.add_key(store, f"node{number}") for number in range(CAPTURES + WORKERS)]
        cameras = {
            f"camera{capture * CAMERAS_EACH + number}": {"source": "unread", "capture": f"node{capture}"}
            for capture, number in itertools.product(range(CAPTURES), range(CAMERAS_EACH))
        }
        os.chdir(installation.home.path)
        for transport in args.transport:
            nodes = {"enabled": transport == "curve", "host": "127.0.0.1", "port": port}
            installation.configure(cameras=cameras, nodes=nodes)
            measure(installation, transport, faces, descriptions, node_keys, port)


if __name__ == "__main__":
    main()
