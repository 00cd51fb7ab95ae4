"""Downloading the models from a local stand-in for the hub, and running from a built wheel."""

import hashlib
import http.server
import os
import site
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from doppel.errors import DoppelError
from doppel.models.packs import PACKS
from doppel.models.zoo import ZooFile
from doppeld.installation import downloads
from doppeld.tools import scenes
from rig import Installation

ROOT = Path(__file__).resolve().parents[2]
WEIGHTS = bytes(range(256)) * 100
MODEL = ZooFile("model.onnx", hashlib.sha256(WEIGHTS).hexdigest(), "maker/model")


class Hub(http.server.BaseHTTPRequestHandler):
    """Like the real one, it redirects to where the content is."""

    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path.removeprefix("/content"))
        if self.server.fault == "silent":
            self.rfile.read(1)
        elif content is None:
            self.send_error(404)
        elif self.path.startswith("/content"):
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write({"cut short": content[:100], "altered": content[::-1]}.get(self.server.fault, content))
        else:
            self.send_response(302)
            self.send_header("Location", f"/content{self.path}")
            self.end_headers()

    def log_message(self, *_):
        pass


def address(file):
    return f"/{file.repository}/resolve/main/{file.name}"


@pytest.fixture
def hub(monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked, server.fault = {}, [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("DOPPELD_MODELS_DIR", raising=False)
        yield server
        server.shutdown()


@pytest.fixture
def small_pack(hub, monkeypatch):
    monkeypatch.setitem(PACKS, "small", replace(PACKS["opencv"], files=(MODEL,)))
    hub.files[address(MODEL)] = WEIGHTS
    return "small"


def test_a_model_is_downloaded_once(hub, small_pack, tmp_path):
    for _ in range(2):
        downloads.fetch_pack(small_pack, tmp_path)
    assert (tmp_path / MODEL.name).read_bytes() == WEIGHTS
    assert hub.asked == [address(MODEL), f"/content{address(MODEL)}"]


@pytest.mark.parametrize(
    ("fault", "complaint"), [("altered", "SHA-256"), ("cut short", "cannot download"), ("silent", "timed out")]
)
def test_a_failed_download_leaves_no_file(hub, small_pack, tmp_path, fault, complaint):
    hub.fault = fault
    with pytest.raises(DoppelError, match=complaint):
        downloads.fetch_pack(small_pack, tmp_path)
    assert not list(tmp_path.iterdir())


def test_init_downloads_the_preferred_pack(hub, shared, tmp_path):
    hub.files |= {address(file): (shared / "models" / file.name).read_bytes() for file in PACKS["opencv"].files}
    fresh = Installation(tmp_path / "home")
    assert fresh.records("init")[0]["pack"] == "opencv"
    assert all(file.read(fresh.home.models) for file in PACKS["opencv"].files)


def test_without_the_hub_init_takes_the_builtin_pack_unless_told_otherwise_and_keeps_to_it(hub, tmp_path):
    fresh = Installation(tmp_path / "home")
    assert "HTTP 404" in fresh.refusal("init", "--models", "opencv")
    assert "Taking the builtin models" in fresh.command("init").stderr
    hub.asked.clear()
    assert fresh.records("init")[0]["pack"] == "builtin"
    assert not hub.asked


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(installation, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    for package in (ROOT / "library/doppel", ROOT / "daemon/doppeld"):
        for file in package.rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                assert (tmp_path / "site" / file.relative_to(package.parent)).read_bytes() == file.read_bytes()

    # With -S, Python ignores the .pth file through which the checkout is installed.
    paths = os.pathsep.join([str(tmp_path / "site"), *site.getsitepackages()])
    command = [sys.executable, "-S", "-m", "doppeld", "enroll", scenes.COLLINS.name, scenes.COLLINS.path]
    subprocess.run(command, cwd=tmp_path, env=installation.environment | {"PYTHONPATH": paths}, check=True)
    assert len(installation.records("people")) == 2
