"""Read doppeld.toml, strictly, and say in one line what is wrong with it."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from doppel.errors import DoppelError
from doppeld.config import Config
from doppeld.config.cameras import CameraSettings
from doppeld.config.destinations import MqttSettings, WebhookSettings
from doppeld.config.section import Section, SettingError, advice

MAX_LENGTH = 1_000_000
SECRET_KEYS = {key for section in (CameraSettings, MqttSettings, WebhookSettings) for key in section.secret_keys()}
TOP_KEYS = {key for key, value in Config() if not isinstance(value, dict | Section)} - {"frigate"}
IN_TOML_TERMS = {
    **dict.fromkeys(("float_parsing", "int_parsing"), "should be a plain number, without quotes or a unit"),
    "missing": "is required",
    "string_type": "should be text, in quotes",
    "path_type": "should be a file's name, in quotes",
    "list_type": "should be a list, in [brackets]",
    "tuple_type": "should be a pair, like [0.1, 0.9]",
    "string_pattern_mismatch": "should be a short word of ASCII letters, digits, - and _",
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "should be a table of keys"),
}
SLIPS = {
    "[“”„‘’]": "use straight quotes",
    "[\u00a0\u200b\u202f\u3000]": "it has a non-breaking or invisible space; type that line again",
    "^```": "remove the ``` lines around it",
    r"=\s*(True|False|TRUE|FALSE|[Yy]es|[Nn]o|on|off)\s*(#|$)": "write true or false",
    r"=\s*\d+,\d": "write a number with a decimal point and no commas",
    r'=\s*"[^"]*\\': "put text that has a backslash in 'single quotes'",
    r"^\s*\[[^\"']*\w \w": 'put a name that has a space in quotes, like [cameras."side door"]',
    r"^\s*[\w.]+:": "write key = value",
    r"^[^=]*=\s*[A-Za-z/~](?!rue|alse)": 'put text in "quotes"',
}
"""The usual causes of a syntax error, by what its line holds. The line itself may be a secret."""


def read_config(path: Path) -> Config:
    return check_table(read_table(path), path)


def parse_config(text: str, path: Path) -> Config:
    """The settings that ``text`` would give if it were saved at ``path``."""
    return check_table(_parse_table(text, path), path)


def read_table(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8") as file:
            return _parse_table(file.read(MAX_LENGTH + 1), path)
    except OSError as error:
        raise DoppelError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DoppelError(f"{path} is not UTF-8 text: save it again as UTF-8") from None


def check_table(table: dict[str, Any], path: Path, secrets: dict[str, str] | None = None) -> Config:
    """``secrets`` holds the secret files that have been read, by path, and gains the others."""
    try:
        return Config.model_validate(
            table, context={"folder": path.parent, "secrets": {} if secrets is None else secrets}
        )
    except ValidationError as error:
        raise DoppelError(f"{path}: {_explain(error.errors()[0])}") from None


def _parse_table(text: str, path: Path) -> dict[str, Any]:
    if len(text) > MAX_LENGTH:
        raise DoppelError(f"{path} is longer than {MAX_LENGTH:,} characters")
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise DoppelError(f"{path} is not valid TOML: {error}{_slip(text, str(error))}") from None
    except RecursionError:
        raise DoppelError(f"{path} is nested too deeply") from None


def _slip(text: str, error: str) -> str:
    place = re.search(r"at line (\d+), column \d+\)$", error)
    line = text.split("\n")[int(place[1]) - 1 if place else -1][:300]
    return next((f"; {cure}" for pattern, cure in SLIPS.items() if re.search(pattern, line)), "")


def _explain(problem: Mapping[str, Any]) -> str:
    key, value, context = list(problem["loc"]), problem["input"], problem.get("ctx", {})
    if key[:2] == ["alerts", "destinations"]:
        del key[3:4]  # pydantic puts the destination's type here
    if key[-1:] == ["[key]"]:
        key, value = key[:-1], None
    if isinstance(cause := context.get("error"), SettingError):
        key, value = [*key, *cause.key], cause.value
    match problem["type"]:
        case "value_error" if str(cause).startswith("unknown key") and key[1:] and key[-1] in TOP_KEYS:
            reason = "unknown key here; move it to the top of the file, above every [table]"
        case "value_error":
            reason = str(cause)
        case "literal_error":
            reason = advice(str(value), re.findall("'(.+?)'", context["expected"]))
        case "union_tag_invalid":
            key, value = [*key, "type"], context["tag"]
            reason = advice(value, re.findall("'(.+?)'", context["expected_tags"]))
        case "union_tag_not_found":
            key, reason = [*key, "type"], "is required: webhook, mqtt, apprise or alertmanager"
        case kind:
            reason = IN_TOML_TERMS.get(kind) or re.sub(r"^\w+ (?=should)| after validation", "", problem["msg"])
    return f"{_dotted(key)}{'' if SECRET_KEYS.intersection(key[-1:]) else _shown(value)}: {reason}"


def _dotted(key: Sequence[str | int]) -> str:
    steps = (
        f"[{step}]" if isinstance(step, int) else "." + (step if re.fullmatch(r"[\w-]{1,100}", step) else _quoted(step))
        for step in key
    )
    return "".join(steps).removeprefix(".")


def _shown(value: object) -> str:
    return f" = {_quoted(value)}" if isinstance(value, str | int | float) else ""


def _quoted(value: str | float) -> str:
    # An address holds a password or a token as often as not, whichever key it was put under.
    if isinstance(value, str) and re.search("://|@", value):
        return '"…"'
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:80] + "…"
