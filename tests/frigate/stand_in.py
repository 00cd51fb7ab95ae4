"""Frigate's API and messages, as its api/{app,auth,event}.py and track/ make them in 0.16 and later."""

import contextlib
import http.server
import json
import math
import re
import secrets
import ssl
import threading
import time

import paho.mqtt.client as paho

from rig import free_port

DETECT = (320, 240)
"""Neither the size nor the shape of the restream."""
CLOCK_ERROR = -437.0
USERS = {"admin": ("frigate's pässword", "admin"), "guest": ("guest password", "viewer")}
PREFIX = "home/nvr"


def camera(path, *roles, **more):
    inputs = [{"path": path, "roles": roles}]
    return {"enabled": True, "detect": {"width": DETECT[0], "height": DETECT[1]}, "ffmpeg": {"inputs": inputs}, **more}


CONFIG = {
    "mqtt": {"enabled": True, "host": "mqtt", "port": 1883, "topic_prefix": PREFIX},
    "face_recognition": {"enabled": True},
    "go2rtc": {"streams": {"hall_main": ["rtsp://*:*@192.0.2.7/1"], "yard_hd": "rtsp://*:*@192.0.2.8/1"}},
    "cameras": {
        "hall": camera("rtsp://127.0.0.1:8554/hall_main?video", "record", "detect"),
        "shed": camera("rtsp://*:*@192.0.2.9/1", "detect", live={"streams": {"shed": "shed"}}),
        "yard": camera("rtsp://*:*@192.0.2.8/2", "detect", live={"streams": {"Main": "yard_hd"}}),
    },
}


def message(kind, frigate_id, frame_time, shares, camera="hall", **more):
    """``shares`` are the box's left, top, right and bottom, as shares of the picture."""
    box = [round(min(max(share, 0), 1) * side) for share, side in zip(shares, DETECT * 2, strict=True)]
    after = {
        "id": frigate_id,
        "camera": camera,
        "label": "person",
        "sub_label": None,
        "false_positive": False,
        "frame_time": frame_time + CLOCK_ERROR,
        "box": box,
        "stationary": False,
        "position_changes": 1,
        "end_time": time.time() + CLOCK_ERROR if kind == "end" else None,
        "path_data": [],
        **more,
    }
    return json.dumps({"type": kind, "before": after, "after": after}).encode()


class Frigate(contextlib.AbstractContextManager):
    def __init__(self, broker_port, certificate=None):
        self.port, self._broker_port, self._certificate = free_port(), broker_port, certificate
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.port}"
        self.sub_labels, self.sessions = {}, {}
        """By event, and each token's role."""
        self.review_item, self._is_reviewing = {}, False
        """The names in it, by event. While it is open it loses none, as in review/maintainer.py."""
        self.written, self.logins, self.requests = [], 0, 0
        self.answering = threading.Event()
        self.answering.set()
        self.is_unrouted = False
        """As when a reverse proxy answers for a container that has stopped."""
        self._server, self._tracked = None, {}

    def start(self):
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), _Api)
        self._server.frigate = self
        if self._certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._certificate.file, self._certificate.key)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self._mqtt = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._mqtt.reconnect_delay_set(1, 1)
        self._mqtt.connect("127.0.0.1", self._broker_port)
        self._mqtt.loop_start()
        self._mqtt.publish(f"{PREFIX}/available", "online", qos=1, retain=True).wait_for_publish(30)
        return self

    def stop(self):
        self.answering.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._mqtt.publish(f"{PREFIX}/available", "offline", retain=True)
            self._mqtt.disconnect()
            self._mqtt.loop_stop()
        self._server, self._tracked = None, {}

    def __exit__(self, *_):
        self.stop()

    def settings(self, **more):
        login = {"username": "admin", "password": USERS["admin"][0]}
        broker = {"url": f"mqtt://127.0.0.1:{self._broker_port}"}
        return {"url": self.url, **login, "topic_prefix": PREFIX, "broker": broker, **more}

    def publish(self, payload):
        self._mqtt.publish(f"{PREFIX}/events", payload)

    def open_review_item(self):
        self._is_reviewing = True

    def end_review_item(self):
        self._is_reviewing = False
        data = {"detections": list(self.sub_labels), "sub_labels": list(self.review_item.values())}
        self._mqtt.publish(f"{PREFIX}/reviews", json.dumps({"type": "end", "after": {"data": data}}))

    def see(self, boxes):
        """One frame's people, by a word that ends their id. A move is published only once it is large enough."""
        now = time.time()
        for who in self._tracked.keys() - boxes.keys():
            frigate_id, _, seen_at, box = self._tracked.pop(who)
            self.publish(message("end", frigate_id, seen_at, box))
        for who, box in boxes.items():
            frigate_id, told, _, _ = self._tracked.get(who, (f"{now + CLOCK_ERROR:.6f}-{who}", None, 0, 0))
            self.sub_labels.setdefault(frigate_id, None)
            feet = (box[0] + box[2]) / 2, box[3]
            if not told or math.dist(told, feet) >= 0.05 * math.hypot(*DETECT) / max(DETECT):
                self.publish(message("update" if told else "new", frigate_id, now, box))
                told = feet
            self._tracked[who] = frigate_id, told, now, box

    def answer(self, method, path, headers, body):
        self.requests += 1
        self.answering.wait()
        if self.is_unrouted:
            return 404, "404 page not found", {}
        if (method, path) == ("POST", "/api/login"):
            password, role = USERS.get(body["user"], (None, None))
            if body["password"] != password:
                return 401, {"message": "Login failed"}, {}
            self.logins += 1
            self.sessions[token := secrets.token_hex()] = role
            return 200, "", {"Set-Cookie": f"frigate_token={token}; HttpOnly; Path=/; SameSite=lax; Secure"}
        if not (role := self.sessions.get(headers.get("Cookie", "").removeprefix("frigate_token="))):
            return 401, "", {}
        if method == "GET" and path in ("/api/config", "/api/profile"):
            return 200, CONFIG if path == "/api/config" else {"username": "someone", "role": role}, {}
        event = method == "POST" and re.fullmatch(r"/api/events/([^/]+)/sub_label", path)
        if event and role != "admin":
            return 403, {"detail": "Role viewer not authorized. Required: admin"}, {}
        if not event or event[1] not in self.sub_labels:
            return 404, {"success": False}, {}
        if len(body["subLabel"]) > 100 or not 0 < body.get("subLabelScore", 1) <= 1:
            return 422, {"detail": []}, {}
        self.sub_labels[event[1]] = body["subLabel"] or None
        names = {frigate_id: name for frigate_id, name in self.sub_labels.items() if name}
        self.review_item = self.review_item | names if self._is_reviewing else names
        self.written.append((event[1], body["subLabel"]))
        return 200, {"success": True}, {}


class _Api(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, answer, headers = self.server.frigate.answer(self.command, self.path, self.headers, body)
        content = json.dumps(answer).encode()
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
