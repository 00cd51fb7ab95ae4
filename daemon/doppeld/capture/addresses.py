"""What a camera's source names, and its URL with the password encoded exactly once."""

import re
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    from doppeld.transport.wire import CameraPlan

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
_HOST = re.compile(r"([\w-]+(\.[\w-]+)+|localhost|\[[0-9A-Fa-f:.]+\])(:\d+)?($|[/?])")


def scheme(source: str) -> str | None:
    """None for a file or a device."""
    found = _URL.match(source.strip())
    return found[1].lower() if found else None


def is_device(source: str) -> bool:
    return source.startswith(("/dev/video", "/dev/v4l/"))


def urls(plan: "CameraPlan") -> list[str]:
    """The URL to open and, if its password can be read in two ways, the other reading.

    People paste passwords raw or percent-encoded, and raw ones may hold any of ``@ # / ? %``.
    """
    login, place = _split_login(plan.source.strip().partition("://")[2])
    typed_user, _, typed_password = login.partition(":")
    user = plan.username or unquote(typed_user)
    if not user:
        return [f"{scheme(plan.source)}://{place}"]
    passwords = [unquote(typed_password), typed_password] if plan.password is None else [plan.password]
    return [
        f"{scheme(plan.source)}://{quote(user, safe='')}:{quote(password, safe='')}@{place}"
        for password in dict.fromkeys(passwords)
    ]


def _split_login(rest: str) -> tuple[str, str]:
    """The login ends at the first ``@`` that a host follows: a later one belongs to the path."""
    if _HOST.match(rest):
        return "", rest
    ends = [at.start() for at in re.finditer("@", rest)]
    end = next((at for at in ends if _HOST.match(rest, at + 1)), ends[-1] if ends else -1)
    return rest[: max(end, 0)], rest[end + 1 :]
