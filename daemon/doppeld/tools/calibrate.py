"""Measure decisions on a site's own recordings, and find the threshold that suits it."""

import math
import statistics
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scipy.stats import beta, gamma

from doppel.visits.decisions import Decision

LOWEST, HIGHEST = -0.5, 3.0
"""The limits of an adjustment, in points of score. Each point makes false alerts ten times rarer."""

_NEAR_ALERTS = 10
"""False alerts are too rare to count, so the strangers who come nearest are counted: about this many."""
_CLEARANCE = 0.3
_MOST_SCANS = 5


class FalseAlert(NamedTuple):
    video: Path
    seconds: float
    person: str


@dataclass
class Survey:
    """What one scan of the recordings found. It holds no face."""

    cast: Mapping[Path, Set[str]]
    """The enrolled people whom each recording shows."""
    adjustment: float
    seconds: float = 0.0
    false_alerts: list[FalseAlert] = field(default_factory=list)
    excesses: list[float] = field(default_factory=list)
    """For each visit of a stranger, how far it passed the threshold: below 0 if it did not."""
    delays: list[float] = field(default_factory=list)
    found: set[tuple[Path, str]] = field(default_factory=set)

    def count(self, video: Path, decision: Decision) -> None:
        if decision.outcome == "possible" or not decision.closest:
            return
        if decision.person and decision.person in self.cast[video]:
            self.found.add((video, decision.person))
            self.delays.append(decision.decided_at - decision.began)
        elif decision.person:
            self.false_alerts.append(FalseAlert(video, decision.position, decision.person))
            self.excesses.append(decision.closest.score)
        elif decision.outcome == "unknown" or decision.closest.person not in self.cast[video]:
            self.excesses.append(decision.closest.score)

    def figures(self) -> dict[str, Any]:
        """Intervals are exact, at 95%."""
        alerts, strangers, expected = len(self.false_alerts), len(self.excesses), sum(map(len, self.cast.values()))
        days = max(self.seconds, 1) / 86400
        return {
            "adjustment": self.adjustment,
            "seconds": round(self.seconds, 1),
            "stranger_visits": strangers,
            "false_alerts": alerts,
            "false_alerts_per_visit": alerts / strangers if strangers else None,
            "per_visit_interval": share_interval(alerts, strangers),
            "false_alerts_per_day": alerts / days,
            "per_day_interval": [
                float(gamma.ppf(0.025, alerts)) / days if alerts else 0.0,
                float(gamma.ppf(0.975, alerts + 1)) / days,
            ],
            "people_shown": expected,
            "alerts_for_people_shown": len(self.delays),
            "missed": expected - len(self.found),
            "median_seconds_to_alert": round(statistics.median(self.delays), 2) if self.delays else None,
        }

    def is_too_loose(self, rate: float) -> bool:
        return len(self.false_alerts) > rate * len(self.excesses)

    def suggestion(self, rate: float) -> float:
        """It stays as it is unless the recordings show it to be wrong, and falls only on many strangers."""
        strangers, change = len(self.excesses), 0.0
        share = max(min(_NEAR_ALERTS / max(strangers, 1), 0.1), rate)
        near = sum(excess > math.log10(rate / share) for excess in self.excesses)
        low, high = share_interval(near, strangers)
        if low > share:
            change = math.log10(near / strangers / share)
        elif high < share and strangers >= 1 / rate:
            change = math.log10(high / share)
        if self.is_too_loose(rate):
            change = max(change, sorted(self.excesses)[-1 - int(rate * strangers)] + _CLEARANCE)
        return round(min(max(self.adjustment + change, LOWEST), HIGHEST), 2)


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    return (
        float(beta.ppf(0.025, count, total - count + 1)) if count else 0.0,
        float(beta.ppf(0.975, count + 1, total - count)) if count < total else 1.0,
    )


def settle(first: Survey, rate: float, survey: Callable[[float], Survey]) -> Survey:
    """Scan again until the adjustment holds. An alert is sent at once, so its score understates the stranger's."""
    latest = first
    for scans in range(1, _MOST_SCANS):
        adjustment = latest.suggestion(rate)
        if adjustment == latest.adjustment or (scans > 1 and not latest.is_too_loose(rate)):
            break
        latest = survey(adjustment)
    return latest
