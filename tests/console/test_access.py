"""Who gets in, and who may do what."""

import re
import socket
import ssl
import subprocess

import httpx
import pytest

from console.support import PASSWORD, hopper, traces
from doppel.errors import DoppelError
from doppeld.config import Config
from doppeld.config.console import Console
from doppeld.config.reading import parse_config
from doppeld.status import Status
from doppeld.store import audit, users
from doppeld.web import attempts, pages
from doppeld.web.guard import COOKIE, MAX_BODY_BYTES, MAX_UPLOAD_BYTES
from doppeld.web.server import WebServer

ROUTES = {
    None: "POST /api/setup, POST /api/login, GET /, GET /login, GET /setup",
    "viewer": """GET /alerts, GET /alerts/{}, GET /live, GET /live/{}, GET /people, GET /people/{}, GET /account,
        GET /people/groups, GET /api/groups,
        GET /api/openapi.json, DELETE /api/login, PUT /api/password, GET /api/tokens, POST /api/tokens,
        DELETE /api/tokens/{}, GET /api/people, GET /api/people/{}, GET /api/photos/{}, GET /api/events,
        GET /api/events/stream, GET /api/events/{}, GET /api/events/{}/snapshots/{}, GET /api/events/{}/lists,
        GET /api/cameras, GET /api/frigate, GET /api/cameras/outcomes, GET /api/cameras/{}/preview""",
    "operator": """GET /compare, POST /api/people, POST /api/people/import, PATCH /api/people/{}, DELETE /api/people/{},
        DELETE /api/photos/{}, GET /api/events.csv, PUT /api/events/{}/rating, PUT /api/events/{}/hold,
        DELETE /api/events/{}/hold, POST /api/events/{}/correction, POST /api/events/{}/enrolment, POST /api/verify,
        POST /api/blind-test, GET /api/blind-test, POST /api/blind-test/answers, DELETE /api/events/{}""",
    "admin": """POST /api/events/{}/mask,
        GET /users, GET /audit, GET /api/users, POST /api/users, PATCH /api/users/{}, GET /api/audit,
        GET /api/people/{}/export, POST /api/cameras, POST /api/cameras/test, PUT /api/cameras/{}/areas,
        DELETE /api/cameras/{}, PUT /api/groups/{}, POST /api/onvif/search, POST /api/onvif/streams,
        PUT /api/frigate, DELETE /api/frigate, GET /api/frigate/cameras, POST /api/frigate/cameras""",
}
LEAST_ROLE = {route.strip(): role for role, routes in ROUTES.items() for route in routes.split(",")}


def status(client, route):
    method, path = route.replace("{}", "99").split()
    with client.stream(method, path) as reply:
        return 401 if reply.headers.get("location", "").startswith("/login") else reply.status_code


def test_every_route_refuses_the_wrong_role(console):
    described = console.viewer.get("/api/openapi.json").json()["paths"]
    served = [f"{method.upper()} {path}" for path, methods in described.items() for method in methods]
    served += [f"GET {route.path}" for route in pages.router.routes] + ["GET /api/openapi.json"]
    assert {re.sub(r"{.*?}", "{}", route) for route in served} == set(LEAST_ROLE)

    forged = console.client("doppeld_forged")
    for route, least in LEAST_ROLE.items():
        for stranger in (console.nobody, forged):
            assert (status(stranger, route) == 401) == (least is not None), route
        for rank, role in enumerate(users.ROLES):
            answer = status(getattr(console, role), route)
            if least and rank < users.ROLES.index(least):
                assert answer == 403, (route, role)
            else:
                assert answer in (200, 204, 303, 404, 422), (route, role)


def test_the_first_admin_needs_the_secret_from_the_log(store, caplog):
    caplog.set_level("INFO")
    server = WebServer(store, Config(console=Console(port=0)), Status())
    server.start()
    with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as client:
        setup = {"name": "ada", "password": PASSWORD, "secret": re.search(r"/setup#(\S+)", caplog.text)[1]}
        assert client.post("/api/setup", json=setup | {"secret": ""}).status_code == 403
        assert client.post("/api/setup", json=setup | {"password": "short"}).status_code == 422
        assert client.post("/api/setup", json=setup).json()["role"] == "admin"
        assert client.get("/api/users").status_code == 200
        client.cookies.clear()
        assert client.post("/api/setup", json=setup | {"name": "eve"}).status_code == 403
    server.stop()
    assert server.url.startswith("http://127.0.0.1:")


def test_guessing_is_limited_and_the_limit_lapses(console, monkeypatch):
    def log_in(name, password):
        return console.client().post("/api/login", json={"name": name, "password": password})

    assert [log_in("ADMIN", "guess").status_code for _ in range(6)] == [403] * 5 + [429]
    assert log_in("admin", PASSWORD).status_code == 429
    assert log_in("viewer", PASSWORD).status_code == 200
    assert log_in("my secret, in the wrong field", "x").json() == {"detail": "wrong name or password"}
    assert not traces(console.home, ["my secret"])
    monkeypatch.setattr(attempts, "WINDOW_SECONDS", 0)
    assert log_in("admin", PASSWORD).status_code == 200


def test_guesses_spread_over_users_or_addresses_are_limited_too():
    limit = attempts.Attempts()
    assert sum(limit.allow(f"user {number}", "one address") for number in range(99)) == 30
    assert sum(limit.allow("one user", f"address {number}") for number in range(99)) == 30


def test_a_login_needs_its_csrf_token_and_origin_to_change_anything(console):
    browser, path = console.log_in("operator"), f"/api/people/{hopper(console.store).id}"
    others = console.log_in("admin").headers["X-CSRF-Token"]
    for headers in (
        {"X-CSRF-Token": ""},
        {"X-CSRF-Token": others},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert browser.patch(path, json={"group": "a"}, headers=headers).status_code == 403
    assert hopper(console.store).group is None
    assert browser.patch(path, json={"group": "a"}, headers={"Origin": console.url}).json()["group"] == "a"


def test_host_names_headers_and_cookies(serve):
    console = serve({"allowed_hosts": ["Faces.example"]})
    for host, expected in {
        "rebound.example": 400,
        "faces.example:1": 200,
        "localhost": 200,
        "[::1]:1": 200,
        "[": 400,
    }.items():
        reply = console.viewer.get("/api/people", headers={"Host": host})
        assert reply.status_code == expected, host
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert "unsafe" not in reply.headers["Content-Security-Policy"]
        assert reply.headers["Cache-Control"] == "no-store"
    cookie = console.nobody.post("/api/login", json={"name": "viewer", "password": PASSWORD}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie


def test_bodies_are_limited_whether_or_not_they_declare_a_length(console):
    as_json, as_upload = {"Content-Type": "application/json"}, {"Content-Type": "multipart/form-data; boundary=x"}
    assert console.nobody.post("/api/login", content=b" " * (MAX_BODY_BYTES + 1), headers=as_json).status_code == 413
    assert (
        console.nobody.post("/api/login", content=iter([b" " * MAX_BODY_BYTES] * 2), headers=as_json).status_code == 413
    )
    assert console.nobody.post("/api/login", content=b"[" * 100_000, headers=as_json).status_code in (400, 422)
    assert console.nobody.post("/api/people", content=b"x", headers=as_upload).status_code == 401
    assert console.operator.post("/api/people", files={"photos": bytes(MAX_UPLOAD_BYTES)}).status_code == 413


def test_tokens_are_hashed_limited_and_revocable(console):
    browser = console.log_in("operator")
    made = browser.post("/api/tokens", json={"label": "wall", "role": "viewer"}).json()
    holder = console.client(made["token"])
    assert (holder.get("/api/people").status_code, holder.get("/api/events.csv").status_code) == (200, 403)
    assert browser.post("/api/tokens", json={"label": "more", "role": "admin"}).status_code == 422
    assert holder.post("/api/tokens", json={"label": "child"}).status_code == 403
    assert not traces(console.home, [made["token"], browser.cookies[COOKIE], PASSWORD])
    assert console.viewer.delete(f"/api/tokens/{made['id']}").status_code == 404
    browser.delete(f"/api/tokens/{made['id']}").raise_for_status()
    assert holder.get("/api/people").status_code == 401
    console.admin.patch("/api/users/operator", json={"role": "viewer"}).raise_for_status()
    assert console.operator.get("/api/events.csv").status_code == 403


def test_disabling_a_user_ends_their_logins_tokens_and_streams(console):
    browser = console.log_in("viewer")
    with console.viewer.stream("GET", "/api/events/stream") as stream:
        console.admin.patch("/api/users/viewer", json={"disabled": True}).raise_for_status()
        console.record({"id": "e", "type": "doppeld.camera.up", "time": "2030-01-01T00:00:00Z", "data": {}})
        assert b"data:" not in stream.read()
    assert console.nobody.post("/api/login", json={"name": "viewer", "password": PASSWORD}).status_code == 403
    console.admin.patch("/api/users/viewer", json={"disabled": False}).raise_for_status()
    assert [client.get("/api/people").status_code for client in (browser, console.viewer)] == [401, 401]
    assert console.admin.patch("/api/users/ADMIN", json={"disabled": True}).status_code == 409


def test_logins_end_by_logging_out_by_a_new_password_and_by_time(console):
    leaving, changing, other = (console.log_in("viewer") for _ in range(3))
    secret = leaving.cookies[COOKIE]
    leaving.delete("/api/login").raise_for_status()
    assert users.identify(console.store, secret) is None
    assert changing.put("/api/password", json={"current": "wrong", "password": "a new password"}).status_code == 403
    changing.put("/api/password", json={"current": PASSWORD, "password": "a new password"}).raise_for_status()
    assert [client.get("/api/people").status_code for client in (changing, other)] == [200, 401]
    lapsed = users.start_login(console.store, users.get_user(console.store, "viewer"), hours=-0.001)
    assert users.identify(console.store, lapsed) is None


def test_tls_and_the_refusal_to_serve_a_network_without_it(installation, serve, program):
    with pytest.raises(DoppelError, match="in the clear"):
        parse_config('[console]\nhost = "0.0.0.0"', installation.home.config)
    request = (
        "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), *request.split()], cwd=installation.home.path, check=True, capture_output=True)
    console = serve({"tls_certificate": "cert.pem", "tls_key": "key.pem"})
    trust = ssl.create_default_context(cafile=installation.home.path / "cert.pem")
    login = {"name": "viewer", "password": PASSWORD}
    reply = httpx.post(f"{console.url}/api/login", json=login, verify=trust, trust_env=False, timeout=120)
    assert "Secure" in reply.headers["Set-Cookie"]
    mismatched = parse_config('[console]\ntls_certificate = "key.pem"\ntls_key = "key.pem"', installation.home.config)
    with pytest.raises(DoppelError, match="not a matching"):
        WebServer(console.store, mismatched, Status()).start()


@pytest.mark.parametrize("proxied", [True, False])
def test_a_forwarded_address_is_believed_only_behind_a_proxy(serve, proxied):
    console = serve({"behind_tls_proxy": proxied, "allowed_hosts": ["faces.example"]})
    headers = {"Host": "faces.example", "Origin": "https://faces.example", "X-Forwarded-For": "192.0.2.7"}
    console.nobody.post("/api/login", json={"name": "viewer", "password": "guess"}, headers=headers)
    assert audit.list_entries(console.store)[0].detail == ("from 192.0.2.7" if proxied else "from 127.0.0.1")
    reply = console.nobody.post("/api/login", json={"name": "viewer", "password": PASSWORD}, headers=headers)
    assert ("Secure" in reply.headers["Set-Cookie"]) == proxied


def test_a_taken_port_is_one_line_and_stopping_ends_open_streams(console):
    port = httpx.URL(console.url).port
    with pytest.raises(DoppelError, match="already in use"):
        WebServer(console.store, Config(console=Console(port=port)), Status()).start()
    with console.viewer.stream("GET", "/api/events/stream") as stream:
        console.server.stop()
        assert stream.read().startswith(b"retry:")  # it ends properly: a dropped connection would raise
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_the_users_command(installation, store):
    installation.command("users", "add", "ada", input=f"{PASSWORD}\r\n")
    assert users.check_password(store, "Ada", PASSWORD).role == "admin"
    token = installation.records("users", "token", "ada", "--role", "viewer")[0]
    assert users.identify(store, token["token"]).role == "viewer"
    assert [listed["id"] for listed in installation.records("users")[0]["tokens"]] == [token["id"]]
    installation.command("users", "disable", "ada")
    assert users.identify(store, token["token"]) is None
    assert "no user called 'bob'" in installation.refusal("users", "role", "bob", "admin")
    assert audit.list_entries(store)[0].detail == "ada, disabled"
