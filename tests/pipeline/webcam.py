"""An HTTP camera on loopback, with the habits of cheap firmware."""

import contextlib
import http.server
import itertools
import ssl
import subprocess
import threading
import time
from collections import Counter
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import cv2

from doppeld.capture.errors import SourceError
from doppeld.capture.source import VideoSource
from doppeld.tools.scenes import FPS
from doppeld.transport.wire import CameraPlan


def jpegs(frames):
    return [cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes() for frame in frames]


def first_packet(source, **settings):
    """The reason why there is none, else None."""
    try:
        with contextlib.closing(VideoSource(CameraPlan("", source, **settings))) as camera:
            next(camera.packets())
    except SourceError as error:
        return error.reason
    return None


def proper_part(picture):
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(picture), picture)


class Certificate(NamedTuple):
    file: str
    key: str
    fingerprint: str
    """As openssl prints it."""


def make_certificate(openssl, path, names="DNS:camera.invalid", days=1, issuer=None):
    def run(*arguments):
        return subprocess.run([openssl, *map(str, arguments)], check=True, capture_output=True, text=True).stdout

    key, request = path.with_suffix(".key"), path.with_suffix(".csr")
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    extensions = ["-addext", f"subjectAltName={names}", "-addext", f"basicConstraints=CA:{str(not issuer).upper()}"]
    run("req", "-new", *new_key, "-subj", f"/CN={path.stem}", *extensions, "-out", request)
    signer = ["-CA", issuer.file, "-CAkey", issuer.key] if issuer else ["-key", key]
    run("x509", "-req", "-in", request, *signer, "-days", days, "-copy_extensions", "copy", "-out", path)
    printed = run("x509", "-in", path, "-noout", "-fingerprint", "-sha256")
    return Certificate(str(path), str(key), printed.partition("=")[2].strip())


class Webcam(http.server.ThreadingHTTPServer):
    """Serves ``/snapshot`` and ``/stream``. The query sets its habits: delay, warm_up, pause, frames and busy_every."""

    def __init__(self, pictures, part=proper_part, certificate=None, content_type="multipart/x-mixed-replace"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pictures, self.part, self.content_type, self.working = pictures, part, content_type, True
        self.requests, self.sent, self.hosts = Counter(), Counter(), set()
        self._scheme = "https" if certificate else "http"
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(certificate.file, certificate.key)
            self.socket = self.tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path):
        return f"{self._scheme}://127.0.0.1:{self.server_port}/{path}"

    def __exit__(self, *_):
        self.working = False
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        webcam, url = self.server, urlsplit(self.path)
        habits = {key: float(value) for key, value in parse_qsl(url.query)}
        webcam.requests[self.path] += 1
        webcam.hosts.add(self.headers["Host"])
        time.sleep(habits.get("delay", 0))
        with contextlib.suppress(OSError):
            if not webcam.working or webcam.requests[self.path] % habits.get("busy_every", 1e9) == 0:
                self.send_error(503)
            elif url.path == "/snapshot":
                picture = self._next_picture()
                self._begin({"Content-Type": "image/jpeg", "Content-Length": len(picture)})
                self.wfile.write(picture)
            else:
                self._begin({"Content-Type": f"{webcam.content_type}; boundary=frame"})
                time.sleep(habits.get("warm_up", 0))
                for _ in itertools.takewhile(lambda _: webcam.working, range(int(habits.get("frames", 1e9)))):
                    self.wfile.write(webcam.part(self._next_picture()))
                    time.sleep(habits.get("pause", 1 / FPS))

    def _begin(self, headers):
        self.send_response(200)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _next_picture(self):
        self.server.sent[self.path] += 1
        return self.server.pictures[(self.server.sent[self.path] - 1) % len(self.server.pictures)]

    def log_message(self, *_):
        pass
