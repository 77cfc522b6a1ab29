"""What a Sigstore or cosign bundle says of its signer."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing import jsonio
from kit.parsing.envelope import decode_base64
from kit.parsing.jsonio import Members
from kit.trust.claims import Claim, Outcome, undecodable, unread_scheme
from kit.trust.keyring import Keyring
from kit.trust.keys import Message

DIGEST_NAMES = {"SHA2_256": "sha256", "SHA2_384": "sha384", "SHA2_512": "sha512"}
_FIRST_VERSION = "application/vnd.dev.sigstore.bundle+json;version=0.1"
_VERSIONS = (
    _FIRST_VERSION,
    "application/vnd.dev.sigstore.bundle+json;version=0.2",
    "application/vnd.dev.sigstore.bundle+json;version=0.3",
    "application/vnd.dev.sigstore.bundle.v0.3+json",
)


class _Certificate(Struct, rename="camel"):
    raw_bytes: bytes


class _Chain(Struct):
    certificates: list[_Certificate] = []


class _Hint(Struct):
    hint: str = ""


class _Timestamp(Struct, rename="camel"):
    signed_timestamp: bytes


class _Timestamps(Struct):
    listed: list[_Timestamp] | None = msgspec.field(default=None, name="rfc3161Timestamps")


class _Wire(Struct, rename="camel"):
    public_key: _Hint | None = None
    certificate: _Certificate | None = None
    x509_certificate_chain: _Chain | None = None
    tlog_entries: list[Raw] | None = None
    timestamp_verification_data: _Timestamps | None = None


class SignedMessage(NamedTuple):
    """One signature, with the bytes that it covers."""

    signature: bytes
    message: Message
    payload: bytes | None = None
    """An envelope's."""


class Witnesses(NamedTuple):
    """What a Sigstore bundle offers as proof of when it was signed."""

    media_type: str
    log_entries: Sequence[Raw]
    timestamps: Sequence[bytes]

    @property
    def needs_proof(self) -> bool:
        """In the first version a log's promise was enough."""
        return self.media_type != _FIRST_VERSION


class Material(Struct, frozen=True):
    scheme: str
    hints: tuple[str, ...] = ()
    presented: tuple[bytes, ...] = ()
    witnesses: Witnesses | None = None
    """Those of a Sigstore bundle that has a certificate."""

    def settle(self, outcome: Outcome, signed: SignedMessage, keyring: Keyring) -> Iterable[Outcome]:
        """Where the root's keys and authorities say only that the certificate is a keyless one, Sigstore decides."""
        if not self.witnesses or isinstance(outcome, Claim) or outcome.code is not Code.NOT_IMPLEMENTED:
            return [outcome]
        if self.witnesses.media_type not in _VERSIONS:
            return [unread_scheme("Sigstore bundle of an unknown version")]
        from kit.trust.schemes import keyless

        return keyless.check_bundle(self.presented[0], self.witnesses, signed, keyring)


def material_of(bundle: Members | None) -> Material | KitError:
    if bundle is None:
        return Material("dsse")
    if "base64Signature" in bundle:
        certificate = jsonio.peek_at(bundle, "cert").encode()
        return Material("cosign-bundle", presented=(certificate,) if certificate else ())
    try:
        wire = msgspec.json.decode(bundle.get("verificationMaterial", b"{}"), type=_Wire)
    except ValueError:
        return undecodable()
    chain = wire.x509_certificate_chain.certificates if wire.x509_certificate_chain else []
    presented = tuple(one.raw_bytes for one in ([wire.certificate] if wire.certificate else chain))
    hint = wire.public_key.hint if wire.public_key else ""
    digest = decode_base64(hint.encode()) or b""
    hints = (digest.hex() if len(digest) == 32 else hint,) if hint else ()
    stamps = wire.timestamp_verification_data and wire.timestamp_verification_data.listed
    timestamps = [stamp.signed_timestamp for stamp in stamps or ()]
    witnesses = Witnesses(jsonio.peek_at(bundle, "mediaType"), wire.tlog_entries or (), timestamps)
    return Material("sigstore-bundle", hints, presented, witnesses if presented else None)
