"""Where to ask a camera. The host in its own answers is never used: it is often wrong, and would get the login."""

import re
from typing import NamedTuple
from urllib.parse import quote

from doppel.errors import DoppelError

DEVICE_PATH = "/onvif/device_service"
USUAL_PORTS = [("http", port) for port in (80, 8000, 8080, 2020, 8899, 888, 5000)] + [("https", 443)]
_DEFAULT_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
_TYPED = re.compile(r"(?:(https?)://)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?(/.*)?", re.IGNORECASE | re.ASCII)
_ADVERTISED = re.compile(r"(https?|rtsps?)://[^/?]*?(?::(\d{1,5}))?([/?].*)?", re.IGNORECASE | re.ASCII)


class Address(NamedTuple):
    scheme: str
    host: str
    """An IPv6 address has its brackets."""
    port: int
    path: str

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}{self.path}"


def candidates(typed: str) -> list[Address]:
    """Where the device service may be, given a host, a host and port, or a URL. The likeliest is first."""
    is_bare_ipv6 = re.fullmatch(r"[\da-f]*:[\da-f]*:[\da-f:.]*", typed, re.IGNORECASE)
    parts = _TYPED.fullmatch(f"[{typed}]" if is_bare_ipv6 else typed)
    if not parts or int(parts[3] or 0) > 65535 or "@" in typed:
        raise DoppelError("the address must be like 192.168.1.20, camera.lan:8000 or an http(s) URL, with no login")
    scheme, host, port, path = parts.groups("")
    places = [("http", int(port)), ("https", int(port))] if port else USUAL_PORTS
    path = _encoded(path) if path.strip("/") else DEVICE_PATH
    return [Address(kind, host, number, path) for kind, number in places if scheme.lower() in ("", kind)]


def on_host(advertised: str, host: str) -> Address | None:
    """A URL that a camera gave, with this host in place of its own and of any login. None if it is no URL."""
    parts = _ADVERTISED.fullmatch(advertised.strip())
    if not parts or int(parts[2] or 0) > 65535 or len(advertised) > 1000:
        return None
    scheme = parts[1].lower()
    return Address(scheme, host, int(parts[2] or _DEFAULT_PORTS[scheme]), _encoded(parts[3] or "/"))


def _encoded(path: str) -> str:
    """``@`` too: in a camera's source, what follows one can be taken for the host."""
    return quote(path, safe="/?&=%:;,+$!*'()[]")
