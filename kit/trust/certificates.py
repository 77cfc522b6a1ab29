"""X.509: from the certificates beside a signature to an authority in the trust root."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.x509 import Certificate
from cryptography.x509.oid import ExtendedKeyUsageOID
from cryptography.x509.verification import Criticality, ExtensionPolicy, PolicyBuilder, Store, VerificationError

from kit.catalogue import Code
from kit.dates import rfc3339
from kit.envelope import decode_base64
from kit.errors import KitError
from kit.sidefiles import as_text
from kit.trust import keys
from kit.trust.evidence import Claim, Outcome, Period, unread_scheme
from kit.trust.keyring import Keyring
from kit.trust.keys import Attempt
from kit.trust.root import Entry

MALFORMED = (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType)
"""What the library raises for a damaged certificate, some of it only when a part is first read."""

_MOST_CERTIFICATES = 16
_DOCUMENT_SIGNING = x509.ObjectIdentifier("1.3.6.1.5.5.7.3.36")
_PURPOSES = {ExtendedKeyUsageOID.CODE_SIGNING, ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE, _DOCUMENT_SIGNING}
_FULCIO_ISSUER = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.1")
_FULCIO_ISSUER_V2 = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.8")


def claim(
    scheme: str,
    attempts: Sequence[Attempt],
    presented: Sequence[bytes],
    hints: Sequence[str],
    path: str,
    keyring: Keyring,
) -> Outcome:
    """Who made a signature that comes with certificates or public keys, none of them trusted for being there."""
    try:
        found, named = _load(tuple(presented))
        leaf = next((one for one in found if any(attempt(_key_of(one)) for attempt in attempts)), None)
        if leaf is not None:
            return _vouch_once(scheme, leaf, found, keyring)
        outcome = keyring.claim(scheme, attempts, [*named, *hints], path)
        if isinstance(outcome, Claim) or not found:
            return outcome
        # As with a named key, only a certificate that the root knows tells tampering from a stranger.
        alleged = _vouch_once(scheme, min(found, key=is_authority), found, keyring)
        is_stranger = isinstance(alleged, KitError) and alleged.code in (Code.KEY_UNKNOWN, Code.NOT_IMPLEMENTED)
        return alleged if is_stranger else KitError(Code.SIGNATURE_INVALID)
    except MALFORMED:
        damaged = KitError(Code.SIGNATURE_INVALID, "A certificate that comes with the signature cannot be decoded.")
        outcome = keyring.claim(scheme, attempts, hints, path)
        return outcome if isinstance(outcome, Claim) else damaged
    except (UnsupportedAlgorithm, KitError):
        return KitError(Code.ALG_UNSUPPORTED)


@lru_cache(maxsize=32)
def _load(presented: tuple[bytes, ...]) -> tuple[tuple[Certificate, ...], tuple[str, ...]]:
    """The certificates, and the ids of bare public keys. cosign wraps either in base64 once more."""
    found, named = [], []
    for data in presented:
        text = as_text(data)
        text = text if b"-----BEGIN " in text else decode_base64(text) or data
        if b"-----BEGIN CERTIFICATE" in text:
            found += x509.load_pem_x509_certificates(text)
        elif b"-----BEGIN " in text:
            named.append(keys.key_id(keys.load_public_key(text)))
        else:
            found.append(x509.load_der_x509_certificate(text))
    return tuple(dict.fromkeys(found))[:_MOST_CERTIFICATES], tuple(named)


def _key_of(certificate: Certificate) -> keys.PublicKey:
    return keys.supported(certificate.public_key())


def _id_of(certificate: Certificate) -> str:
    return keys.key_id(_key_of(certificate))


def _vouch_once(scheme: str, leaf: Certificate, presented: Sequence[Certificate], keyring: Keyring) -> Outcome:
    name = "chain", scheme, leaf.serial_number
    return keyring.once(name, (leaf, presented), lambda: _vouch(scheme, leaf, presented, keyring))


def _vouch(scheme: str, leaf: Certificate, presented: Sequence[Certificate], keyring: Keyring) -> Outcome:
    key_id, identity = _id_of(leaf), leaf.subject.rfc4514_string()
    chain = _chain(leaf, presented, keyring)
    if any(_id_of(one) in keyring.revoked for one in chain or [leaf]) or any(
        _is_listed(one, issuer, keyring.of_kind("crl")) for one, issuer in pairwise(chain)
    ):
        message = "The signing certificate, or one that issued it, is revoked."
        return KitError(Code.KEY_REVOKED, message, keyId=key_id, identity=identity)
    if keyring.named(key_id, "key", "ca"):
        return keyring.claim_of(scheme, key_id)
    # The library builds no chain through a signature that names no digest, which Ed25519 authorities make.
    issued = chain[:-1] or [one for one in presented if one.issuer != one.subject]
    if any(_is_weak(one) or not (chain or one.signature_hash_algorithm) for one in issued):
        message = "A certificate uses a weak algorithm, or was issued with an Ed25519 key."
        remedy = "Ask for a chain in ECDSA or RSA with SHA-256 or better, or add a sound signing certificate itself."
        return KitError(Code.ALG_UNSUPPORTED, message, remedy=remedy, keyId=key_id)
    if not chain:
        if any(extension.oid in (_FULCIO_ISSUER, _FULCIO_ISSUER_V2) for extension in leaf.extensions):
            return unread_scheme("keyless signature outside a Sigstore bundle")
        message = "No valid chain leads from the signing certificate to an authority in the trust root."
        remedy = "Ask the vendor for the intermediate certificates, or add its authority with `ingest-kit trust add`."
        return KitError(Code.KEY_UNKNOWN, message, remedy=remedy, keyId=key_id, issuer=leaf.issuer.rfc4514_string())
    if not _may_sign(leaf):
        message, remedy = "The certificate is not for signing documents.", "Ask for one that allows code signing."
        return KitError(Code.ACCESS_DENIED, message, remedy=remedy, keyId=key_id, identity=identity)
    anchor = next(entry for entry in keyring.named(_id_of(chain[-1]), "ca") if _certificate(entry) == chain[-1])
    periods = tuple(Period(rfc3339(one.not_valid_before_utc), rfc3339(one.not_valid_after_utc)) for one in chain)
    return Claim("x509" if scheme == "detached" else scheme, anchor, key_id, identity, periods)


def _chain(leaf: Certificate, presented: Sequence[Certificate], keyring: Keyring) -> list[Certificate]:
    """A path to a trusted authority at some date, so that an expired chain is told from an unknown one."""
    issuers = {one.issuer.rfc4514_string() for one in presented}
    anchors = [_certificate(entry) for entry in keyring.of_kind("ca") if entry.identity in issuers]
    if not anchors:
        return []
    # With an intermediate in the root too, the path that ends there is found, and its scopes apply.
    authority = (
        ExtensionPolicy.permit_all()
        .require_present(x509.BasicConstraints, Criticality.AGNOSTIC, None)
        .may_be_present(x509.KeyUsage, Criticality.AGNOSTIC, _require_certificate_signing)
    )
    builder = PolicyBuilder().store(Store(anchors))
    builder = builder.extension_policies(ca_policy=authority, ee_policy=ExtensionPolicy.permit_all())
    starts = sorted({one.not_valid_before_utc for one in (*presented, *anchors)}, reverse=True)
    instants: list[datetime] = [keyring.as_of, *starts]
    for instant in instants:
        with suppress(VerificationError):
            return builder.time(instant).build_client_verifier().verify(leaf, list(presented)).chain
    return []


def _require_certificate_signing(_policy: object, _certificate: Certificate, usage: x509.KeyUsage | None) -> None:
    if usage and not usage.key_cert_sign:
        raise ValueError("not for signing certificates")


def _may_sign(leaf: Certificate) -> bool:
    """A server's or a person's certificate from the same authority must not vouch for software."""
    for extension in leaf.extensions:
        if isinstance(extension.value, x509.KeyUsage) and not extension.value.digital_signature:
            return False
        if isinstance(extension.value, x509.ExtendedKeyUsage) and _PURPOSES.isdisjoint(extension.value):
            return False
    return True


def _is_weak(certificate: Certificate) -> bool:
    digest = certificate.signature_hash_algorithm
    return keys.is_weak(_key_of(certificate)) or (digest is not None and digest.digest_size < 32)


def is_authority(certificate: Certificate) -> bool:
    return any(isinstance(one.value, x509.BasicConstraints) and one.value.ca for one in certificate.extensions)


def listed_ids(entries: Sequence[Entry]) -> set[str]:
    """The ids of the root's own certificates that one of its revocation lists names."""
    crls = [entry for entry in entries if entry.kind == "crl"]
    held = [entry for entry in entries if entry.kind in ("key", "ca") and entry.issuer] if crls else []
    issuers = {entry.identity: _certificate(entry) for entry in held if entry.kind == "ca"}
    return {entry.id for entry in held if _is_listed(_certificate(entry), issuers.get(entry.issuer), crls)}


def _is_listed(certificate: Certificate, issuer: Certificate | None, crls: Sequence[Entry]) -> bool:
    """A list counts at any date. Where the issuer is at hand, its key tells apart authorities of one name."""
    return any(
        issuer is None or crl.is_signature_valid(_key_of(issuer)) or _is_unverifiable(crl)
        for crl in _lists_of(certificate.issuer.rfc4514_string(), crls)
        if crl.get_revoked_certificate_by_serial_number(abs(certificate.serial_number)) is not None
    )


def _is_unverifiable(crl: x509.CertificateRevocationList) -> bool:
    """The library checks no SHA-1 signature, and such a list must still revoke."""
    return crl.signature_hash_algorithm is not None and crl.signature_hash_algorithm.digest_size < 32


def _lists_of(issuer: str, crls: Sequence[Entry]) -> Iterator[x509.CertificateRevocationList]:
    return (x509.load_pem_x509_crl(entry.text()) for entry in crls if entry.issuer == issuer)


def _certificate(entry: Entry) -> Certificate:
    return x509.load_pem_x509_certificate(entry.text())
