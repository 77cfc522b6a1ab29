"""Keyless Sigstore bundles, against a `trusted_root.json` and an identity that the trust root holds."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from cryptography import x509

from kit import jsonio
from kit.catalogue import Code
from kit.envelope import Envelope
from kit.errors import KitError
from kit.jsonio import Members
from kit.trust.certificates import MALFORMED
from kit.trust.evidence import Claim, Outcome, undecodable, unread_scheme
from kit.trust.keyring import Keyring
from kit.trust.root import Entry

if TYPE_CHECKING:
    from sigstore.verify import Verifier

logging.getLogger("sigstore").addHandler(logging.NullHandler())  # Its own text must not reach standard error.
_LOG_KINDS = ("hashedrekord", "dsse")


@lru_cache(maxsize=8)
def verifier_for(trusted_root: bytes) -> "Verifier":
    """Raises ValueError if this is no Sigstore root. Nothing is fetched."""
    from sigstore.errors import Error
    from sigstore.models import TrustedRoot
    from sigstore.verify import Verifier
    from sigstore_models.trustroot import v1

    try:
        return Verifier(trusted_root=TrustedRoot(v1.TrustedRoot.from_json(trusted_root)))
    except Error as error:
        raise ValueError("no Sigstore root") from error


def check_bundle(bundle: Members, leaf: bytes, content: bytes | Envelope, keyring: Keyring) -> Iterator[Outcome]:
    """Sigstore judges the certificate at the time that its log or timestamp proves."""
    try:
        certificate = x509.load_der_x509_certificate(leaf)
        extensions = [extension.value for extension in certificate.extensions]
    except MALFORMED:
        yield undecodable()
        return
    names = [
        str(name.value) for value in extensions if isinstance(value, x509.SubjectAlternativeName) for name in value
    ]
    entries = [entry for entry in keyring.of_kind("sigstore") if _names(certificate, entry)]
    if not entries:
        yield KitError(
            Code.KEY_UNKNOWN,
            "The keyless certificate's identity, with its issuer, is not in the trust root.",
            remedy="If you trust it, add a Sigstore trusted_root.json with `trust add --identity ID --issuer URL`.",
            identity=names[0][:512] if names else None,
        )
    for entry in entries:
        yield _verify(bundle, content, entry)


def _names(certificate: x509.Certificate, entry: Entry) -> bool:
    from sigstore.errors import Error
    from sigstore.verify.policy import Identity

    try:
        Identity(identity=entry.identity or "", issuer=entry.issuer).verify(certificate)
    except (Error, ValueError, x509.ExtensionNotFound):
        return False
    return True


def _verify(members: Members, content: bytes | Envelope, entry: Entry) -> Outcome:
    from sigstore.errors import CertValidationError
    from sigstore.models import Bundle
    from sigstore.verify.policy import Identity

    verifier, policy = verifier_for(entry.text()), Identity(identity=entry.identity or "", issuer=entry.issuer)
    # Damaged input surfaces as exceptions of the library's own dependencies, so any of them is a refusal.
    try:
        bundle = Bundle.from_json(jsonio.encode(members))
    except Exception:
        return undecodable()
    if bundle.log_entry._inner.kind_version.kind not in _LOG_KINDS:
        return unread_scheme("Sigstore bundle with an in-toto log entry")
    try:
        if isinstance(content, bytes):
            verifier.verify_artifact(content, bundle, policy)
        elif verifier.verify_dsse(bundle, policy) != (content.payload_type, content.payload):
            return undecodable()  # Two readers of one envelope must have seen the same payload.
    except CertValidationError:
        message = "The Sigstore root in the trust root did not issue the certificate, or not for the time of signing."
        return KitError(Code.KEY_UNKNOWN, message, remedy="Add a current trusted_root.json.", identity=entry.identity)
    except Exception:
        message = "The bundle's log entry or timestamp does not hold under the Sigstore root in the trust root."
        remedy = "Get the bundle again. If it is recent, add a current trusted_root.json."
        return KitError(Code.SIGNATURE_INVALID, message, remedy=remedy, identity=entry.identity)
    return Claim("sigstore-keyless", entry, entry.id, entry.identity)
