"""Trust a camera by its own certificate, whatever names and dates the factory put in it.

FFmpeg either checks those too or checks nothing. So a pinned camera's TLS is done here, and FFmpeg reads the
plain stream from a port on loopback. Each connection is checked before FFmpeg can send a password over it.
"""

import contextlib
import hashlib
import re
import select
import socket
import socketserver
import ssl
import threading
from pathlib import Path
from typing import TypeAlias

from doppeld.capture.errors import SourceError

Address: TypeAlias = tuple[str, int]

HANDSHAKE_SECONDS = 10.0
_PEM = re.compile(f"{ssl.PEM_HEADER}.+?{ssl.PEM_FOOTER}", re.DOTALL)
_RECORD_BYTES = 2**14
"""The most that a TLS record holds. Reading that much leaves nothing buffered where ``select`` cannot see it."""


def fingerprints_in(ca_file: str) -> set[str]:
    try:
        certificates = _PEM.findall(Path(ca_file).read_text("ascii", errors="ignore"))
        if certificates:
            return {hashlib.sha256(ssl.PEM_cert_to_DER_cert(text)).hexdigest() for text in certificates}
    except OSError as error:
        raise SourceError("bad_certificate", f"its ca_file cannot be read ({error.strerror})") from None
    except ValueError:
        pass
    raise SourceError("bad_certificate", "its ca_file holds no certificate in PEM form")


def fingerprint_at(address: Address) -> str | None:
    """Of the certificate that a server shows. None if it shows none."""
    with contextlib.suppress(OSError, UnicodeError), _connect(address, _trusting_context()) as server:
        return _fingerprint(server)
    return None


def distrust(address: Address, ca_file: str | None) -> SourceError | None:
    """What is wrong with a server's certificate, which FFmpeg reports only as an I/O error."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
        _connect(address, _allow_old_ciphers(context)).close()
    except ssl.SSLCertVerificationError as error:
        if shown := fingerprint_at(address):
            return _refusal(f"is not trusted ({error.verify_message.rstrip('.')})", shown)
    except (OSError, UnicodeError):
        pass
    return None


class Tunnel(socketserver.ThreadingTCPServer):
    """A port on loopback that leads to a camera, as long as it shows the pinned certificate."""

    daemon_threads = True

    def __init__(self, camera: Address, fingerprint: str) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port: int = self.server_address[1]
        self.failure: SourceError | None = None
        """Why the last connection did not get through."""
        self._camera, self._fingerprint, self._context = camera, fingerprint, _trusting_context()
        threading.Thread(target=self.serve_forever, name="tunnel", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: socket.socket, _: object) -> None:  # type: ignore[override]
        try:
            camera = _connect(self._camera, self._context)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or "no TLS handshake"
            self.failure = SourceError("unreachable", f"it cannot be reached ({cause})")
            return
        with camera, contextlib.suppress(OSError):  # FFmpeg sees the connection close, and reports that
            shown = _fingerprint(camera)
            self.failure = None if shown == self._fingerprint else _refusal("is not the pinned one", shown)
            if not self.failure:
                _relay(request, camera)


def _relay(reader: socket.socket, camera: ssl.SSLSocket) -> None:
    camera.setblocking(False)  # a record may hold no data, and waiting for some would hold up the next request
    ready = select.poll()
    for end in (reader, camera):
        ready.register(end, select.POLLIN)
    while True:
        for descriptor, _ in ready.poll():
            sender, receiver = (reader, camera) if descriptor == reader.fileno() else (camera, reader)
            with contextlib.suppress(ssl.SSLWantReadError):
                if not (received := sender.recv(_RECORD_BYTES)):
                    return
                receiver.sendall(received)


def _refusal(problem: str, shown: str) -> SourceError:
    advice = f'if this is your camera, set certificate_sha256 = "{shown}"'
    return SourceError("bad_certificate", f"its certificate {problem}; {advice}")


def _trusting_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return _allow_old_ciphers(context)


def _allow_old_ciphers(context: ssl.SSLContext) -> ssl.SSLContext:
    """Many cameras have a 1024-bit key or only RSA key exchange, which Python refuses and FFmpeg does not."""
    context.set_ciphers("DEFAULT:@SECLEVEL=1")
    return context


def _connect(address: Address, context: ssl.SSLContext) -> ssl.SSLSocket:
    with socket.create_connection(address, HANDSHAKE_SECONDS) as plain:
        return context.wrap_socket(plain, server_hostname=address[0])


def _fingerprint(server: ssl.SSLSocket) -> str:
    return hashlib.sha256(server.getpeercert(binary_form=True) or b"").hexdigest()
