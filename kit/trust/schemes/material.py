"""What a Sigstore or cosign bundle says of its signer."""

from collections.abc import Iterable

import msgspec
from msgspec import Raw, Struct

from kit import jsonio
from kit.catalogue import Code
from kit.envelope import Envelope, decode_base64
from kit.errors import KitError
from kit.jsonio import Members
from kit.trust.evidence import Claim, Outcome, undecodable
from kit.trust.keyring import Keyring


class _Certificate(Struct, rename="camel"):
    raw_bytes: bytes


class _Chain(Struct):
    certificates: list[_Certificate] = []


class _Hint(Struct):
    hint: str = ""


class _Wire(Struct, rename="camel"):
    public_key: _Hint | None = None
    certificate: _Certificate | None = None
    x509_certificate_chain: _Chain | None = None
    tlog_entries: list[Raw] | None = None


class Material(Struct, frozen=True):
    scheme: str
    hints: tuple[str, ...] = ()
    presented: tuple[bytes, ...] = ()
    logged: Members | None = None
    """The bundle, if it has a certificate and a log entry."""

    def settle(self, outcome: Outcome, content: bytes | Envelope, keyring: Keyring) -> Iterable[Outcome]:
        """Where the root's keys and authorities say only that the certificate is a keyless one, Sigstore decides."""
        if not self.logged or isinstance(outcome, Claim) or outcome.code is not Code.NOT_IMPLEMENTED:
            return [outcome]
        from kit.trust.schemes import keyless

        return keyless.check_bundle(self.logged, self.presented[0], content, keyring)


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
    return Material("sigstore-bundle", hints, presented, bundle if presented and wire.tlog_entries else None)
