"""Search the networks that this machine is on, with WS-Discovery."""

import contextlib
import socket
import struct
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from doppeld.onvif import soap
from doppeld.onvif.addresses import on_host

GROUP = ("239.255.255.250", 3702)
MOST_CAMERAS = 256
_ROUNDS = 3
"""Of probes, since a datagram can be lost."""
_DISCOVERY = "http://schemas.xmlsoap.org/ws/2005/04/discovery"
_ADDRESSING = 'xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"'
_SCOPE = "onvif://www.onvif.org/"


@dataclass(frozen=True)
class Found:
    address: str
    """Of its device service, on the host that answered."""
    host: str
    name: str
    model: str


def search(seconds: float) -> list[Found]:
    found: dict[str, Found] = {}
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        for _ in range(_ROUNDS):
            _probe(udp)
            for message, host in _answers(udp, seconds / _ROUNDS):
                for camera in _cameras_in(message, host):
                    if len(found) < MOST_CAMERAS:
                        found.setdefault(camera.address, camera)
    return sorted(found.values(), key=lambda camera: (socket.inet_aton(camera.host), camera.address))


def _probe(udp: socket.socket) -> None:
    """On every interface, since cameras are often on a second one. Multicast goes one hop, so no router passes it."""
    for index, _ in socket.if_nameindex():
        header = (
            f"<a:Action {_ADDRESSING}>{_DISCOVERY}/Probe</a:Action>"
            f"<a:MessageID {_ADDRESSING}>{uuid.uuid4().urn}</a:MessageID>"
            f"<a:To {_ADDRESSING}>urn:schemas-xmlsoap-org:ws:2005:04:discovery</a:To>"
        )
        body = (
            f'<d:Probe xmlns:d="{_DISCOVERY}" xmlns:dn="http://www.onvif.org/ver10/network/wsdl">'
            "<d:Types>dn:NetworkVideoTransmitter</d:Types></d:Probe>"
        )
        with contextlib.suppress(OSError):  # it is down, or has no IPv4
            udp.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, struct.pack("8xi", index))  # an ip_mreqn
            udp.sendto(soap.envelope(header, body), GROUP)


def _answers(udp: socket.socket, seconds: float) -> Iterator[tuple[bytes, str]]:
    deadline = time.monotonic() + seconds
    with contextlib.suppress(TimeoutError):
        while (left := deadline - time.monotonic()) > 0:
            udp.settimeout(left)
            message, (host, _) = udp.recvfrom(2**16)
            yield message, host


def _cameras_in(message: bytes, host: str) -> Iterator[Found]:
    """Printers and Windows PCs may answer any probe, but have no ONVIF scope or type."""
    matches = soap.read_body(message)
    for match in [] if matches is None else matches.findall("ProbeMatch"):
        scopes = [each.removeprefix(_SCOPE) for each in match.findtext("Scopes", "").split() if each.startswith(_SCOPE)]
        urls = sorted(match.findtext("XAddrs", "").split(), key=lambda url: not url.startswith("http:"))
        address = on_host(urls[0], host) if urls else None
        if address and (scopes or "NetworkVideoTransmitter" in match.findtext("Types", "")):
            words = {kind: soap.label(unquote(text)) for kind, _, text in (each.partition("/") for each in scopes)}
            yield Found(str(address), host, words.get("name", ""), words.get("hardware", ""))
