"""A stand-in ONVIF camera, written from the Core, Media and Media2 specifications. It shares no code with doppeld."""

import base64
import hashlib
import http.server
import re
import socket
import ssl
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

WSS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss"
NAMESPACES = {
    "env": "http://www.w3.org/2003/05/soap-envelope",
    "tds": "http://www.onvif.org/ver10/device/wsdl",
    "trt": "http://www.onvif.org/ver10/media/wsdl",
    "tr2": "http://www.onvif.org/ver20/media/wsdl",
    "tt": "http://www.onvif.org/ver10/schema",
    "ter": "http://www.onvif.org/ver10/error",
    "wsse": f"{WSS}-wssecurity-secext-1.0.xsd",
    "wsu": f"{WSS}-wssecurity-utility-1.0.xsd",
    "wsa": "http://schemas.xmlsoap.org/ws/2004/08/addressing",
    "d": "http://schemas.xmlsoap.org/ws/2005/04/discovery",
    "dn": "http://www.onvif.org/ver10/network/wsdl",
}
PATHS = {"tds": "/onvif/device_service", "trt": "/onvif/Media", "tr2": "/onvif/Media2"}
PRE_AUTH = {"GetSystemDateAndTime", "GetServices", "GetCapabilities"}
LOGIN = ("o&n<v>if", "p@ss/w#rd?%41 &<é>\"'")
ELSEWHERE = "127.0.0.2"
"""The host that the camera wrongly takes for its own."""


def envelope(body, header=""):
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    return f"<env:Envelope {declared}><env:Header>{header}</env:Header><env:Body>{body}</env:Body></env:Envelope>"


def tags(prefix, **children):
    return "".join(f"<{prefix}:{tag}>{content}</{prefix}:{tag}>" for tag, content in children.items())


def fault(code, reason):
    codes = tags("env", Value="env:Sender", Subcode=tags("env", Value=f"ter:{code}"))
    return 400, {}, envelope(tags("env", Fault=tags("env", Code=codes, Reason=tags("env", Text=reason))))


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class Device(http.server.ThreadingHTTPServer):
    """Keywords override the class's attributes."""

    wants = ("token",)
    """The logins that it needs, all of them: "token" and "digest". With "either", the one that it is sent."""
    media = ("trt", "tr2")
    lacks = ()
    open_to_all = PRE_AUTH
    clock_error = timedelta()
    model = "Porch 4K"
    ports = {}
    """Those that it advertises, by service, where they are not its own."""
    profiles = [
        ("sub", 320, 180, f"rtsp://{ELSEWHERE}/sub"),
        ("main", 640, 360, f"rtsp://{ELSEWHERE}:8554/live?channel=1&subtype=0"),
    ]
    tamper = staticmethod(lambda operation, reply: reply)

    def __init__(self, address=("127.0.0.1", 0), certificate=None, **habits):
        super().__init__(address, _Handler)
        vars(self).update(habits)
        self.requests, self.failed_logins, self._nonces = [], 0, set()
        self.address = f"{address[0]}:{self.server_port}"
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate.file, certificate.key)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on a certificate that they distrust, and on an endless reply."""

    def now(self):
        return datetime.now(UTC) + self.clock_error

    def answer(self, path, headers, content):
        message = ElementTree.fromstring(content)
        request = message.find("env:Body/*", NAMESPACES)
        namespace, operation = request.tag[1:].split("}")
        service = next(prefix for prefix in PATHS if NAMESPACES[prefix] == namespace)
        self.requests.append((service, operation, f"{headers}{content.decode()}"))
        if path != PATHS[service] or not headers["Content-Type"].startswith("application/soap+xml"):
            return 404, {}, ""
        if operation not in self.open_to_all:
            token = message.find("env:Header/wsse:Security/wsse:UsernameToken", NAMESPACES)
            wants = ["digest" if token is None else "token"] if "either" in self.wants else self.wants
            if "digest" in wants and not self._has_digest(path, headers["Authorization"]):
                self.failed_logins += "Authorization" in headers
                return 401, {"WWW-Authenticate": 'Digest realm="camera", qop="auth", nonce="n0nce"'}, ""
            if "token" in wants and (token is None or not self._is_valid(token)):
                self.failed_logins += token is not None
                return fault("NotAuthorized", "Sender not Authorized")
        if f"{service}:{operation}" in self.lacks:
            return fault("ActionNotSupported", "Optional Action Not Implemented")
        result = getattr(self, f"_{operation}")(service, request)
        if result is None:
            return fault("InvalidArgVal", "No such profile")
        return self.tamper(operation, (200, {}, envelope(tags(service, **{f"{operation}Response": result}))))

    def _has_digest(self, path, header):
        given = {key: quoted or bare for key, quoted, bare in re.findall(r'(\w+)=(?:"(.*?)"|(\w+))', header or "")}
        secret = md5(LOGIN[0], "camera", LOGIN[1])
        expected = md5(secret, "n0nce", given.get("nc", ""), given.get("cnonce", ""), "auth", md5("POST", path))
        return (given.get("username"), given.get("response")) == (LOGIN[0], expected)

    def _is_valid(self, token):
        user, digest, nonce, created = (
            token.findtext(part, "", NAMESPACES)
            for part in ("wsse:Username", "wsse:Password", "wsse:Nonce", "wsu:Created")
        )
        is_fresh = nonce not in self._nonces and abs(datetime.fromisoformat(created) - self.now()).total_seconds() < 60
        self._nonces.add(nonce)
        is_digest = token.find("wsse:Password", NAMESPACES).get("Type").endswith("#PasswordDigest")
        expected = hashlib.sha1(base64.b64decode(nonce) + created.encode() + LOGIN[1].encode()).digest()
        return is_fresh and is_digest and (user, base64.b64decode(digest)) == (LOGIN[0], expected)

    def _xaddr(self, service):
        return f"http://{ELSEWHERE}:{self.ports.get(service, self.server_port)}{PATHS[service]}"

    def _GetSystemDateAndTime(self, *_):
        def moment(now):
            clock = tags("tt", Hour=now.hour, Minute=now.minute, Second=now.second)
            return tags("tt", Time=clock, Date=tags("tt", Year=now.year, Month=now.month, Day=now.day))

        times = {"UTCDateTime": moment(self.now()), "LocalDateTime": moment(self.now() + timedelta(hours=8))}
        return tags("tds", SystemDateAndTime=tags("tt", DateTimeType="Manual", DaylightSavings="false", **times))

    def _GetDeviceInformation(self, *_):
        return tags("tds", Manufacturer="Acme", Model=escape(self.model), FirmwareVersion="1", SerialNumber="1")

    def _GetServices(self, _, request):
        assert request.findtext("tds:IncludeCapability", None, NAMESPACES) == "false"
        services = (tags("tds", Namespace=NAMESPACES[each], XAddr=self._xaddr(each)) for each in ("tds", *self.media))
        return "".join(tags("tds", Service=service) for service in services)

    def _GetCapabilities(self, *_):
        device, media = (tags("tt", XAddr=self._xaddr(service)) for service in ("tds", "trt"))
        return tags("tds", Capabilities=tags("tt", Device=device, Media=media))

    def _GetProfiles(self, service, request):
        """Each profile's token is its name. The last one has only sound."""
        listed = []
        for name, width, height, _ in self.profiles:
            encoder = tags("tt", Encoding="H264", Resolution=tags("tt", Width=width, Height=height))
            if service == "trt":
                content = tags("tt", Name=escape(name), VideoEncoderConfiguration=encoder)
            else:  # configurations are sent only if they are asked for
                wanted = request.findtext("tr2:Type", None, NAMESPACES) in ("All", "VideoEncoder")
                content = tags("tr2", Name=escape(name), Configurations=tags("tr2", VideoEncoder=encoder) * wanted)
            listed.append(f"<{service}:Profiles token={quoteattr(name)}>{content}</{service}:Profiles>")
        return "".join(listed) + f'<{service}:Profiles token="sound">{tags("tt", Name="sound")}</{service}:Profiles>'

    def _GetStreamUri(self, service, request):
        asked = [part.text for part in request.iter() if part.text]
        urls = {name: url for name, _, _, url in self.profiles} | {"sound": f"rtsp://{ELSEWHERE}/sound"}
        if not (url := urls.get(request.findtext(f"{service}:ProfileToken", None, NAMESPACES))):
            return None
        if service == "tr2":
            assert request.findtext("tr2:Protocol", None, NAMESPACES) == asked[0] == "RTSP"
            return tags("tr2", Uri=escape(url))
        assert request.findtext("trt:StreamSetup/tt:Stream", None, NAMESPACES) == asked[0] == "RTP-Unicast"
        assert request.findtext("trt:StreamSetup/tt:Transport/tt:Protocol", None, NAMESPACES) == "RTSP"
        return tags("trt", MediaUri=tags("tt", Uri=escape(url), InvalidAfterConnect="false", Timeout="PT0S"))


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers, content = self.server.answer(self.path, self.headers, request)
        self.send_response(status)
        for name, value in ({"Content-Type": "application/soap+xml; charset=utf-8"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        for part in [content] if isinstance(content, str | bytes) else content:
            self.wfile.write(part.encode() if isinstance(part, str) else part)

    def date_time_string(self, timestamp=None):
        return super().date_time_string(time.time() + self.server.clock_error.total_seconds())

    def log_message(self, *_):
        pass


def answer_probes(device):
    """For a network namespace only. A printer and plain noise answer too."""

    def matches(probe_id, **match):
        header = tags("wsa", RelatesTo=probe_id, Action=f"{NAMESPACES['d']}/ProbeMatches")
        return envelope(tags("d", ProbeMatches=tags("d", ProbeMatch=tags("d", **match))), header)

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("", 3702))
        membership = socket.inet_aton("239.255.255.250") + socket.inet_aton(device.server_address[0])
        udp.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        print("listening", flush=True)
        while True:
            content, sender = udp.recvfrom(2**16)
            probe = ElementTree.fromstring(content)
            assert probe.findtext("env:Header/wsa:Action", None, NAMESPACES) == f"{NAMESPACES['d']}/Probe"
            assert probe.findtext("env:Body/d:Probe/d:Types", None, NAMESPACES) == "dn:NetworkVideoTransmitter"
            probe_id = probe.findtext("env:Header/wsa:MessageID", None, NAMESPACES)
            scopes = "onvif://www.onvif.org/name/%3Cb%3EGate%20camera onvif://www.onvif.org/hardware/G-1"
            addresses = f"http://[fe80::1]:{device.server_port}{PATHS['tds']} {device._xaddr('tds')}"
            for reply in (
                "not XML",
                matches(probe_id, Types="PrintDeviceType", XAddrs="http://printer.invalid:5357/"),
                matches(probe_id, Types="dn:NetworkVideoTransmitter", Scopes=scopes, XAddrs=addresses),
            ):
                udp.sendto(reply.encode(), sender)


if __name__ == "__main__":
    with Device((sys.argv[1], int(sys.argv[2]))) as camera:
        answer_probes(camera)
