"""A Frigate installation, and the broker to which it reports."""

from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from doppeld.config.cameras import Fingerprint
from doppeld.config.destinations import BrokerSettings, HttpServer
from doppeld.config.section import SettingError


class FrigateSettings(HttpServer):
    username: str | None = None
    password: SecretStr | None = None
    certificate_sha256: Fingerprint | None = None
    timeout_seconds: float = Field(default=10, ge=1, le=600)
    topic_prefix: str = "frigate"
    broker: BrokerSettings

    @field_validator("topic_prefix")
    @classmethod
    def _is_a_topic(cls, prefix: str) -> str:
        if not 0 < len(prefix) <= 200 or not prefix.isprintable() or "+" in prefix or "#" in prefix:
            raise ValueError("should be the topic_prefix in Frigate's own settings, without + or #")
        return prefix

    @model_validator(mode="after")
    def _can_log_in(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise SettingError(("password",), "give both a username and a password, or neither")
        if self.certificate_sha256 and not self.is_encrypted:
            raise SettingError(("url",), "certificates are used only with https://")
        return self
