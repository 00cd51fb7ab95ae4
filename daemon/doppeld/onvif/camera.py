"""Ask a camera, or a recorder, what it is and which streams it has."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from doppel.errors import DoppelError
from doppeld.capture.errors import SourceError
from doppeld.onvif.addresses import Address, candidates, on_host
from doppeld.onvif.session import DEVICE, FaultError, Session, UnreachableError
from doppeld.onvif.soap import Login, label

MEDIA = "http://www.onvif.org/ver10/media/wsdl"
MEDIA2 = "http://www.onvif.org/ver20/media/wsdl"
MOST_PROFILES = 200

_PROFILE_ARGUMENTS = {MEDIA2: "<Type>All</Type>", MEDIA: ""}
"""Media2 is first, since only it can describe H.265."""
_STREAM_ARGUMENTS = {
    MEDIA2: "<Protocol>RTSP</Protocol>",
    MEDIA: '<StreamSetup xmlns:tt="http://www.onvif.org/ver10/schema"><tt:Stream>RTP-Unicast</tt:Stream>'
    "<tt:Transport><tt:Protocol>RTSP</tt:Protocol></tt:Transport></StreamSetup>",
}


@dataclass(frozen=True)
class Stream:
    profile: str
    source: str
    width: int
    height: int
    """0 if the camera does not say."""


@dataclass(frozen=True)
class Camera:
    model: str
    streams: list[Stream]
    """The largest first."""


def describe(typed_address: str, login: Login | None, certificate_sha256: str | None = None) -> Camera:
    places = [place for place in candidates(typed_address) if place.scheme == "https" or not certificate_sha256]
    if not places:
        raise DoppelError("a pinned certificate needs an https address")
    with contextlib.ExitStack() as stack:
        session = _answering([stack.enter_context(Session(place, login, certificate_sha256)) for place in places])
        streams = sorted(_streams(session), key=lambda stream: -stream.width * stream.height)
        return Camera(_model(session), streams)


def _answering(sessions: list[Session]) -> Session:
    """One that only asks for a login may be the camera's web page, so it is the last choice."""
    pool = ThreadPoolExecutor(len(sessions))
    greetings = {session: pool.submit(session.greet) for session in sessions}
    pool.shutdown(wait=False)  # a port that stays silent must not hold up one that answers
    guarded, failures = [], []
    for session, greeting in greetings.items():
        try:
            if greeting.result():
                return session
            guarded.append(session)
        except DoppelError as error:
            failures.append(error)
    if guarded:
        return guarded[0]
    for failure in failures:
        if isinstance(failure, SourceError) and failure.reason == "bad_certificate":
            raise failure
    failure = max(failures, key=lambda each: isinstance(each, FaultError))
    raise DoppelError(f"{failure}; check the address and its ONVIF port, and that ONVIF is turned on in the camera")


def _streams(session: Session) -> list[Stream]:
    failure = None
    for namespace, service in _media_services(session).items():
        streams: dict[str, Stream] = {}
        try:
            profiles = session.ask(service, namespace, "GetProfiles", _PROFILE_ARGUMENTS[namespace])
        except (FaultError, UnreachableError) as error:
            failure = error
            continue
        for profile in list(filter(_has_video, profiles.findall("Profiles")))[:MOST_PROFILES]:
            try:
                stream = _stream(session, service, namespace, profile)
                streams.setdefault(stream.source, stream)
            except FaultError as error:  # as for a recorder's empty channel
                failure = error
        if streams:
            return list(streams.values())
    raise failure or DoppelError("it offers no video stream")


def _media_services(session: Session) -> dict[str, Address]:
    """By namespace. Early cameras lack GetServices, and some name no service but serve all at one address."""
    urls: dict[str, str] = {}
    with contextlib.suppress(FaultError, UnreachableError):
        listed = session.ask(session.device, DEVICE, "GetServices", "<IncludeCapability>false</IncludeCapability>")
        urls = {each.findtext("Namespace", "").strip(): each.findtext("XAddr", "") for each in listed}
    if urls.keys().isdisjoint(_PROFILE_ARGUMENTS):
        with contextlib.suppress(FaultError):
            listed = session.ask(session.device, DEVICE, "GetCapabilities", "<Category>All</Category>")
            urls = {DEVICE: listed.findtext("*/Device/XAddr", ""), MEDIA: listed.findtext("*/Media/XAddr", "")}
    own = on_host(urls.get(DEVICE, ""), session.device.host)
    services = {}
    for namespace in _PROFILE_ARGUMENTS:
        if service := on_host(urls.get(namespace, ""), session.device.host):
            # Behind a forwarded port, the camera's idea of its own port is wrong too. And TLS is never given up.
            has_its_own_port = own and service.port != own.port and service.scheme == session.device.scheme == "http"
            services[namespace] = service if has_its_own_port else session.device._replace(path=service.path)
    return services or {MEDIA: session.device}


def _has_video(profile: Element) -> bool:
    """Media may leave out the encoder of an H.265 stream."""
    return any(part.tag.startswith(("VideoEncoder", "VideoSource")) for part in profile.iter())


def _stream(session: Session, service: Address, namespace: str, profile: Element) -> Stream:
    token = profile.get("token", "")
    arguments = f"{_STREAM_ARGUMENTS[namespace]}<ProfileToken>{escape(token)}</ProfileToken>"
    url = session.ask(service, namespace, "GetStreamUri", arguments).findtext(".//Uri", "")
    if session.login:  # some put it in unencoded
        url = url.replace(f"//{':'.join(session.login)}@", "//")
    source = on_host(url, session.device.host)
    if not source or not source.scheme.startswith("rtsp"):
        raise FaultError("it gives no RTSP address for its streams")
    sides = [profile.findtext(f".//Resolution/{side}", "").strip()[:5] for side in ("Width", "Height")]
    width, height = (int(side) if side.isdecimal() else 0 for side in sides)
    return Stream(label(profile.findtext("Name") or token), str(source), width, height)


def _model(session: Session) -> str:
    """Empty if it does not say, or not to this user."""
    with contextlib.suppress(DoppelError):
        about = session.ask(session.device, DEVICE, "GetDeviceInformation")
        maker, model = (label(about.findtext(part, "")) for part in ("Manufacturer", "Model"))
        return model if model.startswith(maker) else label(f"{maker} {model}")
    return ""
