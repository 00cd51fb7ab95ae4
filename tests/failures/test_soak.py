"""Random faults under load, and memory over time. With SOAK set: 200 faults, and an hour; SOAK_MINUTES bounds each."""

import json
import os
import random
import signal
import statistics
import subprocess
import time
from collections import defaultdict

import httpx
import numpy as np
import PIL.Image
import pytest

from doppel.photos import read_photo
from doppeld.tools import scenes
from failures.disturbances import DISTURBANCES, Soak
from failures.support import is_gone, next_match, query, restarts
from rig import DOPPELD, wait_for

LONG = bool(os.environ.get("SOAK"))
SIGNALS = {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP, "restart": signal.SIGTERM}
STAGES = ("capture", "match", "rank")
CAMERAS = ("front", "back")
WORKERS = 2


def plan_faults(rng):
    """In rounds that each hold every kind, so that a run which is cut short still meets them all."""
    every = [(target, fault) for target in STAGES for fault in SIGNALS]
    others = [(target, fault) for target, faults in DISTURBANCES.items() for fault in faults]
    if not LONG:
        stages = zip(STAGES, rng.sample(list(SIGNALS), 3), strict=True)
        return rng.sample([*stages, ("run", "kill"), ("store", "suspended forget")], 5)
    one_round = every * 2 + [("run", fault) for fault in SIGNALS] + [("enroll", "kill")] * 2 + others
    return [fault for _ in range(7) for fault in rng.sample(one_round, len(one_round))][:200]


def wait_for_service(daemon, since):
    """Until every worker is there, and every camera's frames from after ``since`` have reached the matcher."""

    def serving():
        try:
            frames = [daemon.metric("doppeld_camera_last_frame_timestamp_seconds", camera=name) for name in CAMERAS]
            return min(frames) > since and daemon.metric("doppeld_workers") == WORKERS
        except httpx.TransportError:
            return False

    wait_for(serving, lambda: f"service: {daemon.log[-10:]}")


def disturb_stage(daemon, victim, fault):
    lines = len(daemon.log)
    victim.send_signal(SIGNALS[fault])
    wait_for(lambda: any(line.endswith("is back") for line in daemon.log[lines:]), lambda: daemon.log[lines:])
    assert is_gone(victim)


def disturb_supervisor(installation, daemon, fault):
    """Returns the daemon that runs afterwards. It is started again at once, as a service manager would."""
    stages = daemon.stages()
    daemon.process.send_signal(SIGNALS[fault])
    if fault == "freeze":  # the stages work on, and must not be blamed for the silence afterwards
        time.sleep(3)
        daemon.process.send_signal(signal.SIGCONT)
        return daemon
    daemon.process.wait(60)
    successor = installation.run()
    wait_for(lambda: all(map(is_gone, stages)), "the old stages to go")
    return successor


def enrol_and_kill(installation, name, delay):
    """True if it finished first."""
    pixels, photo = read_photo(scenes.COLLINS.path), installation.home.path.with_name("grainy.png")
    grain = np.random.default_rng(list(name.encode())).integers(0, 4, pixels.shape, np.uint8)
    PIL.Image.fromarray(pixels ^ grain).save(photo)  # no two people may have the same picture
    command = [*DOPPELD, "enroll", name, photo]
    with subprocess.Popen(command, env=installation.environment, stdout=subprocess.DEVNULL) as process:
        try:
            return process.wait(delay) == 0
        except subprocess.TimeoutExpired:
            process.kill()
            return False


def is_kept(event, stored):
    """It may have been amended since."""
    return stored and event == stored | {"data": {key: stored["data"].get(key) for key in event["data"]}}


@pytest.mark.soak
def test_random_faults_lose_nothing_and_it_is_never_ready_while_alerts_are_stuck(installation, hall, inject):
    rng = random.Random(8)
    began = time.monotonic()
    installation.command("enroll", "Enrolled before", scenes.COLLINS.path)
    enrolled, enrolling_takes = {scenes.HOPPER.name, "Enrolled before"}, time.monotonic() - began
    soak = installation.enter_context(Soak(installation, inject, workers=WORKERS, cameras=dict.fromkeys(CAMERAS, hall)))
    daemons = soak.daemons
    next_match(daemons[0], scenes.HOPPER.name)
    faults, recoveries, abandoned = [], defaultdict(list), 0
    ends = time.monotonic() + 60 * float(os.environ.get("SOAK_MINUTES", "inf"))
    for number, (target, fault) in enumerate(plan_faults(rng)):
        if time.monotonic() > ends:
            break
        faults.append((target, fault))
        time.sleep(rng.uniform(0, 1))
        abandoned += daemons[-1].metric("doppeld_lost_jobs_total", fate="abandoned")
        began = time.monotonic()
        if target == "enroll":
            if enrol_and_kill(installation, f"Person {number}", rng.uniform(0.6, 1.4) * enrolling_takes):
                enrolled.add(f"Person {number}")
            continue
        if target in DISTURBANCES:
            DISTURBANCES[target][fault](soak)
        elif target != "run":
            victims = daemons[-1].stages(target)
            disturb_stage(daemons[-1], victims[int(rng.random() * len(victims))], fault)
        elif (successor := disturb_supervisor(installation, daemons[-1], fault)) is not daemons[-1]:
            daemons.append(successor)
        wait_for_service(daemons[-1], time.time())
        recoveries[target, fault].append(time.monotonic() - began)
    next_match(daemons[-1], scenes.HOPPER.name)
    soak.wait_until_ready()
    stages = daemons[-1].stages()
    assert daemons[-1].stop() == 0

    announced = {event["id"]: event for daemon in daemons for event in daemon.events}
    stored = {key: json.loads(body) for key, body in query(installation, "SELECT id, body FROM events")}
    for (target, fault), seconds in sorted(recoveries.items()):
        figures = {"median_seconds": round(statistics.median(seconds), 1), "max_seconds": round(max(seconds), 1)}
        print(json.dumps({"process": target, "fault": fault, "times": len(seconds)} | figures))
    print(json.dumps({"faults": len(faults), "events": len(announced), "enrolments": len(enrolled)}))
    print(json.dumps(soak.figures()))
    assert [key for key, event in announced.items() if not is_kept(event, stored.get(key))] == []
    waiting = {key for (key,) in query(installation, "SELECT event_id FROM deliveries")}
    assert stored.keys() == soak.arrivals().keys() | waiting
    assert soak.figures()["repeats"] <= sum(target in ("match", "run", "settings") for target, _ in faults)
    assert soak.ready_while_stuck() == []
    assert enrolled <= {name for (name,) in query(installation, "SELECT name FROM people")}
    assert not query(installation, "SELECT name FROM people WHERE id NOT IN (SELECT person_id FROM faces)")
    assert query(installation, "PRAGMA integrity_check") == [("ok",)]
    assert not query(installation, "PRAGMA foreign_key_check")
    assert not abandoned
    assert sum(len(restarts(daemon)) for daemon in daemons) == sum(
        target in (*STAGES, "settings") for target, _ in faults
    )
    assert not [line for daemon in daemons for line in daemon.log if "Traceback" in line]
    assert all(map(is_gone, stages))


@pytest.mark.soak
def test_memory_stays_flat(installation, hall):
    """SOAK_MINUTES changes the length. The quick version is too short to warm up, and notices only a gross leak."""
    seconds = 60 * float(os.environ.get("SOAK_MINUTES", 60)) if LONG else 12
    installation.configure(cameras={"hall": hall})
    daemon = installation.run()
    next_match(daemon, scenes.HOPPER.name)
    stages, samples = daemon.stages(), []
    for _ in range(60):
        time.sleep(seconds / 60)
        daemon.metric("doppeld_ready")
        # Without mapped files: the kernel's reclaiming those would hide a leak.
        samples.append([memory.rss - memory.shared for memory in (stage.memory_info() for stage in stages)])

    warm, last = (
        [statistics.median(sizes) for sizes in zip(*part, strict=True)] for part in (samples[10:15], samples[-5:])
    )
    for stage, before, after in zip(stages, warm, last, strict=True):
        name = next(name for name in STAGES if name in stage.cmdline())
        print(json.dumps({"stage": name, "warm_mb": round(before / 1e6, 1), "last_mb": round(after / 1e6, 1)}))
    growth = sum(last) / sum(warm) - 1
    print(json.dumps({"minutes": seconds / 60, "events": len(daemon.events), "growth_percent": round(100 * growth, 2)}))
    assert growth < (0.02 if LONG else 0.1)
    assert not restarts(daemon)
