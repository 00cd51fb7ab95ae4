"""The settings in doppeld.toml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from doppeld.config.alerts import Alerts, check_references
from doppeld.config.cameras import CameraSettings
from doppeld.config.console import Console, Retention
from doppeld.config.section import FalseAlertRate, Name, Port, Section


class Group(Section):
    """Settings for the people in one watchlist group."""

    false_alert_rate: FalseAlertRate | None = None
    report_possible: bool = False
    record: bool = True
    """False: they are told apart from others, but never raise an alert or leave an event."""


class MetricsSettings(Section):
    host: str = "127.0.0.1"
    port: Port = 9746


class Nodes(Section):
    """Where captures and workers on other hosts join. Nothing listens unless it is enabled."""

    enabled: bool = False
    host: str = "0.0.0.0"
    port: Port = 7746


class Config(Section):
    method: Literal["fused", "doppelganger"] = "fused"
    false_alert_rate: FalseAlertRate = 1 / 500
    workers: int | None = Field(default=None, ge=1, le=256)
    provider: Literal["cpu", "cuda", "openvino"] = "cpu"
    cameras: dict[Name, CameraSettings] = {}
    groups: dict[Name, Group] = {}
    metrics: MetricsSettings = MetricsSettings()
    nodes: Nodes = Nodes()
    alerts: Alerts = Alerts()
    console: Console = Console()
    retention: Retention = Retention()

    @model_validator(mode="after")
    def _rules_can_fire(self) -> Self:
        for name, rule in self.alerts.rules.items():
            check_references(("alerts", "rules", name, "cameras"), rule.cameras, self.cameras, "camera")
            zones = {zone: None for camera in rule.cameras or self.cameras for zone in self.cameras[camera].zones}
            check_references(("alerts", "rules", name, "zones"), rule.zones, zones, "zone on the rule's cameras")
        return self
