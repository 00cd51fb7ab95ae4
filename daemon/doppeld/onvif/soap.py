"""ONVIF's messages. Cameras write them carelessly, and any host on the network can send one."""

import base64
import hashlib
import re
import secrets
from datetime import datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from xml.sax.saxutils import escape

_WSS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss"
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_BARE_AMPERSAND = re.compile(r"&(?!(amp|lt|gt|quot|apos|#\w+);)")


class Login(NamedTuple):
    username: str
    password: str


def envelope(header: str, body: str) -> bytes:
    return (
        '<?xml version="1.0" encoding="UTF-8"?><s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope">'
        f"<s:Header>{header}</s:Header><s:Body>{body}</s:Body></s:Envelope>"
    ).encode()


def username_token(login: Login, now: datetime) -> str:
    """A WS-Security header with the password's digest. ``now`` is in UTC, by the camera's clock."""
    nonce, created = secrets.token_bytes(16), f"{now:%Y-%m-%dT%H:%M:%S}Z"
    digest = hashlib.sha1(nonce + created.encode() + login.password.encode()).digest()
    return (
        f'<wsse:Security xmlns:wsse="{_WSS}-wssecurity-secext-1.0.xsd" xmlns:wsu="{_WSS}-wssecurity-utility-1.0.xsd">'
        f"<wsse:UsernameToken><wsse:Username>{escape(login.username)}</wsse:Username>"
        f'<wsse:Password Type="{_WSS}-username-token-profile-1.0#PasswordDigest">'
        f"{base64.b64encode(digest).decode()}</wsse:Password>"
        f'<wsse:Nonce EncodingType="{_WSS}-soap-message-security-1.0#Base64Binary">'
        f"{base64.b64encode(nonce).decode()}</wsse:Nonce>"
        f"<wsu:Created>{created}</wsu:Created></wsse:UsernameToken></wsse:Security>"
    )


def read_body(message: bytes) -> Element | None:
    """The element in the message's body, or None if it is not SOAP. Tags lose their prefixes, which vendors mix up."""
    text = _CONTROL_CHARACTERS.sub("", message.decode("utf-8-sig", errors="replace")).strip()
    if "<!DOCTYPE" in text:  # SOAP forbids it, and its entities can fill the memory
        return None
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: builder.start(tag.rpartition(":")[2], attributes)
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(_BARE_AMPERSAND.sub("&amp;", text), True)
    except expat.ExpatError:
        return None
    root = builder.close()
    return root.find("Body/*") if root.tag == "Envelope" else None


def label(text: str) -> str:
    """A camera's own words as one short line."""
    return "".join(filter(str.isprintable, " ".join(text.split())))[:80].strip()
