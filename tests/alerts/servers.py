"""Real receivers on loopback, and a home with alert delivery running in it."""

import contextlib
import email
import email.policy
import getpass
import io
import json
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import tomlkit
from jsonschema import Draft202012Validator
from paho.mqtt import client as paho
from PIL import Image
from prometheus_client import CollectorRegistry

from doppeld.alerts.delivery import Delivery
from doppeld.config.reading import parse_config
from doppeld.status import CameraStatus, Status
from doppeld.store.database import Store
from doppeld.store.faces import StoredFace
from doppeld.store.people import ensure_person, update_person
from doppeld.store.writer import Writer
from rig import free_port, is_listening, new_event, wait_for

CONFIG = Path(__file__).parents[2] / "config"
EVENT_SCHEMA = Draft202012Validator(
    json.loads((CONFIG / "event.schema.json").read_text()), format_checker=Draft202012Validator.FORMAT_CHECKER
)
AWKWARD = 'Zoë "O\'Neil" / 王 #1 <b>'
SECRET = "whsec_" + "c2lnbmluZyBrZXkgZm9yIHRoZXNlIHRlc3Rz"


def _jpeg():
    Image.new("RGB", (32, 32), "navy").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


JPEG = _jpeg()


class Site:
    """Does what the matcher does around `Delivery`."""

    def __init__(self, home):
        home.create()
        self.home, self.store, self.delivery = home, Store(home, create=True), None
        self.status = Status(cameras={"front": CameraStatus("up")}, workers=1, looped_at=float("inf"))

    def open(self, **alerts):
        """Events are queued, but nothing is sent."""
        self.stop()
        self.registry = CollectorRegistry()
        self.writer = Writer(self.store, self._configure(alerts).retention)
        self.delivery = Delivery(self.writer, self.config, self.status, self.registry)
        self.writer.start()

    def start(self, **alerts):
        self.open(**alerts)
        self.delivery.start()

    def reload(self, **alerts):
        self.delivery.reconfigure(self._configure(alerts))

    def stop(self):
        if self.delivery:
            self.delivery.stop()
            self.writer.stop()
            self.delivery = None

    def _configure(self, alerts):
        zones = dict.fromkeys(("porch", "drive"), ((0, 0), (1, 0), (1, 1)))
        cameras = {name: {"source": "unused.mp4", "zones": zones} for name in ("front", "back")}
        self.config = parse_config(tomlkit.dumps({"cameras": cameras, "alerts": alerts}), self.home.config)
        return self.config

    def person(self, name, group=None):
        with self.store.write():
            person = ensure_person(self.store, name)
            if group:
                update_person(self.store, "test", person, {"group": group})
        return {"id": person, "name": name, "group": group}

    def match(self, name="Ada", group=None, **data):
        return self.record("match", person=self.person(name, group), **data)

    def record(self, kind, at=None, snapshot=JPEG, **data):
        data = {"camera": "front", "track": 1, "box": [0, 0, 50, 60], "score": 4.2, "zones": []} | data
        event = new_event(f"doppeld.{kind}", at or time.time(), {k: v for k, v in data.items() if v is not None})
        new = self.delivery.route(event, [StoredFace(b"", snapshot)], time.time())
        self.writer.submit(new)
        wait_for(lambda: self.writer.flush(0.1) or self.writer.problem())
        self.delivery.release(new)
        return event

    def waiting(self, event=None):
        """The destinations of the deliveries in the outbox."""
        rows = self.store.db.execute(
            "SELECT destination FROM deliveries WHERE ?1 IS NULL OR event_id = ?1", (event and event["id"],)
        )
        return sorted(row[0] for row in rows)

    def metric(self, name, **labels):
        return self.registry.get_sample_value(name, labels)


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes
    status: int
    at: float


class Receiver:
    """An HTTP server. `answer` gives a request's status, or its status and headers."""

    def __init__(self):
        self.port, self.requests, self._server = free_port(), [], None
        self.url = f"http://127.0.0.1:{self.port}/hook"
        self.answer = lambda body: 204

    def start(self, tls=None):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                length = int(self.headers.get("content-length", 0))
                if len(body := self.rfile.read(length)) < length:
                    return
                answer = receiver.answer(body)
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                sent = {name.lower(): value for name, value in self.headers.items()}
                receiver.requests.append(Request(self.command, self.path, sent, body, status, time.monotonic()))
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()

            do_GET = do_POST = do_OPTIONS = handle_any

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.handle_error = lambda *_: None
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.both)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def webhook(self, **settings):
        return {"type": "webhook", "url": self.url} | settings

    @property
    def taken(self):
        return [json.loads(request.body) for request in self.requests if request.status < 300 and request.body]

    def wait_for(self, count):
        wait_for(lambda: len(self.taken) >= count, lambda: f"{count} requests: {self.requests}")
        return self.taken


class Mailbox:
    def __init__(self):
        self.messages = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return "550 No such user" if address.startswith("gone@") else "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextlib.contextmanager
def serving(command, port):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: process.poll() is not None or is_listening(port), command[0])
            assert process.poll() is None, f"{command} ended"
            yield
        finally:
            process.terminate()


class Mosquitto(contextlib.ExitStack):
    """It keeps sessions and retained messages over a restart. Other listeners can be added beside the open one."""

    def __init__(self, program, folder):
        super().__init__()
        self._program, self.folder, self.port = program, folder, free_port()
        self._running = self.enter_context(contextlib.ExitStack())

    def start(self, *more_settings):
        settings = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            "persistence true",
            f"persistence_location {self.folder}/",
            "max_queued_messages 0",
            f"listener {self.port} 127.0.0.1",
            "allow_anonymous true",
            *more_settings,
        ]
        (config := self.folder / "mosquitto.conf").write_text("\n".join(settings) + "\n")
        self._running.enter_context(serving([self._program, "-c", config], self.port))
        return self

    def stop(self):
        self._running.close()

    def destination(self, **settings):
        return {"type": "mqtt", "url": f"mqtt://127.0.0.1:{self.port}"} | settings

    def subscribe(self):
        """A list that fills with every message, retained ones first."""
        messages, subscribed = [], threading.Event()
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, f"reader{time.time_ns()}", clean_session=False)
        client.on_connect = lambda *_: subscribed.is_set() or client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: messages.append(message)
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        self.callback(client.loop_stop)
        self.callback(client.disconnect)
        wait_for(subscribed.is_set, "the subscription")
        client.publish("end-of-retained", qos=1)
        wait_for(lambda: any(message.topic == "end-of-retained" for message in messages), "the retained messages")
        return messages

    def retained(self):
        return {message.topic: message.payload for message in self.subscribe() if message.retain}


def payloads(messages, ending):
    return [json.loads(message.payload) for message in messages if message.topic.endswith(ending) and message.payload]
