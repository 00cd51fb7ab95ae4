import os
import signal
import time

import pytest

from alerts import footage
from alerts.servers import EVENT_SCHEMA
from doppeld import events
from doppeld.store.database import Store
from rig import wait_for

RELOADED = "doppeld_config_last_reload_successful"


def test_sighup_changes_cameras_and_alerts_and_disturbs_no_other(installation, rtsp_server, receivers, tmp_path):
    hall = footage.empty_hall(tmp_path / "hall.mp4", 10)
    rtsp_server.start().play([hall] * 30)
    hook, monitor = receivers().start(), receivers().start()
    steady, gone = {"steady": {"source": rtsp_server.url()}}, {"source": str(tmp_path / "later.mp4"), "loop": True}
    installation.configure(cameras=steady | {"old": {"source": str(hall), "loop": True}}, workers=1)
    daemon = installation.run()
    wait_for(lambda: daemon.get("/readyz").status_code == 200)

    def connections():
        found = (link for stage in daemon.stages("capture") for link in stage.net_connections("tcp"))
        return [link.laddr.port for link in found if link.raddr and link.raddr.port == rtsp_server.port]

    [connection], earlier = connections(), len(daemon.events)
    alerts = {"destinations": {"hook": hook.webhook()}, "heartbeat": {"url": monitor.url, "interval_seconds": 1}}
    installation.configure(cameras=steady | {"new": gone}, alerts=alerts, workers=1)
    daemon.process.send_signal(signal.SIGHUP)
    [down] = hook.wait_for(1)
    assert (down["type"], down["data"]["camera"], down["data"]["reason"]) == ("doppeld.camera.down", "new", "not_found")
    assert 'doppeld_camera_up{camera="old"}' not in daemon.get("/metrics").text
    beats = len(monitor.requests)

    good = installation.home.config.read_text()
    installation.home.config.write_text(good.replace("source", "sorce"))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("Keeping the old settings: .*sorce: unknown key; did you mean source?")
    assert daemon.metric(RELOADED) == 0
    os.link(hall, gone["source"])
    up = hook.wait_for(2)[1]
    assert (up["type"], up["data"]) == ("doppeld.camera.up", {"camera": "new"})
    EVENT_SCHEMA.validate(up)
    wait_for(lambda: len(monitor.requests) > beats, "a heartbeat")
    assert daemon.get("/readyz").text == "ok\n"

    installation.home.config.write_text(good)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.metric(RELOADED) == 1)
    assert connections() == [connection]
    assert {event["data"]["camera"] for event in daemon.events[earlier:]} == {"new"}


def test_the_time_between_a_kill_and_the_restart_is_reported(installation, receiver):
    installation.configure(alerts={"destinations": {"hook": receiver.webhook()}})
    first = installation.start("match")
    wait_for(lambda: first.get("/readyz").text == "no ranking worker is connected\n")
    assert first.get("/readyz").status_code == 503
    began, store = time.time(), Store(installation.home)
    wait_for(lambda: float(store.setting("watched_until") or 0) > began + 1, "an idle matcher to note the time")
    first.stop(signal.SIGKILL)
    killed = time.time()
    assert first.events == [], "before its first start, nothing was due to be watched"
    installation.start("match")
    [event] = receiver.wait_for(1)
    EVENT_SCHEMA.validate(event)
    since = events.unix_time({"time": event["data"]["since"]})
    assert began < since <= killed
    assert since + event["data"]["seconds"] == pytest.approx(events.unix_time(event), abs=0.1)
    assert events.unix_time(event) > killed
