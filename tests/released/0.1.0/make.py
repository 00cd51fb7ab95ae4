"""Have release 0.1.0 write the files beside this one. They are frozen: if a test fails on them, mend the product.

    git worktree add ../release ea07f90
    PYTHONPATH=../release/library:../release/daemon:../release/tests .venv/bin/python tests/released/0.1.0/make.py

The release runs with its clock set to 2080. It lets an alert wait a year at most, and a correction last ten, so no
setting alone would keep them from expiring under the tests. Every password, token and key here guards nothing else.
"""

import gzip
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import tarfile
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
from doppeld.scenes import COLLINS, HOPPER, Walk
from PIL import Image, ImageOps

from doppeld import scenes
from rig import Installation, free_port, wait_for

COMMIT = "ea07f90"
HERE = Path(__file__).resolve().parent
RELEASE = Path(scenes.__file__).resolve().parents[2]
SETTINGS = (HERE / "settings.toml").read_text()
CLOCK = datetime(2080, 1, 1, 12, tzinfo=UTC)
PASSWORDS = {"ada": "ada's pässword", "otto": "otto's password", "vera": "vera's password"}
WEBHOOK_SECRET = "whsec_" + "b25seSBmb3IgdGhlIGZyb3plbiByZWxlYXNl"
STRANGERS = 48
"""Enough harmless visits for `calibrate` to lower the threshold, at the side door's rate."""


def main(scratch):
    subprocess.run(["git", "diff", "--quiet", COMMIT, "--", "library", "daemon", "docs"], cwd=RELEASE, check=True)
    with Installation(scratch / "home", **future_clock(scratch)) as site:
        site.command("init", "--models", "builtin")
        site.home.config.write_text(SETTINGS)
        (site.home.path / "hook-secret").write_text(WEBHOOK_SECRET + "\n")
        contents = {"library": build_library(site, scratch), "webhook_secret": WEBHOOK_SECRET}
        enrol_hopper(site, scratch)
        contents["adjustment"] = calibrate(site, scratch)
        contents |= add_accounts(site)
        contents |= watch_and_review(site, scratch, contents["tokens"]["admin"])
        site.command("export", HOPPER.name, scratch / "export.zip")
        site.command("backup", scratch / "backup.zip")
    shutil.copyfile(scratch / "export.zip", HERE / "export.zip")
    (HERE / "backup.zip.gz").write_bytes(gzip.compress((scratch / "backup.zip").read_bytes(), mtime=0))
    with tarfile.open(HERE / "home.tar.xz", "w:xz") as archive:  # git would keep neither modes nor empty folders
        archive.add(site.home.path, "home", filter=without_owner)
    (HERE / "contents.json").write_text(json.dumps(contents, indent=1, ensure_ascii=False) + "\n")
    # Not named .md, so that no formatter or link checker takes it for a page of the manual.
    shutil.copyfile(RELEASE / "docs/python.md", HERE / "python.md.txt")
    every_setting = re.sub(r"(?m)^##.*\n|^#", "", (RELEASE / "config/doppeld.toml").read_text())
    (HERE / "every-setting.toml").write_text(re.sub(r"\n{3,}", "\n\n", every_setting).lstrip())


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def future_clock(scratch):
    """The environment in which every process of the release reads the same false time."""
    (folder := scratch / "clock").mkdir()
    shift = CLOCK.timestamp() - time.time()
    (folder / "sitecustomize.py").write_text(f"import time\ntime.time = lambda real=time.time: real() + {shift}\n")
    return {"PYTHONPATH": os.pathsep.join(map(str, [folder, RELEASE / "library", RELEASE / "daemon"])), "TZ": "UTC"}


def build_library(site, scratch):
    for portrait in (HOPPER, COLLINS):
        (folder := scratch / "library" / portrait.name).mkdir(parents=True)
        shutil.copy(portrait.path, folder)
    site.command("library", "build", scratch / "library")
    (library,) = site.records("library", "info")
    return {key: library[key] for key in ("people", "images", "views")}


def enrol_hopper(site, scratch):
    ImageOps.mirror(Image.open(HOPPER.path)).reduce(2).save(mirrored := scratch / "mirrored.jpg")
    site.command("enroll", HOPPER.name, HOPPER.path, mirrored, "--group", "family", "--reason", "Zoë’s aunt, 王")


def calibrate(site, scratch):
    stranger = scenes.record(scratch / "stranger.mp4", scenes.render([Walk(COLLINS, 0.1, 1.2)], 1.5))
    visits = [shutil.copy(stranger, scratch / f"stranger{number}.mp4") for number in range(STRANGERS)]
    (result,) = site.records("calibrate", "--camera", "side door", *visits)
    assert result["saved"], result
    return result["after"]["adjustment"]


def add_accounts(site):
    for name, role in {"ada": "admin", "otto": "operator", "vera": "viewer"}.items():
        site.command("users", "add", name, "--role", role, input=PASSWORDS[name] + "\n")
    site.command("users", "disable", "vera")
    (admin,) = site.records("users", "token", "ada", "--label", "scripts")
    (viewer,) = site.records("users", "token", "otto", "--label", "door screen", "--role", "viewer")
    (revoked,) = site.records("users", "token", "otto", "--label", "lost phone")
    site.command("users", "revoke", revoked["id"])
    (HERE / "yard.key").write_text(site.command("keys", "add", "yard").stdout)
    tokens = {"admin": admin["token"], "viewer": viewer["token"], "revoked": revoked["token"]}
    return {"passwords": PASSWORDS, "tokens": tokens, "keys": site.records("keys", "list")}


def watch_and_review(site, scratch, token):
    """Every destination refuses connections meanwhile, which leaves the alert about Hopper waiting."""
    walks = [Walk(HOPPER, 0.5, 2.5), Walk(COLLINS, 4.5, 2.5, across=(0.7, 0.45))]
    (scratch / "node").mkdir()
    scenes.record(scratch / "node/hall.mp4", scenes.render(walks, 12))
    with socket.socket() as deaf, Installation(scratch / "node", **same_clock(site)) as node:
        deaf.bind(("127.0.0.1", 0))
        port = free_port()
        settings = re.sub(r":(8080|8554|1883|9093)\b", f":{deaf.getsockname()[1]}", SETTINGS)
        settings = settings.replace("7746", str(port)).replace(":9747", f":{free_port()}")
        site.home.config.write_text(settings.replace("/var/log/doppeld", str(scratch)))
        matcher = site.start("match")
        joining = ("--matcher", f"127.0.0.1:{port}", "--key", HERE / "yard.key")
        node.start("rank", *joining)
        matcher.wait_for_log("A worker has joined")
        capture = node.start("capture", *joining)
        matcher.wait_for_events("unknown")
        site.command("enroll", COLLINS.name, COLLINS.path, "--group", "barred", "--expires", "2099-01-31")

        def matches(portrait):
            return [
                event["id"] for event in matcher.of_type("match") if event["data"]["person"]["name"] == portrait.name
            ]

        rejected, confirmed = wait_for(lambda: matches(COLLINS))[0], matches(HOPPER)[0]
        capture.stop()
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=matcher.console_url, headers=headers, trust_env=False, timeout=60) as api:
            api.put(f"/api/events/{confirmed}/rating", json={"rating": 5}).raise_for_status()
            api.put(f"/api/events/{confirmed}/hold", json={"reason": "asked for by the insurer"}).raise_for_status()
            api.put(f"/api/events/{rejected}/rating", json={"rating": 1}).raise_for_status()
            correction = api.post(f"/api/events/{rejected}/correction", json={"insist": True}).raise_for_status()
            found = inventory(api)
        assert matcher.stop() == 0
    site.home.config.write_text(SETTINGS)
    return {"waiting_alert": confirmed, "correction": correction.json()["photo_id"], **found}


def same_clock(site):
    return {key: site.environment[key] for key in ("PYTHONPATH", "TZ")}


def inventory(api):
    """What the release itself says that the home holds, less what is derived and may rightly change."""

    def get(path):
        return api.get(f"/api/{path}").raise_for_status()

    def without(record, *keys):
        return {key: value for key, value in record.items() if key not in keys}

    people = [get(f"people/{person['id']}").json() for person in get("people").json()]
    events = [without(record, "cursor") for record in get("events").json()]
    for profile in people:
        profile["person"] = without(profile["person"], "expires_soon", "last_event")
    for record in events:
        record["event"]["data"] = without(record["event"]["data"], "score", "evidence", "position", "decided_at")
    pictures = [f"photos/{photo['id']}" for profile in people for photo in profile["photos"]]
    pictures += [f"events/{each['event']['id']}/snapshots/{n}" for each in events for n in range(each["snapshots"])]
    return {
        "people": people,
        "events": events,
        "pictures": {path: hashlib.sha256(get(path).content).hexdigest() for path in pictures},
        "cameras": [
            {key: each[key] for key in ("name", "zones", "masks")} for each in get("cameras").json()["cameras"]
        ],
        "lists": {path: get(path).json() for path in ("groups", "users", "tokens", "audit")},
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
