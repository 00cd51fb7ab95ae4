import json
import time

from alerts import footage
from alerts.servers import Site
from doppeld.tools import scenes


def examine(installation, *options):
    done = installation.command("doctor", "--json", *options, check=False)
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    checks = {check["subject"]: check for check in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == any(check["verdict"] == "failed" for check in checks.values())
    return checks


def test_a_sound_installation_passes_and_nobody_is_alerted(installation, scene, receiver, mosquitto):
    messages = mosquitto.start().subscribe()
    (installation.home.path / "hall.mp4").symlink_to(scene)
    installation.configure(
        cameras={"front": {"source": "hall.mp4"}},
        alerts={"destinations": {"hook": receiver.webhook(), "home": mosquitto.destination()}},
        retention={"max_megabytes": 1},
    )
    checks = examine(installation, "--seconds", 3)
    assert {check["verdict"] for check in checks.values()} == {"ok"}, checks
    assert set(checks) >= {"settings", "store", "disk", "models", "faces at front", "destination hook"}
    assert checks["camera front"]["detail"] == "h264, 640×360, 15 frames a second"
    assert receiver.taken == [message for message in messages if message.payload] == []


def test_each_fault_comes_with_its_cure(installation, rtsp_server, receivers, tmp_path):
    rtsp_server.start(login=("me", "right")).play([footage.empty_hall(tmp_path / "hall.mp4", 4)] * 60)
    far = scenes.render([scenes.Walk(scenes.HOPPER, 0, 2, heights=(64, 68))], 2)
    sources = {
        "locked": rtsp_server.url(login="me:hunter2"),
        "off": f"rtsp://me:hunter2@127.0.0.1:{receivers().port}/",
        "dark": footage.black(tmp_path / "black.mp4"),
        "smeared": footage.blurred(tmp_path / "blurred.mp4"),
        "keyless": footage.without_keyframes(tmp_path / "keyless.mkv"),
        "far": scenes.record(tmp_path / "far.mp4", far),
    }
    alerts = {"destinations": {"hook": receivers().webhook()}}
    site = Site(installation.home)
    site.open(**alerts)
    site.match("Ada", camera="far")
    with site.store.write() as db:
        db.execute("UPDATE people SET group_name = 'barred'")
        db.execute("UPDATE deliveries SET queued_at = ?", (time.time() - 3 * 3600,))
    installation.configure(
        cameras={name: {"source": str(source)} for name, source in sources.items()},
        alerts=alerts | {"rules": {"night": {"groups": ["bared"]}}},
        retention={"max_megabytes": 1e12},
    )
    installation.home.path.chmod(0o755)
    checks = examine(installation, "--seconds", 2)
    for subject, verdict, words in [
        ("store", "warning", "chmod 700"),
        ("disk", "warning", "lower max_megabytes"),
        ("group bared", "warning", "did you mean barred?"),
        ("camera locked", "failed", "check username and password"),
        ("camera off", "failed", "check the host and port"),
        ("camera dark", "failed", "add light"),
        ("camera smeared", "failed", "clean the lens"),
        ("camera keyless", "failed", "keyframe interval"),
        ("faces at dark", "warning", "while somebody walks past"),
        ("faces at far", "warning", "closer"),
        ("destination hook", "failed", "check that the service runs"),
        ("outbox hook", "warning", "1 waiting, for up to 3 hours"),
    ]:
        check = checks[subject]
        assert (check["verdict"], words in check["detail"] + check["advice"]) == (verdict, True), check


def test_a_damaged_library_and_bad_settings_are_named(installation):
    [library] = installation.home.libraries.iterdir()
    library.unlink()  # it is a hard link to the other tests' copy
    library.write_bytes(b"torn")
    assert "doppeld library" in examine(installation)["models"]["detail"]
    assert list(examine(installation, "--config-only")) == ["settings"]
    installation.configure(wokers=2)
    assert installation.command("doctor", check=False).stdout.startswith("FAILED   settings:")
    assert "did you mean workers?" in examine(installation)["settings"]["detail"]
