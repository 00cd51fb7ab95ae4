import re
import tomllib
from datetime import datetime
from pathlib import Path

import pytest

from alerts.servers import CONFIG
from doppel.errors import DoppelError
from doppeld.config import Config
from doppeld.config.reading import parse_config, read_config
from doppeld.config.schedules import Schedule
from doppeld.config.section import Section

SHIPPED = CONFIG / "doppeld.toml"
CAMERA = '[cameras.front]\nsource = "rtsp://me:hunter2@127.0.0.1/"\n'
HOOK = '[alerts.destinations.hook]\ntype = "webhook"\nurl = "http://127.0.0.1/hunter2"\n'


def refusal(text, folder=Path("/nowhere")):
    with pytest.raises(DoppelError) as caught:
        parse_config(text, folder / "doppeld.toml")
    assert "\n" not in str(caught.value)
    return str(caught.value)


def sections(value):
    if isinstance(value, Section):
        yield value
        value = dict(value)
    for inner in value.values() if isinstance(value, dict) else ():
        yield from sections(inner)


def uncommented(text):
    return re.sub(r"^#(?!#)", "", text, flags=re.MULTILINE)


def test_the_shipped_file_sets_nothing_and_shows_every_key():
    assert read_config(SHIPPED) == Config()
    shown, defined = set(), set()
    for section in sections(parse_config(uncommented(SHIPPED.read_text("utf-8")), SHIPPED)):
        owners = {key: owner for owner in type(section).__mro__ for key in vars(owner).get("__annotations__", {})}
        shown |= {(owners[key], key) for key in section.model_fields_set}
        defined |= {(owners[key], key) for key in type(section).model_fields}
    assert defined - shown == set()
    named = {owner.__name__.removesuffix("Settings") for owner, _ in shown}
    assert {"Webhook", "Mqtt", "Apprise", "Alertmanager", "Heartbeat", "Group"} <= named


def test_the_shipped_file_shows_the_true_defaults():
    text = uncommented(SHIPPED.read_text("utf-8"))
    examples = {
        (type(section).__name__, key)
        for section in sections(parse_config(text, SHIPPED))
        for key in section.model_fields_set
        if (field := type(section).model_fields[key]).default
        and isinstance(field.default, str | int | float | list)
        and getattr(section, key) != field.default
    }
    assert examples == {("Rule", "events")}
    assert (
        tomllib.loads(text)["alerts"]["rules"]["everyday"]["events"] == Config().alerts.rules_in_force["default"].events
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("wokers = 3", "wokers = 3: unknown key; did you mean workers?"),
        ('method = "fuse"', 'method = "fuse": did you mean fused?'),
        ("false_alert_rate = 500", "false_alert_rate = 500: should be less than or equal to 0.1"),
        ("false_alert_rate = nan", "should be a finite number"),
        ("workers = true", "workers = true: is not a switch"),
        ("[camera.front]", "camera: unknown key; did you mean cameras?"),
        ('[cameras."side door"]', 'cameras."side door".source: is required'),
        (CAMERA + "workers = 2", "cameras.front.workers: unknown key here; move it to the top"),
        ('[cameras.a]\nsource = "rtsp://127.0.0.1/"\npassword = "x"', "needs a username"),
        ('false_alert_rate = "1/500"', "should be a plain number"),
        ("false_alert_rate = 0,002", "line 1, column 21); write a number with a decimal point"),
        ("method = “fused”", "use straight quotes"),
        ("method = fused", 'put text in "quotes"'),
        ("method: fused", "write key = value"),
        ("workers =\u00a02", "non-breaking"),
        ("```toml\nworkers = 2\n```", "remove the ``` lines"),
        ("[cameras.side door]", "put a name that has a space in quotes"),
        (CAMERA + "loop = True\r\n", "write true or false"),
        (CAMERA + 'password = "a\\d"', "'single quotes'"),
        (CAMERA + "zones.a = [[0, 0], [640, 0], [640, 480]]", "from 0 to 1, not pixels"),
        (CAMERA + "masks = [[[0, 0], [0.5, 0.5], [1, 1]]]", "masks[0]: its corners lie on one line"),
        (CAMERA + 'schedule = {time_zone = "europe/paris", hours = ["Sun"]}', "did you mean Europe/Paris?"),
        (CAMERA + 'schedule = {time_zone = "UTC", hours = ["9am-5pm"]}', 'hours[0] = "9am-5pm": write it like'),
        (CAMERA + 'schedule = {hours = ["Sun"]}', "schedule.time_zone: is required"),
        (CAMERA + '[alerts.rules.r]\ncameras = ["frnt"]', '"frnt": no such camera; did you mean front?'),
        (CAMERA + '[alerts.rules.r]\nzones = ["porch"]', "no such zone"),
        (HOOK + '[alerts.rules.r]\nto = ["Hook"]', "no such destination; did you mean hook?"),
        (HOOK + '[alerts.rules.r]\nevents = ["camera_down"]', "did you mean camera.down?"),
        (HOOK + "[alerts.rules.r]\nto = []", "at least 1 item"),
        (HOOK + HOOK.replace(".hook", ".b") + '[alerts.rules.r]\nto = ["b"]', "hook: no rule sends anything here"),
        (HOOK.replace("webhook", "webhok"), 'hook.type = "webhok": did you mean webhook?'),
        (HOOK + 'ca_certificate = "ca.pem"', "certificates are used only with https://"),
        ('[alerts.feeds]\nzeromq = "tcp://*:9747"', "takes only tcp://127.0.0.1:PORT"),
        ("workers = ", "is not valid TOML"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="nesting"),
        pytest.param("#" * 1_000_001, "longer than", id="length"),
    ],
)
def test_an_error_names_the_key_and_the_cure(text, expected):
    assert expected in refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        CAMERA + 'pasword = "hunter2"',
        CAMERA + 'pw = "hunter2"',
        CAMERA + "password = hunter2",
        CAMERA + "password = 22222",
        CAMERA + "pasword = 22222",
        CAMERA + 'password = ["hunter2"]',
        CAMERA + 'password_file = "hunter2"',
        CAMERA + 'transport = "rtsp://me:hunter2@camera"',
        'cameras.front = "rtsp://me:hunter2@camera"',
        'cameras = ["rtsp://me:hunter2@camera"]',
        '[cameras."rtsp://me:hunter2@camera"]',
        HOOK + 'secret = "hunter2"',
        HOOK + 'token = "Bearer hunter2"',
        HOOK + '[alerts.rules.r]\nto = ["ntfy://hunter2"]',
        HOOK.replace("127.0.0.1/", "me:hunter2#@host:"),
        HOOK.replace("webhook", "mqtt").replace("http://", "mqtt://me:hunter2@"),
    ],
)
def test_no_error_repeats_a_secret(text):
    assert not re.search("hunter2|22222", refusal(text))


@pytest.mark.parametrize("saved", [b"p#ss ", b"p#ss \n", b"p#ss \r\n", b"\xef\xbb\xbfp#ss \r\n\r\n"])
def test_a_secret_comes_from_a_file_however_that_was_saved(tmp_path, saved):
    (tmp_path / "front").write_bytes(saved)
    config = parse_config(CAMERA + 'password_file = "front"', tmp_path / "doppeld.toml")
    assert config.cameras["front"].password.get_secret_value() == "p#ss "
    assert "p#ss" not in repr(config)


def test_a_systemd_credential_comes_before_a_file_in_the_home(tmp_path, monkeypatch):
    (credentials := tmp_path / "credentials").mkdir()
    (credentials / "front").write_text("from systemd")
    (tmp_path / "front").write_text("from the home")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(credentials))
    config = parse_config(CAMERA + 'password_file = "front"', tmp_path / "doppeld.toml")
    assert config.cameras["front"].password.get_secret_value() == "from systemd"


def test_an_empty_or_doubly_given_secret_is_refused(tmp_path):
    (tmp_path / "front").touch()
    assert "should hold one line" in refusal(CAMERA + 'password_file = "front"', tmp_path)
    assert "not both" in refusal(CAMERA + 'password_file = "front"\npassword = "x"', tmp_path)


def test_a_file_saved_on_windows_or_a_mac_gives_the_same_settings(tmp_path):
    text = '[cameras."café"]\nsource = "a.mp4"\n[alerts.rules.r]\ncameras = ["café"]\n'
    (path := tmp_path / "doppeld.toml").write_text(text.replace("é", "e\u0301", 1), "utf-8-sig", newline="\r\n")
    assert read_config(path) == parse_config(text, path)
    path.write_text(text, "utf-16")
    with pytest.raises(DoppelError, match="save it again as UTF-8"):
        read_config(path)


@pytest.mark.parametrize(
    ("hours", "moment", "expected"),
    [
        ("Mon-Fri 22:00-06:00", "2030-01-05T05:59Z", True),  # Friday's night, on Saturday
        ("Mon-Fri 22:00-06:00", "2030-01-05T06:00Z", False),
        ("Mon-Fri 22:00-06:00", "2030-01-05T23:00Z", False),
        ("Mon-Fri 22:00-06:00", "2030-01-07T01:00Z", False),
        ("Sun 22:00-06:00", "2030-01-07T01:00Z", True),
        ("fri - monday", "2030-01-07T23:59Z", True),
        ("Sat, Sun", "2030-01-07T00:00Z", False),
        ("00:00-24:00", "2030-01-07T23:59Z", True),
        ("9:00 – 17:00", "2030-01-07T08:30Z", False),
        ("9:00 – 17:00", "2030-07-08T08:30Z", True),  # summer time
    ],
)
def test_a_schedule_follows_the_wall_clock(hours, moment, expected):
    schedule = Schedule(time_zone="Europe/London", hours=[hours])
    assert schedule.includes(datetime.fromisoformat(moment).timestamp()) == expected
