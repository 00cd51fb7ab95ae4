"""Cameras through the API."""

import base64
import http.server
import threading
import time

import pytest

from console.support import hopper
from doppeld.config.reading import read_config
from doppeld.status import CameraStatus, LiveTrack
from rig import free_port

SECRET = "p@ss/w#rd"
TRIANGLE = [[0.0, 0.0], [1.0, 0.0], [0.5, 1.0]]


@pytest.fixture
def camera_url(scene):
    """An HTTP camera that wants a password."""

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
            content = scene.read_bytes() if allowed else b""
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/stream"
        server.shutdown()


def test_trying_a_camera_shows_a_picture_or_why_not(console, camera_url):
    def attempt(source, password):
        reply = console.admin.post("/api/cameras/test", json={"source": source, "username": "me", "password": password})
        assert password not in reply.text
        return reply.json()

    working = attempt(camera_url, SECRET)
    assert (working["codec"], working["width"]) == ("h264", 640)
    assert working["picture"].startswith("data:image/jpeg")
    assert "refuses the user name or password" in attempt(camera_url, "not-it")["detail"]
    assert "cannot be reached" in attempt(f"rtsp://127.0.0.1:{free_port()}/", SECRET)["detail"]


def test_only_network_cameras_and_devices_are_taken(console, scene):
    for source in (str(scene), f"file://{scene}", f"concat:{scene}", f"/dev/v4l/by-id/../../..{scene}", ""):
        for path, extra in (("/api/cameras/test", {}), ("/api/cameras", {"name": "x"})):
            assert "must be a URL" in console.admin.post(path, json={"source": source, **extra}).json()["detail"]
    assert SECRET not in console.admin.post("/api/cameras", json={"password": SECRET}).text


@pytest.mark.parametrize(
    "existing", ["", '[cameras.old]\nsource = "/dev/video0"\n[cameras.old.zones]\na = ' + str(TRIANGLE)]
)
def test_changes_reach_the_config_file_and_keep_its_comments(console, existing):
    path, admin, name = console.home.config, console.admin, 'gate/"1"]'
    path.write_text(f"# my notes\n{existing}\n{path.read_text()}")
    camera = {"name": name, "source": "rtsp://camera.invalid/1", "username": "me", "password": SECRET}
    admin.post("/api/cameras", json=camera).raise_for_status()
    assert console.status.reload_wanted.is_set()
    assert admin.post("/api/cameras", json=camera).status_code == 409
    for one in read_config(path).cameras:
        admin.put(
            f"/api/cameras/{one}/areas", json={"zones": {"a.b": TRIANGLE}, "masks": [TRIANGLE]}
        ).raise_for_status()
        assert list(read_config(path).cameras[one].zones) == ["a.b"]
    in_pixels = {"zones": {}, "masks": [[[0, 0], [640, 0], [9, 9]]]}
    assert "not pixels" in admin.put(f"/api/cameras/{name}/areas", json=in_pixels).json()["detail"]

    assert read_config(path).cameras[name].password.get_secret_value() == SECRET
    assert admin.get("/api/cameras").json()["cameras"][-1]["masks"] == [TRIANGLE]
    for shown in ("/api/cameras", "/live", f"/live/{name}", "/api/audit"):
        assert SECRET not in admin.get(shown).raise_for_status().text
    admin.delete(f"/api/cameras/{name}").raise_for_status()
    assert name not in read_config(path).cameras
    assert path.read_text().startswith("# my notes\n")


def test_previews_are_asked_for_only_by_looking_at_one(console):
    track = LiveTrack(7, (1, 2, 3, 4), (10, 0, 0), hopper(console.store).id)
    camera = console.status.cameras["door"] = CameraStatus(state="up", tracks=[track])
    assert console.viewer.get("/api/cameras").json()["cameras"][0]["tracks"][0]["person"] == "Grace Hopper"
    assert camera.preview_until == 0
    asked_at = time.monotonic()
    assert console.viewer.get("/api/cameras/door/preview").status_code == 204
    assert camera.preview_until > asked_at
    camera.preview = b"a JPEG"
    assert console.viewer.get("/api/cameras/door/preview").content == b"a JPEG"
