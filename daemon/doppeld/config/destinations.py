"""The places that alerts can be sent to."""

import base64
import re
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from doppeld.config.section import File, Section, SettingError

TopicLevel = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Receiver(Section):
    timeout_seconds: float = Field(default=30, ge=1, le=600)
    """How long it may take to answer."""


class Server(Receiver):
    """Something that doppeld connects to, with or without TLS."""

    schemes: ClassVar[tuple[str, str]] = ("http", "https")
    ports: ClassVar[tuple[int, int]] = (80, 443)

    url: SecretStr
    ca_certificate: File | None = None
    client_certificate: File | None = None
    """One PEM file with the certificate and its key."""

    @property
    def is_encrypted(self) -> bool:
        return urlsplit(self.url.get_secret_value()).scheme == self.schemes[1]

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.url.get_secret_value())
        return parts.hostname or "", parts.port or self.ports[self.is_encrypted]

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        url = self.url.get_secret_value()
        try:
            parts = urlsplit(url)
            usable = parts.scheme in self.schemes and (parts.hostname or "").encode("idna") and parts.port != 0
        except ValueError:
            usable = False
        if not usable or re.search(r"[\s#\x00-\x1f\x7f]", url):
            forms = " or ".join(f"{scheme}://host:port" for scheme in self.schemes)
            raise SettingError(("url",), f"should be like {forms}, with any space or # percent-encoded")
        if (self.ca_certificate or self.client_certificate) and not self.is_encrypted:
            raise SettingError(("url",), f"certificates are used only with {self.schemes[1]}://")
        return self


class HttpServer(Server):
    token: SecretStr | None = None
    """Sent as a bearer token."""

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(r"[!-~]+", token.get_secret_value()):
            raise ValueError("should be the token alone: ASCII, without spaces")
        return token


class WebhookSettings(HttpServer):
    type: Literal["webhook"]
    secret: SecretStr | None = None
    content_type: Literal["application/json", "application/cloudevents+json"] = "application/json"

    @property
    def signing_key(self) -> bytes | None:
        if self.secret is None:
            return None
        return base64.b64decode(self.secret.get_secret_value().removeprefix("whsec_"), validate=True)

    @model_validator(mode="after")
    def _can_sign(self) -> Self:
        try:
            usable = self.signing_key is None or 24 <= len(self.signing_key) <= 64
        except ValueError:
            usable = False
        if not usable:
            raise SettingError(("secret",), "should be whsec_ followed by the output of `openssl rand -base64 32`")
        return self


class AlertmanagerSettings(HttpServer):
    type: Literal["alertmanager"]


class BrokerSettings(Server):
    schemes: ClassVar[tuple[str, str]] = ("mqtt", "mqtts")
    ports: ClassVar[tuple[int, int]] = (1883, 8883)

    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _is_only_an_address(self) -> Self:
        parts = urlsplit(self.url.get_secret_value())
        if "@" in parts.netloc or parts.path.strip("/") or parts.query:
            raise SettingError(("url",), "takes only a host and a port; use the keys username, password and prefix")
        if self.password is not None and self.username is None:
            raise SettingError(("password",), "needs a username beside it")
        return self


class MqttSettings(BrokerSettings):
    type: Literal["mqtt"]
    prefix: TopicLevel = "doppeld"
    home_assistant: bool = False
    discovery_prefix: TopicLevel = "homeassistant"
    snapshots: bool = True


class AppriseSettings(Receiver):
    type: Literal["apprise"]
    url: SecretStr = Field(min_length=1)
    snapshots: bool = True


DestinationSettings = Annotated[
    WebhookSettings | MqttSettings | AppriseSettings | AlertmanagerSettings, Field(discriminator="type")
]
