import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from doppeld.tools import scenes
from failures.support import next_match
from hosts.network import Network

CENTRE, GATE = "192.0.2.1", "192.0.2.2"
ROUND_TRIP = f"""
import socket, time
times = []
for _ in range(3):
    began = time.monotonic()
    socket.socket().connect_ex(("{CENTRE}", 1))
    times.append(time.monotonic() - began)
print(min(times))
"""


@pytest.fixture
def network(program):
    with tempfile.TemporaryDirectory() as folder, Network(program, Path(folder)) as made:  # socket paths must be short
        yield made


def test_a_capture_and_a_worker_ride_out_delay_loss_and_a_partition(network, installation, node, key, scene):
    centre, gate = network.host(CENTRE), network.host(GATE)
    network.connect(CENTRE, GATE)
    camera = {"source": str(scene), "loop": True, "capture": "gate"}
    installation.configure(nodes={"enabled": True, "host": CENTRE}, cameras={"hall": camera})
    matcher = installation.start("match", prefix=centre)
    joining = ("--matcher", f"{CENTRE}:7746", "--key", key)
    stages = [node.start("rank", *joining, prefix=gate)]
    matcher.wait_for_log("A worker has joined with the key gate")

    network.connect(CENTRE, GATE, delay_ms=100, loss_percent=1)
    assert float(subprocess.check_output([*gate, sys.executable, "-c", ROUND_TRIP])) > 0.19
    stages.append(node.start("capture", *joining, prefix=gate))
    next_match(matcher, scenes.HOPPER.name)

    outages = len(matcher.of_type("camera.down"))  # a slow start may have counted as one
    network.partition()
    assert matcher.wait_for_events("camera.down", outages + 1)[-1]["data"]["reason"] == "no_capture"
    stages[0].wait_for_log("Waiting for a matcher")

    network.connect(CENTRE, GATE, delay_ms=100, loss_percent=1)
    matcher.wait_for_events("camera.up", outages + 1)
    next_match(matcher, scenes.HOPPER.name)
    assert len(matcher.of_type("camera.down")) == outages + 1
    assert [daemon.process.poll() for daemon in (matcher, *stages)] == [None] * 3
    assert not [line for line in matcher.log if "Gave up" in line]
