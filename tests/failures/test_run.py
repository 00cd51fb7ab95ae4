"""`doppeld run`: how it stops, and what it takes up while it runs."""

import signal
import time

import pytest

from doppeld.tools import scenes
from failures.support import is_gone, next_match, query, restarts
from rig import wait_for

HOPPER, COLLINS = scenes.HOPPER.name, scenes.COLLINS.name


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "Ctrl-C"])
def test_it_stops_cleanly_and_an_open_visit_gets_its_event(installation, tmp_path, number):
    lingers = scenes.Walk(scenes.COLLINS, 0, 4, across=(0.5, 0.55), heights=(200, 220))
    video = scenes.record(tmp_path / "lingers.mp4", scenes.render([lingers], 4))
    installation.configure(cameras={"hall": {"source": str(video), "loop": True}})
    daemon = installation.run()
    wait_for(lambda: daemon.metric("doppeld_crops_total"))
    stages = daemon.stages()

    assert daemon.stop(number) == 0
    assert len(stages) >= 3
    assert all(map(is_gone, stages))
    assert daemon.of_type("unknown") or daemon.of_type("undetermined")
    assert query(installation, "SELECT id FROM events ORDER BY sequence") == [(e["id"],) for e in daemon.events]
    assert [line.split()[0] for line in daemon.log] == ["Metrics:", "Ready,"]


def test_it_stops_while_its_stages_are_still_loading(installation):
    daemon = installation.start("run")
    stages = wait_for(lambda: len(found := daemon.stages()) >= 3 and found)
    assert daemon.stop() == 0
    assert all(map(is_gone, stages))
    assert "Traceback" not in "".join(daemon.log)


def test_no_stage_outlives_a_killed_supervisor_even_if_it_is_frozen(installation, hall):
    installation.configure(cameras={"hall": hall})
    daemon = installation.run()
    stages = daemon.stages()
    daemon.stages("capture")[0].suspend()
    daemon.process.kill()
    successor = installation.start("run")
    wait_for(lambda: all(map(is_gone, stages)), "the stages to go")
    next_match(successor, HOPPER)
    assert successor.of_type("unwatched")


def test_a_second_daemon_on_one_home_is_refused_and_the_first_goes_on(installation, hall):
    installation.configure(cameras={"hall": hall})
    daemon = installation.run()
    assert "already running" in installation.refusal("run")
    assert "already running" in installation.refusal("match")
    next_match(daemon, HOPPER)
    assert not restarts(daemon)


def test_enrolling_forgetting_and_new_settings_take_effect_without_a_restart(installation, hall):
    installation.configure(cameras={"hall": hall})
    daemon = installation.run()
    installation.command("enroll", COLLINS, scenes.COLLINS.path)
    next_match(daemon, COLLINS)

    installation.command("forget", HOPPER, "--yes")
    wait_for(lambda: daemon.metric("doppeld_watchlist_people") == 1)
    seen = len(daemon.of_type("match"))
    next_match(daemon, COLLINS)
    assert {event["data"]["person"]["name"] for event in daemon.of_type("match")[seen:]} == {COLLINS}

    installation.configure(cameras={"porch": hall})
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.of_type("match")[-1]["data"]["camera"] == "porch")
    assert not restarts(daemon)


def test_another_pack_takes_effect_without_a_restart(installation, hall, shared):
    installation.environment["DOPPELD_MODELS_DIR"] = str(shared / "models")
    installation.configure(cameras={"hall": hall})
    daemon = installation.run()
    next_match(daemon, HOPPER)
    before = query(installation, "SELECT DISTINCT fingerprint FROM descriptions")

    installation.command("models", "use", "opencv")
    time.sleep(1)
    for _ in range(2):  # the first may be of a visit that began before the change
        next_match(daemon, HOPPER)
    assert not set(before) & set(query(installation, "SELECT DISTINCT fingerprint FROM descriptions"))
    assert {event["data"]["person"]["name"] for event in daemon.of_type("match")} == {HOPPER}
    assert not restarts(daemon)
