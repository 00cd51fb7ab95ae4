"""Alerts go on when the store, the log or a thread fails, and nothing looks healthy meanwhile."""

import contextlib
import fcntl
import os
import signal
import subprocess
import sys

import httpx
import pytest

from alerts.servers import EVENT_SCHEMA, Receiver
from console.support import traces
from doppeld.tools.scenes import COLLINS, HOPPER
from doppeld.transport import wire
from doppeld.transport.link import Endpoint, Link
from failures.support import query
from failures.test_locks import suspended
from failures.test_storage import fill, move_to, small_disk  # noqa: F401
from rig import DOPPELD, free_port, wait_for

EVERY = {"every": {"cooldown_seconds": 0}}
CAMERA = {"front": {"source": "unused.mp4"}}
FULL_QUEUE = """
import subprocess, sys, time, zmq
from doppeld.transport import wire

if sys.argv[2:]:
    peer = wire.open_socket(zmq.DEALER)
    peer.connect(sys.argv[1])
    for _ in range(150):
        peer.send(bytes(1000))
    time.sleep(0.5)
else:
    hub = wire.open_socket(zmq.ROUTER)
    hub.bind(sys.argv[1])
    subprocess.run([*sys.orig_argv, "peer"], executable=sys.executable, check=True)
    time.sleep(2.5)
"""


@pytest.fixture
def hook():
    yield (receiver := Receiver().start())
    receiver.stop()


def told(hook, kind):
    return [event for event in hook.taken if event["type"] == f"doppeld.{kind}"]


def names(hook):
    return [event["data"]["person"]["name"] for event in told(hook, "match")]


def report(installation, hook, state):
    """As a capture would, which costs far less than a face. Returns once the receiver has the event."""
    before = len(told(hook, f"camera.{state}"))
    with contextlib.chdir(installation.home.path), contextlib.closing(Link(Endpoint())) as capture:
        down = wire.Report("front", state, "black", "its picture is black")
        wait_for(lambda: capture.send(down) and told(hook, f"camera.{state}")[before:], f"camera.{state}", 30)


def assert_each_sent_once_and_stored(installation, hook, but=()):
    wait_for(lambda: told(hook, "recovered") and not query(installation, "SELECT 1 FROM deliveries"))
    sent = [event["id"] for event in hook.taken]
    assert len(sent) == len(set(sent))
    assert set(sent) - {key for (key,) in query(installation, "SELECT id FROM events")} == set(but)
    for event in (*told(hook, "degraded"), *told(hook, "recovered")):
        EVENT_SCHEMA.validate(event)


def test_a_suspended_forget_holds_up_no_alert_and_a_stop_then_loses_none(installation, hall, hook, inject):
    installation.command("enroll", COLLINS.name, COLLINS.path)
    alerts = {"destinations": {"hook": hook.webhook()}, "rules": EVERY}
    installation.configure(cameras={"hall": hall}, alerts=alerts, workers=1)
    forget = suspended(installation, inject, "forget", COLLINS.name, "--yes")
    daemon = installation.run()
    wait_for(lambda: {HOPPER.name, COLLINS.name} <= set(names(hook)) and told(hook, "degraded"), lambda: daemon.log, 60)
    assert "`doppeld forget`" in told(hook, "degraded")[0]["data"]["detail"]
    assert "events cannot be stored" in daemon.get("/readyz").text
    assert daemon.stop() == 0
    assert not query(installation, "SELECT 1 FROM events")

    forget.process.send_signal(signal.SIGCONT)
    assert forget.process.wait() == 0
    assert traces(installation.home, [COLLINS.name]) == []
    hers = [event["id"] for event in told(hook, "match") if event["data"]["person"]["name"] == COLLINS.name]
    installation.start("match")
    assert_each_sent_once_and_stored(installation, hook, but=hers)
    assert names(hook).count(COLLINS.name) == len(hers)
    assert query(installation, "SELECT count(*) FROM snapshots")[0][0] >= names(hook).count(HOPPER.name)
    assert told(hook, "unwatched")[0]["data"]["since"] >= told(hook, "degraded")[0]["time"]


def test_on_a_full_disk_alerts_go_out_and_a_stop_loses_none(installation, small_disk, hook):  # noqa: F811
    move_to(small_disk, installation)
    installation.configure(cameras=CAMERA, alerts={"destinations": {"hook": hook.webhook()}})
    matcher = installation.start("match")
    report(installation, hook, "down")
    wait_for(lambda: not query(installation, "SELECT 1 FROM deliveries"))
    fill(small_disk)
    for state in ("up", "down") * 20:  # until the write-ahead log has no room left either
        if not matcher.metric("doppeld_queue_depth", stage="store"):
            report(installation, hook, state)
    assert "full" in wait_for(lambda: told(hook, "degraded"))[0]["data"]["detail"]
    assert matcher.stop() == 0

    (small_disk / "filler").unlink()
    installation.start("match")
    assert_each_sent_once_and_stored(installation, hook)


def test_with_a_damaged_page_alerts_go_out_and_outlast_a_crash_and_the_restore(installation, hook, tmp_path):
    installation.configure(cameras=CAMERA, alerts={"destinations": {"hook": hook.webhook()}})
    installation.command("backup", tmp_path / "backup.zip")
    offsets = query(
        installation,
        "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size"
        " WHERE tbl_name IN ('events', 'deliveries') AND rootpage",
    )
    with installation.home.database.open("r+b") as database:
        for (offset,) in offsets:
            os.pwrite(database.fileno(), b"\xff" * 100, offset)
    matcher = installation.start("match")
    report(installation, hook, "down")
    assert "malformed" in wait_for(lambda: told(hook, "degraded"))[0]["data"]["detail"]
    assert "events cannot be stored" in matcher.get("/readyz").text
    spool = installation.home.path / ".spool"
    wait_for(lambda: spool.exists() and spool.read_bytes().count(b"Settled") == 2)
    matcher.stop(signal.SIGKILL)

    installation.command("restore", tmp_path / "backup.zip", "--yes")
    installation.start("match")
    report(installation, hook, "up")  # only the spool says that it was left down
    assert_each_sent_once_and_stored(installation, hook)
    wait_for(lambda: not spool.exists())


def test_a_paused_terminal_holds_up_no_alert_nor_the_stop(installation, hook):
    hook.answer = lambda body: 200 if hook.requests else 500
    installation.configure(cameras=CAMERA, alerts={"destinations": {"hook": hook.webhook()}})
    with contextlib.ExitStack() as stack:
        _, inlet = (stack.enter_context(os.fdopen(end, mode)) for end, mode in zip(os.pipe(), "rw", strict=True))
        os.write(inlet.fileno(), bytes(fcntl.fcntl(inlet, fcntl.F_GETPIPE_SZ)))
        command = [*DOPPELD, "match"]
        matcher = stack.enter_context(
            subprocess.Popen(command, env=installation.environment, stdout=inlet, stderr=inlet)
        )
        stack.callback(matcher.kill)
        report(installation, hook, "down")
        matcher.terminate()
        assert matcher.wait(30) == 0


@pytest.mark.parametrize("thread", ["console", "alerts", "metrics"])
def test_a_thread_that_dies_takes_the_matcher_with_it(installation, inject, thread):
    inject("thread")
    installation.configure(console={"port": 0})
    matcher = installation.start("match")
    url = matcher.console_url
    inject("thread", thread)
    if thread == "console":
        with contextlib.suppress(httpx.TransportError):
            httpx.get(url, trust_env=False)
    matcher.wait_for_log(f"^doppeld: the {thread} thread has died")
    assert matcher.process.wait(30) == 1


def test_a_destination_that_is_down_is_noticed_before_any_alert_and_the_others_are_told(installation, hook, inject):
    inject("thread")
    installation.callback((away := Receiver()).stop)
    alerts = {"destinations": {"hook": hook.webhook(), "away": away.webhook()}, "late_after_seconds": 1}
    installation.configure(alerts=alerts)
    matcher = installation.start("match")
    wait_for(lambda: "alerts do not reach away: the connection was refused" in matcher.get("/readyz").text, timeout=30)
    inject("thread", "hook")  # a sender is replaced
    [degraded] = wait_for(lambda: told(hook, "degraded"))
    assert degraded["data"]["destination"] == "away"
    assert [matcher.metric("doppeld_destination_up", destination=name) for name in ("hook", "away")] == [1, 0]
    away.start()
    wait_for(lambda: matcher.get("/readyz").text == "no ranking worker is connected\n")
    assert away.requests == []


def test_a_peer_that_exits_on_a_full_queue_does_not_abort_the_process():
    done = subprocess.run([sys.executable, "-c", FULL_QUEUE, f"tcp://127.0.0.1:{free_port()}"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
