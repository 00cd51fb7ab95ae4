"""Have FFmpeg open a file, a device or a URL."""

import contextlib
import io
import os
import ssl
import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import av
from av.codec.hwaccel import HWAccel

from doppeld.capture import addresses, certificates
from doppeld.capture.errors import SourceError, explained, no_answer
from doppeld.transport.wire import CameraPlan

if TYPE_CHECKING:
    from av.container import InputContainer

_NETWORK_PROTOCOLS = "rtp,srtp,udp,tcp,tls,http,https,crypto,rtmp,rtmps"
_TLS_PORTS = {"rtsps": 322, "https": 443, "rtmps": 443}

# A plain HTTP camera uses no TLS option, but must be given them in case it redirects to HTTPS.
warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning, module=__name__)

Timeouts = tuple[float, float]
"""The seconds allowed for opening, and for each packet."""


def open_file(plan: CameraPlan) -> "InputContainer":
    return _open(f"file:{Path(plan.source).absolute()}", None, {"protocol_whitelist": "file"}, plan.hardware_decoder)


def open_jpeg(plan: CameraPlan, jpeg: bytes) -> "InputContainer":
    return _open(io.BytesIO(jpeg), "mjpeg", {}, plan.hardware_decoder)


def open_device(plan: CameraPlan, timeouts: Timeouts) -> "InputContainer":
    wanted = {"video_size": plan.video_size, "input_format": plan.input_format, "framerate": plan.frame_rate}
    options = {key: str(value) for key, value in wanted.items() if value}
    try:
        return _open(plan.source, "v4l2", options, plan.hardware_decoder, timeouts)
    except SourceError as error:
        if error.reason == "unreadable" and plan.input_format:
            raise SourceError(error.reason, f"{error}; check that it offers {plan.input_format}") from None
        raise


class Remote(contextlib.ExitStack):
    """A camera on the network. It can be opened again and again, until this is closed."""

    def __init__(self, plan: CameraPlan) -> None:
        super().__init__()
        self._plan, self._urls, scheme = plan, addresses.urls(plan), addresses.scheme(plan.source)
        if scheme not in addresses.SCHEMES:
            raise SourceError("bad_address", f"its URL must begin with one of {', '.join(addresses.SCHEMES)}")
        if plan.certificate_sha256 and scheme not in _TLS_PORTS:
            raise SourceError("bad_address", f"a pinned certificate needs a URL of {', '.join(_TLS_PORTS)}")
        # FFmpeg sends requests to this proxy, and has no option against it that reaches all of its protocols.
        # os.environ keeps the variable, so Python's own clients still see it.
        os.unsetenv("http_proxy")
        self._options = {"protocol_whitelist": _NETWORK_PROTOCOLS, "tls_verify": "1"}
        # Studying its frame rate and timestamps would take a slow camera minutes.
        self._options |= {"analyzeduration": "500000", "fpsprobesize": "0", "max_ts_probe": "0"}
        if trusted := plan.ca_file or ssl.get_default_verify_paths().cafile:
            self._options["ca_file"] = trusted
        self._transports = ["udp" if plan.transport == "udp" else "tcp"]
        if plan.transport == "auto" and scheme == "rtsp":
            self._transports.append("udp")
        self._tls_address = _address(self._urls[0]) if scheme in _TLS_PORTS else None
        self._tunnel: certificates.Tunnel | None = None
        if self._tls_address and (pinned := _pinned_fingerprint(plan, self._tls_address)):
            self._tunnel = self.enter_context(contextlib.closing(certificates.Tunnel(self._tls_address, pinned)))
            self._options["headers"] = f"Host: {urlsplit(self._urls[0]).netloc.rpartition('@')[2]}\r\n"
            self._urls = [_on_loopback(url, self._tunnel.port) for url in self._urls]
            self._transports = ["tcp"]

    def open(self, timeouts: Timeouts, form: str | None = None, **options: str) -> "InputContainer":
        try:
            return self._log_in(timeouts, form, self._options | options)
        except SourceError as error:
            if self._tunnel:
                raise self._tunnel.failure or error from None
            if self._tls_address and error.reason == "unreachable":
                raise certificates.distrust(self._tls_address, self._plan.ca_file) or error from None
            raise

    def _log_in(self, timeouts: Timeouts, form: str | None, options: dict[str, str]) -> "InputContainer":
        """Tries each reading of the password, and each transport."""
        hardware = None if form else self._plan.hardware_decoder
        failures: list[SourceError] = []
        for url in self._urls:
            for transport in self._transports:
                try:
                    container = _open(url, form, options | {"rtsp_transport": transport}, hardware, timeouts)
                except SourceError as error:
                    failures.append(error)
                    if error.reason != "unreadable":  # which is how a refused transport shows
                        break
                else:
                    self._urls = [url]  # cameras count wrong passwords
                    return container
            if failures[-1].reason != "wrong_password":
                break
        raise failures[-1]


def _address(url: str) -> certificates.Address:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port or _TLS_PORTS[parts.scheme]
    except ValueError:
        raise SourceError("bad_address", "its address cannot be used") from None


def _pinned_fingerprint(plan: CameraPlan, address: certificates.Address) -> str | None:
    """A ``ca_file`` that holds the camera's own certificate pins it too."""
    if plan.certificate_sha256 or not plan.ca_file:
        return plan.certificate_sha256
    listed, shown = certificates.fingerprints_in(plan.ca_file), certificates.fingerprint_at(address)
    return shown if shown in listed else None


def _on_loopback(url: str, port: int) -> str:
    parts = urlsplit(url)
    login, at, _ = parts.netloc.rpartition("@")
    return parts._replace(scheme=parts.scheme.removesuffix("s"), netloc=f"{login}{at}127.0.0.1:{port}").geturl()


def _open(
    file: str | io.BytesIO,
    form: str | None,
    options: dict[str, str],
    hardware_decoder: str | None,
    timeouts: Timeouts | None = None,
) -> "InputContainer":
    began = time.monotonic()
    try:
        hardware = HWAccel(hardware_decoder, allow_software_fallback=False) if hardware_decoder else None
        return av.open(file, "r", form, container_options=options, timeout=timeouts, hwaccel=hardware)
    except av.FFmpegError as error:
        failure = explained(error)
        if failure.reason in ("unreadable", "unreachable") and timeouts and time.monotonic() - began >= timeouts[0]:
            failure = no_answer()  # RTSP reports a timeout as invalid data, and HTTP as an I/O error
        if hardware_decoder and failure.reason == "unreadable":
            failure = SourceError("no_hardware_decoder", f"{hardware_decoder} cannot decode it: {failure}")
        raise failure from None
    except (ValueError, RuntimeError, NotImplementedError):
        if hardware_decoder:
            raise SourceError("no_hardware_decoder", f"the {hardware_decoder} decoder is not available") from None
        raise SourceError("bad_address", "its address cannot be used") from None
