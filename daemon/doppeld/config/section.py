"""What all parts of the configuration share."""

import difflib
import ipaddress
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationInfo, model_validator

MAX_SECRET_LENGTH = 16_384

FalseAlertRate = Annotated[float, Field(ge=1e-6, le=0.1)]
"""The accepted share of strangers' visits that raise a false alert."""

Port = Annotated[int, Field(ge=0, le=65535)]


class SettingError(ValueError):
    """A fault at ``key``, below the section that finds it. ``value`` is given only if it is no secret."""

    def __init__(self, key: tuple[str | int, ...], problem: str, value: object = None) -> None:
        super().__init__(problem)
        self.key = key
        self.value = value


def nearest(word: str, valid: Iterable[str]) -> str | None:
    spellings = {spelling.casefold(): spelling for spelling in valid}
    close = difflib.get_close_matches(word[:100].casefold(), spellings, n=1)
    return spellings[close[0]] if close else None


def advice(word: str, valid: Iterable[str]) -> str:
    """What to write instead of ``word``."""
    choices = list(valid)
    if spelling := nearest(word, choices):
        return f"did you mean {spelling}?"
    return f"use one of {', '.join(choices)}" if choices else "none is defined"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _name(text: str) -> str:
    name = unicodedata.normalize("NFC", text)
    if not 0 < len(name) <= 100 or name != name.strip() or any(unicodedata.category(c) == "Cc" for c in name):
        raise ValueError("a name has 1 to 100 characters, no control characters and no space at either end")
    return name


def _locate(path: Path, info: ValidationInfo) -> Path:
    """A relative path names a systemd credential if there is one, else a file beside doppeld.toml."""
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and (credentials / path).exists():
        return credentials / path
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises for an unknown user)


Name = Annotated[str, AfterValidator(_name)]
File = Annotated[Path, AfterValidator(_locate)]


class Section(BaseModel):
    """A table that takes no unknown key. Each of its secrets may be given as ``KEY_file`` instead."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @classmethod
    def secret_keys(cls) -> list[str]:
        fields = cls.model_fields.items()
        return [key for key, field in fields if SecretStr in (field.annotation, *get_args(field.annotation))]

    @classmethod
    def valid_keys(cls) -> list[str]:
        return [*cls.model_fields, *(f"{key}_file" for key in cls.secret_keys())]

    @model_validator(mode="before")
    @classmethod
    def _read_table(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, dict):
            return table
        valid, secret = cls.valid_keys(), cls.secret_keys()
        for key, value in table.items():
            if key not in valid:
                harmless = nearest(key, valid) in set(cls.model_fields) - set(secret) and not isinstance(value, str)
                raise SettingError((key,), f"unknown key; {advice(key, valid)}", value if harmless else None)
            if isinstance(value, bool) and key in cls.model_fields and cls.model_fields[key].annotation is not bool:
                raise SettingError(
                    (key,), "is not a switch, so it cannot be true or false", value
                )  # it would pass as 1 or 0
        table = dict(table)
        for key in secret:
            if (path := table.pop(f"{key}_file", None)) is not None:
                if key in table:
                    raise SettingError((key,), f"give either {key} or {key}_file, not both")
                table[key] = _read_secret(f"{key}_file", path, info)
        return table


def _read_secret(key: str, path: object, info: ValidationInfo) -> str:
    # No message repeats the path: it is an easy slip to put the secret itself there.
    if not isinstance(path, str):
        raise SettingError((key,), "should be a file's name, in quotes")
    secrets: dict[str, str] = (info.context or {}).get("secrets", {})
    try:
        if (located := str(_locate(Path(path), info))) in secrets:
            return secrets[located]
        with Path(located).open(encoding="utf-8-sig") as file:
            secret = file.read(MAX_SECRET_LENGTH + 1)
    except OSError as error:
        raise SettingError((key,), f"cannot read that file: {error.strerror}") from None
    except ValueError:
        raise SettingError((key,), "that file is not UTF-8 text") from None
    if len(secret) > MAX_SECRET_LENGTH or len(lines := secret.rstrip("\n").splitlines()) != 1:
        raise SettingError((key,), f"that file should hold one line, of at most {MAX_SECRET_LENGTH} characters")
    return secrets.setdefault(located, lines[0])
