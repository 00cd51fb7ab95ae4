"""An atheris target: the wire decoder may raise nothing but ValueError."""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["doppeld"]):
    from doppeld.transport import wire


def attempt(frame):
    with contextlib.suppress(ValueError):
        wire.encode(wire.decode(frame))


atheris.Setup(sys.argv, attempt)
atheris.Fuzz()
