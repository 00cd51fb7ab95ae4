"""A console served from the test's own process, and the photos and events that tests put into it."""

import contextlib
import io
import re
import subprocess
import sys
import threading
import time

import httpx
import numpy as np
import PIL.Image

from doppel.photos import read_photo
from doppeld.config.console import Retention
from doppeld.config.reading import read_config
from doppeld.status import Status
from doppeld.store import people, users
from doppeld.store.database import Store
from doppeld.store.events import add_event
from doppeld.store.retention import sweep
from doppeld.tools import scenes
from doppeld.web.server import WebServer
from rig import new_event, wait_for

PASSWORD = "correct horse"
HOSTILE = '=cmd|"/c calc"!A1 <img src=x onerror="window.hacked=1"></title>{{7*7}}\'; --'


def photo(*portraits, variant=0, kind="JPEG"):
    """The portraits' heads side by side. Each variant is a little darker."""
    heads = []
    for portrait in portraits:
        top, bottom, left, right = portrait.head
        heads.append(
            np.asarray(PIL.Image.fromarray(read_photo(portrait.path)[top:bottom, left:right]).resize((217, 280)))
        )
    pixels = np.hstack(heads) if heads else np.full((200, 200, 3), 128)
    content = io.BytesIO()
    PIL.Image.fromarray((pixels * (1 - variant / 20)).astype(np.uint8)).save(content, kind)
    return content.getvalue()


def write_folder(folder, people):
    for person, photos in people.items():
        (folder / person).mkdir(parents=True)
        for name, content in photos.items():
            (folder / person / name).write_bytes(content)
    return folder


def hopper(store):
    return people.find_person(store, scenes.HOPPER.name)


def visit(kind, *named, ago=0.0, camera="door", **more):
    """An event as the matcher makes it."""
    data = {"camera": camera, "track": 1, "box": [9, 9, 16, 20], "pose": None, "score": 7.5, "zones": [], **more}
    listed = [{"id": person.id, "name": person.name, "group": person.group} for person in named]
    if kind == "doppeld.match":
        evidence = {
            "frames": 2,
            "margin": None,
            "embedding_similarity": 0.8,
            "list_similarity": 0.6,
            "shared_doppelgangers": [],
        }
        data |= {"person": listed[0], "evidence": evidence}
    elif listed:
        data["candidates"] = [person | {"score": 3.0} for person in listed]
    return new_event(kind, time.time() - ago, data)


def swept(store, retention=None):
    """Sweeps to the end, and waits for the upkeep that goes on behind it."""
    wait_for(lambda: sweep(store, retention or Retention()))
    wait_for(lambda: "upkeep" not in [thread.name for thread in threading.enumerate()])


def traces(home, needles):
    """The files that hold any of these. Another process reads them: closing the database here would drop its locks."""
    search = (
        "import pathlib, sys; needles = [bytes.fromhex(line) for line in sys.stdin];"
        "files = [(path, path.read_bytes()) for path in pathlib.Path(sys.argv[1]).rglob('*') if path.is_file()];"
        "print(*(path.name for path, content in files if any(needle in content for needle in needles)))"
    )
    hexes = "".join(f"{(needle.encode() if isinstance(needle, str) else needle).hex()}\n" for needle in needles)
    done = subprocess.run([sys.executable, "-c", search, home.path], input=hexes, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


class Console(contextlib.ExitStack):
    """It has one user for each role, named after it."""

    def __init__(self, installation, password_hash):
        super().__init__()
        self.home, self.store = installation.home, Store(installation.home)
        self.config, self.status = read_config(self.home.config), Status(workers=1, looped_at=float("inf"))
        with self.store.write() as db:
            db.executemany("INSERT INTO users VALUES (?1, ?1, ?2, 0)", [(role, password_hash) for role in users.ROLES])
        self.server = WebServer(self.store, self.config, self.status)
        self.server.start()
        self.callback(self.server.stop)
        self.url = self.server.url
        self.nobody = self.client()
        self.viewer, self.operator, self.admin = (self.client(self.token(role)) for role in users.ROLES)

    def token(self, name, role=None):
        return users.add_token(self.store, "test", name, "test", role)[1]

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.enter_context(
            httpx.Client(base_url=self.url, headers=headers, verify=False, trust_env=False, timeout=120)
        )

    def log_in(self, name):
        """A client with a cookie and its CSRF token, as a browser has."""
        client = self.client()
        client.post("/api/login", json={"name": name, "password": PASSWORD}).raise_for_status()
        client.headers["X-CSRF-Token"] = re.search(r'name="csrf" content="(\w+)"', client.get("/account").text)[1]
        return client

    def record(self, event, snapshots=()):
        assert add_event(self.store, event, snapshots, self.config.retention)
        self.server.announce(event)
        return event["id"]

    def enrol(self, name, *photos, **fields):
        files = [("photos", (f"{number}.jpg", content)) for number, content in enumerate(photos)]
        return self.operator.post("/api/people", data={"name": name, **fields}, files=files).raise_for_status().json()
