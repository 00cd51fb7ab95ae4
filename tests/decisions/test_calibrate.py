from pathlib import Path

import numpy as np
import pytest

from doppeld.match.enrolled import EnrolledPeople, write_adjustment
from doppeld.store.database import Store
from doppeld.tools.calibrate import FalseAlert, Survey, settle, share_interval
from doppeld.tools.scenes import COLLINS, HOPPER, Walk, record, render

RATE = 1 / 500


def site(strangers, harder_by):
    """Surveys of a site whose strangers score that many points higher than those of the fit."""
    excesses = np.log10(RATE / np.random.default_rng(0).random(strangers)) + harder_by

    def survey(adjustment):
        now = (excesses - adjustment).tolist()
        alerts = [FalseAlert(Path(), 0, "ann") for excess in now if excess > 0]
        return Survey({}, adjustment, 3600, alerts, now)

    return survey


@pytest.mark.parametrize(
    ("strangers", "harder_by", "low", "high"),
    [(5000, 1.5, 1.3, 2.1), (200, 1, 0.7, 1.5), (5000, -1, -0.5, -0.2), (200, -1, 0, 0), (100, 0, 0, 0), (0, 0, 0, 0)],
)
def test_the_threshold_moves_as_far_as_the_strangers_show(strangers, harder_by, low, high):
    survey = site(strangers, harder_by)
    settled = settle(survey(0.0), RATE, survey)
    assert low <= settled.adjustment <= high and not settled.is_too_loose(RATE)


def test_intervals_agree_with_the_tables():
    assert share_interval(0, 100) == pytest.approx((0, 0.0362), abs=1e-4)
    assert share_interval(5, 20) == pytest.approx((0.0866, 0.4910), abs=1e-4)
    three_in_a_day = Survey({}, 0, 86400, [FalseAlert(Path(), 0, "")] * 3, [1] * 3)
    assert three_in_a_day.figures()["per_day_interval"] == pytest.approx([0.619, 8.767], abs=1e-3)


def adjustment(installation):
    return EnrolledPeople.load(Store(installation.home), "fused", "cpu").adjustment


def test_it_measures_a_recording_and_keeps_nothing(installation, scene):
    (found,) = installation.records("calibrate", "--shows", scene, HOPPER.name)
    before = found["before"]
    assert (before["stranger_visits"], before["false_alerts"], before["people_shown"], before["missed"]) == (1, 0, 1, 0)
    assert 7 < before["seconds"] <= 8 and before["median_seconds_to_alert"] < 1.5
    assert not found["saved"] and installation.records("events") == []


def test_it_raises_a_threshold_that_names_a_stranger(installation, tmp_path):
    stranger = record(tmp_path / "stranger.mp4", render([Walk(COLLINS, 0.2, 2)], 2.5))
    write_adjustment(Store(installation.home), "fused", -5.0)
    said = installation.command("calibrate", stranger).stdout
    assert "1 false alerts in 1 visits" in said and "0 false alerts in 1 visits" in said
    assert adjustment(installation) == -0.5
    installation.command("calibrate", "--reset")
    assert adjustment(installation) == 0


def test_an_enrolled_person_left_unnamed_changes_nothing(installation, scene):
    done = installation.command("calibrate", scene, check=False)
    assert done.returncode and HOPPER.name in done.stderr and "--shows" in done.stderr
    assert adjustment(installation) == 0


def test_bad_arguments_are_refused(installation, scene):
    assert "either" in installation.refusal("calibrate")
    assert "no such file" in installation.refusal("calibrate", "absent.mp4")
    assert "Grace Hopper" in installation.refusal("calibrate", "--shows", scene, "grace hoper")
