"""Where alerts go, and which."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from doppeld import events
from doppeld.config.destinations import DestinationSettings, HttpServer
from doppeld.config.schedules import Schedule
from doppeld.config.section import Name, Section, SettingError, advice, is_loopback

Kind: TypeAlias = Literal[events.KINDS]  # type: ignore[valid-type]
"""An event's type, less ``doppeld.``."""

Names = Annotated[list[Name], Field(min_length=1)]
"""Leaving the key out means all; an empty list could be read as all or as none."""


class Rule(Section):
    to: Names | None = None
    events: list[Kind] = Field(
        default=["match", "possible", "camera.down", "camera.up", "unwatched", "degraded", "recovered"], min_length=1
    )
    groups: Names | None = None
    cameras: Names | None = None
    zones: Names | None = None
    schedule: Schedule | None = None
    cooldown_seconds: float = Field(default=60, ge=0, le=30 * 86400)


class HeartbeatSettings(HttpServer):
    interval_seconds: float = Field(default=60, ge=1, le=86400)


class Feeds(Section):
    """Every event, whatever the rules, as best effort."""

    zeromq: str | None = None
    json_lines: Path | None = None

    @field_validator("zeromq")
    @classmethod
    def _stays_on_this_host(cls, address: str | None) -> str | None:
        if address is None or address.startswith("ipc:///"):
            return address
        if not (tcp := re.fullmatch(r"tcp://([\d.]+):\d{1,5}", address)) or not is_loopback(tcp[1]):
            raise ValueError("the feed has no login, so it takes only tcp://127.0.0.1:PORT or ipc:///PATH")
        return address

    @field_validator("json_lines")
    @classmethod
    def _is_absolute(cls, path: Path | None) -> Path | None:
        if path is not None and not path.is_absolute():
            raise ValueError("should be a full path, starting with /")
        return path


class Alerts(Section):
    late_after_seconds: float = Field(default=60, gt=0, le=86400)
    max_age_hours: float = Field(default=72, gt=0, le=24 * 365)
    max_waiting: int = Field(default=10_000, ge=1, le=100_000)
    """For each destination."""
    destinations: dict[Name, DestinationSettings] = Field(default={}, max_length=50)
    rules: dict[Name, Rule] = Field(default={}, max_length=1000)
    heartbeat: HeartbeatSettings | None = None
    feeds: Feeds = Feeds()

    @property
    def rules_in_force(self) -> dict[str, Rule]:
        return self.rules or {"default": Rule()}

    @model_validator(mode="after")
    def _rules_and_destinations_meet(self) -> Self:
        for name, rule in self.rules.items():
            check_references(("rules", name, "to"), rule.to, self.destinations, "destination")
        for name in self.destinations:
            if not any(rule.to is None or name in rule.to for rule in self.rules_in_force.values()):
                raise SettingError(("destinations", name), "no rule sends anything here; add it to a rule's `to`")
        return self


def check_references(key: tuple[str, ...], names: Sequence[str] | None, defined: Collection[str], what: str) -> None:
    for name in names or ():
        if name not in defined:
            raise SettingError(key, f"no such {what}; {advice(name, defined)}", name)
