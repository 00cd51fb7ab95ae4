"""The manifests against the Kubernetes schema, and their commands and probes as local processes."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml

from doppeld.tools import scenes
from rig import Daemon, free_port, wait_for

ROOT = Path(__file__).resolve().parents[2]
KUBERNETES = "1.32"
IMAGE = [shlex.split(line) for line in (ROOT / "deploy/Containerfile").read_text().splitlines() if line[:1].isupper()]


@pytest.fixture(scope="module")
def manifests(program):
    built = subprocess.check_output([program("kustomize"), "build", ROOT / "deploy/kubernetes"])
    return {(found["kind"], found["metadata"]["name"]): found for found in yaml.safe_load_all(built)}


def instruction(name):
    return [word for words in IMAGE if words[0] == name for word in words[1:]]


class Pod:
    """Stands in for the kubelet. Volumes become folders, and the cluster's addresses become loopback ports."""

    def __init__(self, manifests, name, folder, ports, secrets):
        self._spec, self._ports = manifests["Deployment", name]["spec"]["template"]["spec"], ports
        self._folder = folder / name
        (self.container,) = self._spec["containers"]
        for volume in self._spec["volumes"]:
            files = secrets[volume["secret"]["secretName"]] if "secret" in volume else {}
            if "configMap" in volume:
                files = manifests["ConfigMap", volume["configMap"]["name"]]["data"]
            (self._folder / volume["name"]).mkdir(parents=True)
            for file, text in files.items():
                (self._folder / volume["name"] / file).write_text(self._local(text, self.container))

    def _local(self, text, container):
        places = {mount["mountPath"]: self._folder / mount["name"] for mount in container["volumeMounts"]}
        places |= {"0.0.0.0": "127.0.0.1", "matcher:": "127.0.0.1:", **self._ports}
        return re.sub("|".join(map(re.escape, places)), lambda found: str(places[found[0]]), text)

    def _process(self, container, command):
        given = dict(word.split("=") for word in instruction("ENV"))
        given |= {entry["name"]: entry["value"] for entry in container.get("env", ())}
        environment = os.environ | {name: self._local(value, container) for name, value in given.items()}
        environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"  # as in a cluster with no way out
        environment.pop("DOPPELD_MODELS_DIR", None)
        # A Path is already of this machine, even if it lies under what the pod mounts, such as /tmp.
        return [word if isinstance(word, Path) else self._local(word, container) for word in command], environment

    def execute(self, *command, container=None):
        words, environment = self._process(container or self.container, command)
        return subprocess.run(words, env=environment, stdout=subprocess.PIPE, text=True)

    def start(self):
        for container in self._spec.get("initContainers", ()):
            self.execute(*container["command"], container=container).check_returncode()
        entrypoint = [word.strip("[],") for word in instruction("ENTRYPOINT")]
        return Daemon(
            *self._process(self.container, self.container.get("command") or [*entrypoint, *self.container["args"]])
        )

    def passes(self, probe):
        if "exec" in (probe := self.container[probe]):
            return self.execute(*probe["exec"]["command"]).returncode == 0
        ports = {port["name"]: str(port["containerPort"]) for port in self.container["ports"]}
        url = f"http://127.0.0.1:{self._ports[ports[probe['httpGet']['port']]]}{probe['httpGet']['path']}"
        try:
            return httpx.get(url, trust_env=False).is_success
        except httpx.TransportError:
            return False


def test_the_manifests_fit_the_schema(manifests):
    for manifest in manifests.values():
        kubernetes_validate.validate(manifest, KUBERNETES, strict=True)
    misspelt = manifests["Service", "matcher"] | {"spec": {"prots": []}}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, KUBERNETES, strict=True)


def test_the_service_and_the_policies_use_the_ports_that_the_matcher_opens(manifests):
    (settings,) = (found["data"]["doppeld.toml"] for (kind, _), found in manifests.items() if kind == "ConfigMap")
    ports = {name: table["port"] for name, table in tomllib.loads(settings).items()}
    assert {port["name"]: port["port"] for port in manifests["Service", "matcher"]["spec"]["ports"]} == ports
    ingress = manifests["NetworkPolicy", "matcher"]["spec"]["ingress"]
    assert {port["port"] for rule in ingress for port in rule["ports"]} == set(ports.values())
    assert manifests["NetworkPolicy", "nodes"]["spec"]["egress"][0]["ports"] == [{"port": ports["nodes"]}]


def test_the_image_copies_files_that_exist_and_has_the_projects_version(manifests):
    sources = [word for words in IMAGE if words[0] == "COPY" and "--from" not in words[1] for word in words[1:-1]]
    assert sources
    assert all((ROOT / source).exists() for source in sources)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert manifests["Deployment", "rank"]["spec"]["template"]["spec"]["containers"][0]["image"].endswith(f":{version}")


def test_the_pods_commands_name_a_face_and_pass_their_probes(manifests, tmp_path, scene):
    ports = {"7746": free_port(), "9746": free_port()}
    secrets = {"secrets": {"front": "video.mp4"}}
    ((key, settings),) = ((key, found) for key, found in manifests.items() if key[0] == "ConfigMap")
    additions = '[cameras.front]\nsource_file = "front"\nloop = true\n[console]\nport = 0\n'
    manifests = manifests | {key: {"data": {"doppeld.toml": settings["data"]["doppeld.toml"] + additions}}}

    matcher = Pod(manifests, "matcher", tmp_path, ports, secrets)
    assert not matcher.passes("startupProbe")
    with matcher.start() as daemon:
        wait_for(lambda: matcher.passes("startupProbe"), lambda: daemon.log)
        assert matcher.passes("readinessProbe"), "it must be ready before any worker can reach it"
        matcher.execute("doppeld", "enroll", scenes.HOPPER.name, scenes.HOPPER.path).check_returncode()
        for secret, name in (("capture-key", "main"), ("rank-key", "workers")):
            secrets[secret] = {"key": matcher.execute("doppeld", "keys", "add", name).stdout}
        capture, rank = (Pod(manifests, name, tmp_path, ports, secrets) for name in ("capture", "rank"))
        (tmp_path / "capture/cache/home").mkdir()
        (tmp_path / "capture/cache/home/video.mp4").symlink_to(scene)
        with capture.start() as capturing, rank.start() as ranking:
            wait_for(
                lambda: daemon.metric("doppeld_tracks_total", outcome="match"), lambda: capturing.log + ranking.log
            )
            assert all(pod.passes("livenessProbe") for pod in (matcher, capture, rank))
            metric = manifests["HorizontalPodAutoscaler", "rank"]["spec"]["metrics"][0]["external"]["metric"]
            ((label, value),) = metric["selector"]["matchLabels"].items()
            assert f'{metric["name"]}{{{label}="{value}"}}' in daemon.get("/metrics").text
    assert [stage.process.returncode for stage in (daemon, capturing, ranking)] == [0, 0, 0]
    assert scenes.HOPPER.name in matcher.execute("doppeld", "events").stdout
    assert scenes.HOPPER.name not in f"{daemon.events} {daemon.log}"
    os.utime(tmp_path / "rank/scratch/alive", (0, 0))
    assert not rank.passes("livenessProbe")
