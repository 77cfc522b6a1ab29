"""X.509: from the certificates beside a signature to an authority in the trust root."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.x509 import Certificate
from cryptography.x509.oid import ExtendedKeyUsageOID

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.dates import rfc3339
from kit.parsing.envelope import decode_base64
from kit.sources.sidefiles import as_text
from kit.trust import keys
from kit.trust.chains import Chain, comparable, is_self_issued, issuer_of, subject_of, valid_chains
from kit.trust.claims import Claim, Outcome, Period, restated, unread_scheme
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
        leaf = next((one for one in found if _has_signed(one, attempts)), None)
        if leaf is not None:
            return _vouch_once(scheme, leaf, found, keyring)
        outcome = keyring.claim(scheme, attempts, [*named, *hints], path)
        if isinstance(outcome, Claim) or not found:
            return outcome
        return _unmatched(scheme, found, keyring)
    except MALFORMED:
        damaged = KitError(Code.SIGNATURE_INVALID, "A certificate that comes with the signature cannot be decoded.")
        outcome = keyring.claim(scheme, attempts, hints, path)
        return outcome if isinstance(outcome, Claim) else damaged
    except (UnsupportedAlgorithm, KitError):
        return KitError(Code.ALG_UNSUPPORTED)


def _has_signed(certificate: Certificate, attempts: Sequence[Attempt]) -> bool:
    with suppress(UnsupportedAlgorithm, KitError):  # Another certificate may be the signer's.
        return any(attempt(_key_of(certificate)) for attempt in attempts)
    return False


def _unmatched(scheme: str, found: Sequence[Certificate], keyring: Keyring) -> KitError:
    """As with a named key, only a signing certificate that the root vouches for tells tampering from a stranger."""
    issuers = {issuer_of(one) for one in found if not is_self_issued(one)}
    alleged = min(found, key=lambda one: (subject_of(one) in issuers, is_authority(one)))
    outcome = _vouch_once(scheme, alleged, found, keyring)
    if isinstance(outcome, KitError) and outcome.code in (Code.KEY_UNKNOWN, Code.NOT_IMPLEMENTED, Code.ALG_UNSUPPORTED):
        return outcome
    if is_authority(alleged) and not is_self_issued(alleged):
        message = (
            "Only authorities' certificates come with the signature: the signer's is missing, or the file changed."
        )
        remedy = "Ask the supplier for the signing certificate, and for a new copy of the document."
        return KitError(Code.KEY_UNKNOWN, message, remedy=remedy)
    return KitError(Code.SIGNATURE_INVALID)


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
    day = keyring.latest_start[:10]  # A service outlives certificates, and the choice of chain follows the date.
    return keyring.once(name, (leaf, presented, day), lambda: _vouch(scheme, leaf, presented, keyring))


def _vouch(scheme: str, leaf: Certificate, presented: Sequence[Certificate], keyring: Keyring) -> Outcome:
    key_id, identity = _id_of(leaf), leaf.subject.rfc4514_string()
    anchors = _anchors(presented, keyring)
    found = valid_chains(leaf, presented, list(anchors))
    chain = () if isinstance(found, KitError) else _best(found, anchors, keyring)
    if any(_id_of(one) in keyring.revoked for one in chain or [leaf]) or any(
        _is_listed(one, issuer, keyring.of_kind("crl")) for one, issuer in pairwise(chain)
    ):
        message = "The signing certificate, or one that issued it, is revoked."
        return KitError(Code.KEY_REVOKED, message, keyId=key_id, identity=identity)
    if keyring.named(key_id, "key", "ca"):
        return keyring.claim_of(scheme, key_id)
    if any(map(_is_weak, chain[:-1] or [one for one in presented if not is_self_issued(one)])):
        message = "A certificate in the chain has a weak key, or was signed with a weak digest."
        remedy = "Ask for a chain with sound keys and SHA-256 or better, or add a sound signing certificate itself."
        return KitError(Code.ALG_UNSUPPORTED, message, remedy=remedy, keyId=key_id)
    if isinstance(found, KitError):
        if any(extension.oid in (_FULCIO_ISSUER, _FULCIO_ISSUER_V2) for extension in leaf.extensions):
            return unread_scheme("keyless signature outside a Sigstore bundle")
        return restated(found, keyId=key_id)
    anchor = anchors[chain[-1]]
    if anchor.kind != "ca":
        message = "The issuer is in the trust root as a signing key, not as an authority."
        remedy = "To trust what it issues, give its certificate to `ingest-kit trust add` once more."
        return KitError(Code.KEY_UNKNOWN, message, remedy=remedy, keyId=key_id, issuer=anchor.identity)
    if not _may_sign(leaf):
        message, remedy = "The certificate is not for signing documents.", "Ask for one that allows code signing."
        return KitError(Code.ACCESS_DENIED, message, remedy=remedy, keyId=key_id, identity=identity)
    periods = tuple(Period(rfc3339(one.not_valid_before_utc), rfc3339(one.not_valid_after_utc)) for one in chain)
    return Claim("x509" if scheme == "detached" else scheme, anchor, key_id, identity, periods)


def _anchors(presented: Sequence[Certificate], keyring: Keyring) -> dict[Certificate, Entry]:
    """The root's certificates that are named as issuers. Those of plain keys serve only to explain a refusal."""
    issuers = {issuer_of(one) for one in presented}
    held = (entry for entry in (*keyring.of_kind("key"), *keyring.of_kind("ca")) if entry.issuer is not None)
    return {_certificate(entry): entry for entry in held if comparable(entry.identity) in issuers}


def _best(chains: Sequence[Chain], anchors: dict[Certificate, Entry], keyring: Keyring) -> Chain:
    """The shortest that holds, so that an intermediate's own scopes apply. If none does, one that tells why."""

    def faults(chain: Chain) -> tuple[bool, ...]:
        starts = rfc3339(max(one.not_valid_before_utc for one in chain))
        ends = rfc3339(min(one.not_valid_after_utc for one in chain))
        untimely = ends <= rfc3339(keyring.as_of), starts > keyring.latest_start, ends <= keyring.latest_start
        return anchors[chain[-1]].kind != "ca", any(map(_is_weak, chain[:-1])), *untimely

    return min(chains, key=faults)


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
    """As for OpenSSL, an old root needs no basic constraints: version 1, or a key usage, says it."""
    values = [extension.value for extension in certificate.extensions]
    if constraints := next((one for one in values if isinstance(one, x509.BasicConstraints)), None):
        return constraints.ca
    may_issue = any(isinstance(one, x509.KeyUsage) and one.key_cert_sign for one in values)
    return is_self_issued(certificate) and (may_issue or certificate.version is x509.Version.v1)


def all_revoked(named: set[str], entries: Sequence[Entry]) -> set[str]:
    """The named ids, those of the root's certificates that one of its CRLs lists, and of all that these issued."""
    ids = set(named)
    crls = [entry for entry in entries if entry.kind == "crl"]
    if not (ids or crls):
        return ids
    held = [(entry, _certificate(entry)) for entry in entries if entry.kind in ("key", "ca") and entry.issuer]
    authorities = [certificate for entry, certificate in held if entry.kind == "ca"]

    def is_listed(certificate: Certificate) -> bool:
        if not _is_listed(certificate, None, crls):
            return False
        found = valid_chains(certificate, [], authorities)
        return isinstance(found, KitError) or _is_listed(certificate, found[0][-1], crls)

    ids |= {entry.id for entry, certificate in held if is_listed(certificate)}
    issuers: list[Certificate] = []
    while more := [certificate for entry, certificate in held if entry.kind == "ca" and entry.id in ids]:
        issuers += more
        held = [(entry, certificate) for entry, certificate in held if entry.id not in ids]
        issued = [not isinstance(valid_chains(certificate, [], issuers), KitError) for _, certificate in held]
        # A key that another certificate vouches for too, such as a cross-signed root's own, stays.
        spared = {entry.id for (entry, _), is_issued in zip(held, issued, strict=True) if not is_issued}
        ids |= {entry.id for entry, _ in held} - spared
    return ids


def _is_listed(certificate: Certificate, issuer: Certificate | None, crls: Sequence[Entry]) -> bool:
    """A list counts at any date. Where the issuer is at hand, its key tells apart authorities of one name."""
    return any(
        issuer is None or crl.is_signature_valid(_key_of(issuer)) or _is_unverifiable(crl)
        for crl in _lists_of(issuer_of(certificate), crls)
        if crl.get_revoked_certificate_by_serial_number(abs(certificate.serial_number)) is not None
    )


def _is_unverifiable(crl: x509.CertificateRevocationList) -> bool:
    """The library checks no SHA-1 signature, and such a list must still revoke."""
    return crl.signature_hash_algorithm is not None and crl.signature_hash_algorithm.digest_size < 32


def _lists_of(issuer: str, crls: Sequence[Entry]) -> Iterator[x509.CertificateRevocationList]:
    return (x509.load_pem_x509_crl(entry.text()) for entry in crls if comparable(entry.issuer) == issuer)


def _certificate(entry: Entry) -> Certificate:
    return x509.load_pem_x509_certificate(entry.text())
