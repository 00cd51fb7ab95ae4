"""A restart keeps the settings that were running, and commands say when those differ from the file."""

import signal
import time

from alerts.servers import Receiver
from doppeld.config.console import Retention
from doppeld.store.database import Store
from doppeld.store.events import add_event
from failures.support import query
from rig import free_port, new_event, wait_for

KEPT = {"retention": {"event_days": 365}, "cameras": {"front": {"source": "unused.mp4"}}}
OLD_EVENTS = "SELECT count(*) FROM events WHERE camera = 'old'"


def add_old_event(installation):
    event = new_event("doppeld.camera.up", time.time() - 100 * 86400, {"camera": "old"})
    add_event(Store(installation.home), event, [], Retention())


def assert_runs_on_the_old_settings(daemon):
    assert 'camera="front"' in daemon.get("/metrics").text
    assert daemon.metric("doppeld_config_last_reload_successful") == 0


def test_under_run_the_matcher_restarts_on_the_settings_that_it_accepted(installation):
    add_old_event(installation)
    (secret := installation.home.path / "address").write_text("unused.mp4")
    installation.configure(workers=1, **KEPT | {"cameras": {"front": {"source_file": "address"}}})
    daemon = installation.run()
    secret.unlink()
    for restarts, (text, number) in enumerate([("[cameras", signal.SIGKILL), ("", signal.SIGTERM)], 1):
        installation.home.config.write_text(text)
        if text:
            assert "the old settings are still running" in installation.refusal("reload")
        daemon.stages("match")[0].send_signal(number)
        wait_for(lambda count=restarts: daemon.log.count("The match stage is back") == count, lambda: daemon.log, 40)
        assert_runs_on_the_old_settings(daemon)
    assert daemon.stop() == 0
    assert query(installation, OLD_EVENTS) == [(1,)]
    installation.home.config.write_text("[cameras")
    assert "not valid TOML" in installation.refusal("match"), "a start on purpose reads the file"


def test_a_matcher_that_a_service_manager_restarts_keeps_them_too_until_a_reload(installation):
    add_old_event(installation)
    installation.callback((hook := Receiver().start()).stop)
    installation.configure(**KEPT)
    assert "no daemon is running" in installation.refusal("reload")
    first = installation.start("match")
    first.wait_for_log("^Metrics")
    first.stop(signal.SIGKILL)
    installation.configure(alerts={"destinations": {"hook": hook.webhook()}})
    matcher = installation.start("match")
    matcher.wait_for_log("Restarted on the settings that last ran")
    assert_runs_on_the_old_settings(matcher)

    trial = installation.command("alerts", "test", check=False)
    assert (trial.returncode, "alerts, retention: run `doppeld reload`" in trial.stderr) == (1, True)
    assert installation.records("doctor", "--config-only")[1]["verdict"] == "warning"
    assert query(installation, OLD_EVENTS) == [(1,)]

    installation.configure(alerts={"destinations": {"hook": hook.webhook()}}, metrics={"port": free_port()}, **KEPT)
    assert installation.records("reload") == [{"reloaded": True, "needs_restart": ["metrics"]}]
    assert "in metrics: restart it" in installation.command("alerts", "test").stderr
    matcher.stop(signal.SIGKILL)
    installation.home.config.unlink()
    installation.start("match")
    wait_for(lambda: any(event["type"] == "doppeld.unwatched" for event in hook.taken), "the reloaded destination")


def test_a_restore_after_a_crash_starts_on_the_restored_settings(installation, tmp_path):
    add_old_event(installation)
    installation.configure(**KEPT)
    installation.command("backup", tmp_path / "backup.zip")
    installation.configure()
    crashed = installation.start("match")
    crashed.wait_for_log("^Metrics")
    crashed.stop(signal.SIGKILL)
    installation.command("restore", tmp_path / "backup.zip", "--yes")
    matcher = installation.start("match")
    metrics = matcher.get("/metrics").text
    assert matcher.stop() == 0
    assert query(installation, OLD_EVENTS) == [(1,)]
    assert 'camera="front"' in metrics
