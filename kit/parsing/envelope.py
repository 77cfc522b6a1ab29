"""DSSE envelopes, bare or inside a Sigstore or cosign bundle."""

import base64

import msgspec
from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError
from kit.parsing import jsonio, wire
from kit.parsing.jsonio import Members
from kit.parsing.limits import Limits

_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")
_MEMBERS = {
    "": ("payload", "payloadType", "signatures"),
    "dsseEnvelope": ("dsseEnvelope", "mediaType", "verificationMaterial"),
    "base64Signature": ("base64Signature", "cert", "rekorBundle"),
}
"""Those of an envelope, and of each kind of bundle by the member that holds its envelope."""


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
    cert: str | None = None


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
    found = _locate(members, limits)
    return _validated(*found, members, limits) if found else None


def open_document_envelope(members: Members, limits: Limits) -> Envelope | None:
    """The same for a file that is stored and exported whole, where another reader would believe unsigned members."""
    found = _locate(members, limits)
    if not found:
        return None
    holder, inner = found
    envelope = _validated(holder, inner, members, limits)
    strays = [f"/{jsonio.pointer_token(name)}" for name in members if name not in _MEMBERS[holder]]
    if holder:
        strays += [f"/{holder}/{jsonio.pointer_token(name)}" for name in inner if name not in _MEMBERS[""]]
    if strays:
        faults = [Fault(at, FaultCode.UNKNOWN_FIELD, "No signature covers this member.") for at in strays]
        raise KitError(
            Code.SCHEMA_INVALID,
            "The file holds other members beside its signed envelope.",
            remedy="Get the envelope from the supplier as it was signed, or remove the listed members.",
            faults=faults[: limits.max_faults],
        )
    return envelope


def _locate(members: Members, limits: Limits) -> tuple[str, Members] | None:
    """The bundle's member that holds the envelope, if there is a bundle, and the envelope's own members."""
    if "payloadType" in members and ("payload" in members or "signatures" in members):
        return "", members
    if jsonio.peek(members.get("dsseEnvelope"), Members):
        holder, text = "dsseEnvelope", bytes(members["dsseEnvelope"])
    else:  # `cosign attest-blob --bundle` puts a whole envelope where a signature would be.
        holder, text = "base64Signature", decode_base64(jsonio.peek_at(members, "base64Signature").encode()) or b""
    inner = jsonio.parse(text, limits) if text.startswith(b"{") else None  # Parsing refuses a repeated member.
    return (holder, inner) if isinstance(inner, dict) else None


def _validated(holder: str, members: Members, outer: Members, limits: Limits) -> Envelope:
    at, bundle = (f"/{holder}", outer) if holder else ("", None)
    envelope = wire.decode(members, _Wire, at=at, max_faults=limits.max_faults)
    limits.check("max_signatures", len(envelope.signatures))
    payload = decode_base64(envelope.payload.encode())
    if payload is None:
        raise KitError(Code.SCHEMA_INVALID, faults=[Fault(f"{at}/payload", FaultCode.FORMAT_INVALID, "Not base64.")])
    return Envelope(envelope.payload_type, payload, envelope.signatures, bundle)


def envelopes_in(text: bytes, limits: Limits) -> list[Envelope]:
    """Those of a JSON or JSON Lines file. Raises if one is broken."""
    found = (open_envelope(members, limits) for members in objects_in(text, limits))
    return [envelope for envelope in found if envelope]


def objects_in(text: bytes, limits: Limits) -> list[Members]:
    """A side file's one JSON object, or several in a row. Raises if it holds anything else."""
    try:
        values = [jsonio.parse(text, limits)]
    except KitError:
        values = [jsonio.parse(one, limits) for one in jsonio.one_after_another(text)]
    objects = [value for value in values if isinstance(value, dict)]
    if not objects or len(objects) < len(values):
        raise KitError(Code.SCHEMA_INVALID)
    return objects


class Subject(Struct, frozen=True):
    digest: dict[str, str]
    name: str | None = None

    @property
    def file_name(self) -> str:
        return (self.name or "").replace("\\", "/").rpartition("/")[2]


class InTotoStatement(Struct, frozen=True, rename="camel"):
    """What an in-toto statement is about."""

    predicate_type: str
    subject: tuple[Subject, ...]


def statement_in(envelope: Envelope) -> InTotoStatement | None:
    if not envelope.payload_type.startswith("application/vnd.in-toto"):
        return None
    try:
        return msgspec.json.decode(envelope.payload, type=InTotoStatement)
    except (ValueError, RecursionError):
        return None
