"""The settings in doppeld.toml."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from doppeld.config.alerts import Alerts, check_references
from doppeld.config.cameras import CameraSettings
from doppeld.config.console import Console, Retention
from doppeld.config.frigate import FrigateSettings
from doppeld.config.section import FalseAlertRate, Name, Port, Section, SettingError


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
    frigate: FrigateSettings | None = None

    @field_validator("frigate", mode="before")
    @classmethod
    def _empty_is_absent(cls, table: object) -> object:
        return None if table == {} else table

    @model_validator(mode="after")
    def _frigate_cameras_differ(self) -> Self:
        paired = [camera.frigate_camera for camera in self.cameras.values() if camera.frigate_camera]
        for name, camera in self.cameras.items():
            if camera.frigate_camera and paired.count(camera.frigate_camera) > 1:
                raise SettingError(
                    ("cameras", name, "frigate_camera"), "another camera has it too", camera.frigate_camera
                )
        return self

    @model_validator(mode="after")
    def _rules_can_fire(self) -> Self:
        for name, rule in self.alerts.rules.items():
            check_references(("alerts", "rules", name, "cameras"), rule.cameras, self.cameras, "camera")
            zones = {zone: None for camera in rule.cameras or self.cameras for zone in self.cameras[camera].zones}
            check_references(("alerts", "rules", name, "zones"), rule.zones, zones, "zone on the rule's cameras")
        return self
