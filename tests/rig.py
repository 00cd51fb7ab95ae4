"""Real parts for tests and benchmarks: a home, a running daemon, an RTSP server."""

import base64
import contextlib
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import av
import httpx
import psutil
import tomlkit
from prometheus_client.parser import text_string_to_metric_families

from doppeld.events import envelope
from doppeld.home import Home

DOPPELD = [sys.executable, "-m", "doppeld"]


def wait_for(condition, what="the condition", timeout=90.0):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return value


def new_event(type, happened_at, data):
    return {**envelope(happened_at, data.get("camera")), "type": type, "data": data}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Installation(contextlib.ExitStack):
    """A home, and the command line on it. Leaving it stops what it started."""

    def __init__(self, path, **environment):
        super().__init__()
        self.home = Home(path)
        self.environment = {**os.environ, "DOPPELD_HOME": str(path), **environment}

    def copy(self, path):
        shutil.copytree(self.home.path, path, copy_function=_link_if_unchanging)
        copy = Installation(path)
        copy.configure()
        return copy

    def configure(self, **settings):
        """Replace doppeld.toml. Unless told otherwise, metrics take a free port and the console is off."""
        self.home.config.write_text(tomlkit.dumps({"metrics": {"port": 0}, "console": {"enabled": False}} | settings))

    def command(self, *arguments, check=True, **options):
        done = subprocess.run(
            [*DOPPELD, *map(str, arguments)], env=self.environment, capture_output=True, text=True, **options
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def records(self, *arguments):
        return [json.loads(line) for line in self.command(*arguments, "--json").stdout.splitlines()]

    def refusal(self, *arguments):
        """The one line with which a command fails."""
        done = self.command(*arguments, check=False)
        assert done.returncode != 0
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    def start(self, *arguments, prefix=()):
        return self.enter_context(Daemon([*prefix, *DOPPELD, *map(str, arguments), "--json"], self.environment))

    def run(self, *sources):
        """`doppeld run`, once it is ready."""
        daemon = self.start("run", *sources)
        daemon.wait_for_log("^Ready")
        return daemon


def _link_if_unchanging(source, target):
    (os.link if source.endswith((".library", ".onnx")) else shutil.copy2)(source, target)


class Daemon(contextlib.AbstractContextManager):
    """A long-running command, with its events and its log as they come."""

    def __init__(self, command, environment):
        self.process = subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.events, self.log = [], []
        self._readers = [
            threading.Thread(target=lambda: _collect(self.process.stdout, json.loads, self.events), daemon=True),
            threading.Thread(target=lambda: _collect(self.process.stderr, str.rstrip, self.log), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == f"doppeld.{kind}"]

    def wait_for_events(self, kind, count=1):
        self._wait(lambda: len(self.of_type(kind)) >= count, f"{count} {kind} events")
        return self.of_type(kind)

    def wait_for_log(self, pattern):
        return self._wait(lambda: re.search(pattern, "\n".join(self.log), re.MULTILINE), f"{pattern!r} in the log")

    def _wait(self, condition, what):
        wait_for(lambda: condition() or not self._readers[1].is_alive(), lambda: f"{what}: {self.log} {self.events}")
        value = condition()
        assert value, f"it ended without {what}: {self.log}"
        return value

    @property
    def metrics_url(self):
        self.wait_for_log("^Metrics: ")
        return [line for line in self.log if line.startswith("Metrics: ")][-1].split()[1]

    @property
    def console_url(self):
        return self.wait_for_log(r"^Console: (\S+)")[1]

    def get(self, path):
        return httpx.get(self.metrics_url.removesuffix("/metrics") + path, trust_env=False, timeout=30)

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def stages(self, name=None):
        """The child processes that run the named stage, or any."""
        found = []
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error):
                if child.cmdline() and (name is None or name in child.cmdline()):
                    found.append(child)
        return found

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        status = self.process.wait(30)
        for reader in self._readers:
            reader.join(10)
        return status

    def __exit__(self, *_):
        self.stop()


def _collect(stream, parse, collected):
    with stream:
        for line in stream:
            collected.append(parse(line))


class RtspServer(contextlib.AbstractContextManager):
    """mediamtx on loopback, and threads that play recordings into it in real time."""

    def __init__(self, program, folder):
        self._program, self._config = program, folder / "mediamtx.yml"
        self.port, self.process = free_port(), None
        self._closing = threading.Event()

    def start(self, transports=("tcp",), login=None, **more):
        """With a ``login`` of user and password, reading needs it. ``more`` are mediamtx's own settings."""
        anyone = {"user": "any", "permissions": [{"action": "publish"}] + [{"action": "read"}] * (login is None)}
        users = [anyone]
        if login:
            users.append({"user": login[0], "pass": _hashed(login[1]), "permissions": [{"action": "read"}]})
        rtp = free_port() // 2 * 2
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtpAddress": f"127.0.0.1:{rtp}",
            "rtcpAddress": f"127.0.0.1:{rtp + 1}",
            "rtspTransports": list(transports),
            "writeQueueSize": 8192,
            "authInternalUsers": users,
            "paths": {"all_others": {}},
        }
        self._transport = transports[0]
        self._config.write_text(json.dumps(settings | more))
        self.process = subprocess.Popen([self._program, self._config], stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port), "mediamtx")
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def url(self, path="camera", login=""):
        return f"rtsp://{login and login + '@'}127.0.0.1:{self.port}/{path}"

    def play(self, videos, path="camera", tamper=lambda packet: packet):
        """Publish the videos back to back, reconnecting if the server restarts. Returns the thread."""
        player = threading.Thread(target=self._play, args=(iter(videos), self.url(path), tamper), daemon=True)
        player.start()
        return player

    def _play(self, videos, url, tamper):
        while not self._closing.is_set():
            options = {"rtsp_transport": self._transport}
            with contextlib.suppress(av.FFmpegError), av.open(url, "w", "rtsp", options, timeout=5) as server:
                self._publish(videos, server, tamper)
                return
            self._closing.wait(0.3)

    def _publish(self, videos, server, tamper):
        began, offset, output = time.monotonic(), 0.0, None
        for video in videos:
            with av.open(str(video)) as clip:
                stream = clip.streams.video[0]
                output = output or server.add_stream_from_template(stream)
                shift = round(offset / stream.time_base)
                for packet in clip.demux(stream):
                    if packet.size:
                        packet.pts += shift
                        packet.dts = None if packet.dts is None else packet.dts + shift
                        offset = max(offset, float(packet.pts * stream.time_base + 1 / stream.guessed_rate))
                        due = float((packet.dts or packet.pts) * stream.time_base)
                        if self._closing.wait(began + due - time.monotonic()):
                            return
                        packet.stream = output
                        server.mux(tamper(packet))

    def __exit__(self, *_):
        self._closing.set()
        self.stop()


def _hashed(password):
    """mediamtx allows only some characters in a plain password."""
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
