"""Slow workers, dead workers, and crops that are bad for them."""

import pytest

from doppeld.tools import scenes
from failures.support import restarts
from rig import wait_for


def test_a_scan_gives_the_same_events_when_a_worker_dies_holding_a_crop(installation, scene, inject):
    undisturbed = installation.command("scan", scene, "--json")
    inject("crop", "crashes once")
    disturbed = installation.command("scan", scene, "--json")
    assert "Restarting the rank" in disturbed.stderr
    assert "doppeld.match" in undisturbed.stdout
    assert disturbed.stdout == undisturbed.stdout


@pytest.mark.parametrize(
    ("effect", "deaths", "lost"), [("is slow", 0, 0), ("deadlocks once", 1, 0), ("raises", 0, 1), ("crashes", 2, 1)]
)
def test_one_bad_crop_costs_at_most_itself(installation, scene, inject, effect, deaths, lost):
    inject("crop", effect)
    installation.configure(workers=2, cameras={"hall": {"source": str(scene)}})
    daemon = installation.run()
    (match,) = daemon.wait_for_events("match")
    wait_for(lambda: len(restarts(daemon)) >= deaths and daemon.metric("doppeld_workers") == 2)

    assert match["data"]["person"]["name"] == scenes.HOPPER.name
    assert len(restarts(daemon)) == deaths
    assert daemon.metric("doppeld_lost_jobs_total", fate="abandoned") == lost
    assert sum("Gave up a crop" in line for line in daemon.log) == lost
    assert "Traceback" not in "".join(daemon.log)
