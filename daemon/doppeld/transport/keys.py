"""The CURVE keys with which captures and workers on other hosts join a matcher."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import zmq
from zmq.utils import z85

from doppel.errors import DoppelError
from doppeld.store import nodes
from doppeld.store.database import Store

_TEXT = re.compile(rb"doppeld-key-1\.([0-9a-f]{64})\.([0-9a-f]{64})")


@dataclass(frozen=True)
class NodeKey:
    """All that a node needs to prove itself and to know the matcher. Keys are in ZeroMQ's Z85."""

    matcher: bytes
    secret: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> "NodeKey":
        with path.open("rb") as file:
            found = _TEXT.search(file.read(1000).replace(b"\0", b""))  # PowerShell's > writes UTF-16
        if not found:
            raise DoppelError(f"{path} does not hold a key from `doppeld keys add`")
        return cls(*(z85.encode(bytes.fromhex(half.decode())) for half in found.groups()))

    def text(self) -> str:
        return f"doppeld-key-1.{z85.decode(self.matcher).hex()}.{z85.decode(self.secret).hex()}"


def matcher_secret(store: Store) -> bytes:
    with store.write():
        secret = store.setting("curve_secret") or zmq.curve_keypair()[1].decode()
        store.set_setting("curve_secret", secret)
    return secret.encode()


def add_key(store: Store, name: str) -> NodeKey:
    """Only its public half is kept."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
        raise DoppelError("a key's name has 1 to 40 letters, digits, hyphens or underscores")
    public, secret = zmq.curve_keypair()
    with store.write():
        nodes.allow_key(store, name, public.decode())
        return NodeKey(zmq.curve_public(matcher_secret(store)), secret)
