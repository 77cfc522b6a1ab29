"""DSSE envelopes, bare or inside a Sigstore or cosign bundle."""

import base64

from msgspec import Struct

from kit import jsonio, wire
from kit.catalogue import Code
from kit.errors import Fault, FaultCode, KitError
from kit.jsonio import Members
from kit.limits import Limits

_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")


def decode_base64(text: bytes) -> bytes | None:
    """Either alphabet, padded or not, wrapped or not. None if it is not base64."""
    text = text.translate(_STANDARD_ALPHABET, b" \t\r\n").rstrip(b"=")
    try:
        return base64.b64decode(text + b"=" * (-len(text) % 4), validate=True)
    except ValueError:
        return None


def pre_authentication_encoding(payload_type: str, payload: bytes) -> bytes:
    """The bytes that a DSSE signature covers."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


class EnvelopeSignature(Struct, frozen=True):
    sig: str
    keyid: str | None = None


class _Wire(Struct, rename="camel"):
    payload: str
    payload_type: str
    signatures: tuple[EnvelopeSignature, ...]


class Envelope(Struct, frozen=True):
    payload_type: str
    payload: bytes
    signatures: tuple[EnvelopeSignature, ...]
    bundle: Members | None = None
    """The Sigstore or cosign bundle around it."""

    def signed_bytes(self) -> bytes:
        return pre_authentication_encoding(self.payload_type, self.payload)


def open_envelope(members: Members, limits: Limits) -> Envelope | None:
    """Validate the envelope that these top-level members are or hold. The payload is decoded, but not parsed."""
    if "payloadType" in members and ("payload" in members or "signatures" in members):
        return _validated(members, "", None, limits)
    if inner := jsonio.peek(members.get("dsseEnvelope"), Members):
        return _validated(inner, "/dsseEnvelope", members, limits)
    # `cosign attest-blob --bundle` puts a whole envelope where a signature would be.
    packed = decode_base64(jsonio.peek_at(members, "base64Signature").encode())
    if packed and packed.startswith(b"{") and isinstance(inner := jsonio.parse(packed, limits), dict):
        return _validated(inner, "/base64Signature", members, limits)
    return None


def _validated(members: Members, at: str, bundle: Members | None, limits: Limits) -> Envelope:
    envelope = wire.decode(members, _Wire, at=at, max_faults=limits.max_faults)
    limits.check("max_signatures", len(envelope.signatures))
    payload = decode_base64(envelope.payload.encode())
    if payload is None:
        raise KitError(Code.SCHEMA_INVALID, faults=[Fault(f"{at}/payload", FaultCode.FORMAT_INVALID, "Not base64.")])
    return Envelope(envelope.payload_type, payload, envelope.signatures, bundle)
