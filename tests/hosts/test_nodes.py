"""Joining a matcher over TCP, here on loopback."""

import contextlib
import subprocess
import sys

import psutil
import pytest
import zmq

from doppeld.tools import scenes
from doppeld.transport import wire
from doppeld.transport.keys import NodeKey
from doppeld.transport.link import Endpoint, Link
from failures.support import next_match
from rig import free_port, wait_for

PASSWORD = "only for the gate"


@pytest.fixture
def address():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def configure(installation, address):
    host, port = address.split(":")
    return lambda **cameras: installation.configure(
        nodes={"enabled": True, "host": host, "port": int(port)}, cameras=cameras
    )


@pytest.fixture
def matcher(installation, configure, scene):
    login = {"username": "viewer", "password": PASSWORD}
    configure(hall={"source": str(scene), "loop": True, "capture": "gate", **login})
    daemon = installation.start("match")
    daemon.wait_for_log("^Metrics")
    return daemon


@pytest.fixture
def link(matcher, address, key):
    with contextlib.closing(Link(Endpoint(f"tcp://{address}", NodeKey.read(key)))) as made:
        yield made


def ask(link, message, kind=wire.Setup):
    link.send(message)
    return wait_for(lambda: next((answer for answer in link.receive(0.1) if isinstance(answer, kind)), None))


def test_nodes_need_only_the_address_and_a_key_and_may_come_and_go(installation, matcher, node, address, key):
    joining = ("--matcher", address, "--key", key)
    capture, first = node.start("capture", *joining), node.start("rank", *joining)
    next_match(matcher, scenes.HOPPER.name)
    (library,) = (path.name for path in installation.home.libraries.iterdir())
    assert (node.home.libraries / library).read_bytes() == (installation.home.libraries / library).read_bytes()

    first.process.kill()
    with (node.home.libraries / library).open("r+b") as file:
        file.truncate(1000)
    second = node.start("rank", *joining)
    second.wait_for_log("Fetching")
    next_match(matcher, scenes.HOPPER.name)
    assert matcher.metric("doppeld_lost_jobs_total", fate="abandoned") == 0

    matcher.process.kill()
    next_match(installation.start("match"), scenes.HOPPER.name)

    installation.command("keys", "revoke", "gate")
    for stage in (capture, second):
        stage.wait_for_log("does not allow this key")
        assert stage.process.wait(60) == 1
    assert not node.home.database.exists()


def test_a_node_follows_the_matcher_to_another_pack(installation, matcher, node, address, key, shared):
    stages = [node.start(stage, "--matcher", address, "--key", key) for stage in ("capture", "rank")]
    matcher.wait_for_log("A worker has joined")
    installation.environment["DOPPELD_MODELS_DIR"] = str(shared / "models")
    installation.command("models", "use", "opencv")
    wait_for(lambda: len(list(node.home.models.glob("*.onnx"))) == 2)
    next_match(matcher, scenes.HOPPER.name)
    assert sum(line.startswith("Fetching face_") for stage in stages for line in stage.log) == 2


def test_an_interrupted_transfer_is_carried_on_and_checked(installation, matcher, node, address, key):
    (library,) = installation.home.libraries.iterdir()
    node.home.create()
    draft = node.home.libraries / f".{library.name}.part"
    draft.write_bytes(bytes(1000))
    spoilt = node.command("rank", "--matcher", address, "--key", key, check=False)
    assert (spoilt.returncode, list(node.home.libraries.iterdir())) == (1, [])

    draft.write_bytes(library.read_bytes()[:1000])
    node.start("rank", "--matcher", address, "--key", key)
    matcher.wait_for_log("A worker has joined")


def test_an_unknown_key_is_refused(matcher, node, address, key):
    key.write_text(NodeKey(NodeKey.read(key).matcher, zmq.curve_keypair()[1]).text())
    assert "does not allow this key" in node.refusal("rank", "--matcher", address, "--key", key)
    matcher.wait_for_log("Refused a node")


def test_nothing_is_said_without_curve(matcher, address):
    with wire.open_socket(zmq.DEALER) as plain, plain.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hang_ups:
        plain.connect(f"tcp://{address}")
        plain.send(wire.encode(wire.Hello("capture", "gate")))
        assert hang_ups.poll(60_000)
        assert not plain.poll(500)


def test_a_worker_with_another_pack_or_library_gets_no_work(matcher, link):
    setup = ask(link, wire.Hello("rank"))
    for fingerprint, workers in [(setup.fingerprint, 1), (setup.fingerprint + " other", 0)]:
        hello = wire.Hello("rank", "", setup.models, fingerprint)
        wait_for(lambda: ask(link, hello) and matcher.metric("doppeld_workers") == workers)  # noqa: B023


def test_a_worker_that_would_describe_faces_differently_says_so(matcher, node, address, key):
    other_release = (
        "from doppel.recognizer import Recognizer; Recognizer.fingerprint = 'other'; import doppeld.__main__"
    )
    command = [sys.executable, "-c", other_release, "rank", "--matcher", address, "--key", key]
    done = subprocess.run(command, env=node.environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "run the same release" in done.stderr
    assert not [line for line in matcher.log if "joined" in line]


def test_a_key_gets_only_its_own_cameras_whatever_name_it_gives(installation, matcher, link, address):
    stranger = NodeKey.read(_saved(installation, "yard"))
    setup = ask(link, wire.Hello("rank"))
    link.send(wire.Hello("rank", "", setup.models, setup.fingerprint))
    (plan,) = wait_for(lambda: ask(link, wire.Hello("capture", "yard")).cameras)
    assert plan.password == PASSWORD

    with contextlib.closing(Link(Endpoint(f"tcp://{address}", stranger))) as other:
        other.send(wire.Report("hall", "up", frames={"decoded": 7}))
        assert ask(other, wire.Hello("capture", "gate")).cameras == ()
    assert matcher.metric("doppeld_frames_total") == 0


def _saved(installation, name):
    path = installation.home.path.with_name(f"{name}.key")
    path.write_text(installation.command("keys", "add", name).stdout)
    return path


def test_only_the_library_and_the_models_can_be_fetched(installation, link):
    (library,) = (path.name for path in installation.home.libraries.iterdir())
    for name in ("doppeld.db", "../doppeld.db", str(installation.home.database)):
        link.send(wire.Fetch(name, 0))
    assert ask(link, wire.Fetch(library, 0), wire.Chunk).file == library


def test_by_default_only_metrics_listen(installation):
    matcher = installation.start("match")
    port = int(matcher.metrics_url.split(":")[2].split("/")[0])
    assert [tuple(found.laddr) for found in psutil.Process(matcher.process.pid).net_connections()] == [
        ("127.0.0.1", port)
    ]


def test_keys_are_listed_and_their_secret_halves_are_not_kept(installation, key):
    assert [record["name"] for record in installation.records("keys", "list")] == ["gate"]
    assert "already a key" in installation.refusal("keys", "add", "gate")
    assert "no key named" in installation.refusal("keys", "revoke", "yard")
    secret = NodeKey.read(key).secret
    assert not any(secret in file.read_bytes() for file in installation.home.path.glob("doppeld.db*"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_key_file_may_be_saved_by_any_shell(key, encoding):
    expected = NodeKey.read(key)
    key.write_text(f"  {expected.text()}\r\n", encoding)
    assert NodeKey.read(key) == expected


def test_a_slip_on_a_nodes_command_line_gets_one_line(node, address, key, scene):
    slips = {
        "needs both": ["--matcher", address],
        "give HOST:PORT": ["--matcher", "localhost", "--key", key],
        "does not hold a key": ["--matcher", address, "--key", scene],
        "No such file": ["--matcher", address, "--key", key.with_name("absent")],
    }
    for complaint, arguments in slips.items():
        assert complaint in node.refusal("rank", *arguments)
