"""OpenPGP keys: what the packets that Sequoia parsed say of a key and its subkeys."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from pysequoia import Cert
from pysequoia.packet import HashAlgorithm, Packet, PacketPile, PublicKeyAlgorithm, SignatureType, Tag

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.dates import rfc3339
from kit.trust.root import Entry

_RSA = (PublicKeyAlgorithm.RSAEncryptSign, PublicKeyAlgorithm.RSASign)
_RETIRED = (PublicKeyAlgorithm.DSA, PublicKeyAlgorithm.ElGamalEncryptSign)
_WEAK_DIGESTS = (HashAlgorithm.MD5, HashAlgorithm.SHA1, HashAlgorithm.RipeMD, HashAlgorithm.SHA224)
_REVOCATIONS = (SignatureType.KeyRevocation, SignatureType.SubkeyRevocation)


class Part(NamedTuple):
    """The primary key or a subkey."""

    fingerprint: str
    key_id: str
    algorithm: str
    weak: bool
    weakly_bound: bool
    """Its algorithm is sound, but each of its self-signatures has a weak digest."""
    revoked: bool
    starts: str | None
    ends: str | None
    renewed: str | None
    """When its newest self-signature was made."""
    signs: bool
    """Whether it is meant for signing documents."""


class Key(NamedTuple):
    cert: Cert
    parts: list[Part]
    """The primary key comes first."""


def instant(moment: datetime | None) -> str | None:
    return rfc3339(moment) if moment else None


def has_weak_digest(signature: Packet) -> bool:
    return signature.hash_algorithm in _WEAK_DIGESTS


def unchecked(algorithm: str) -> KitError:
    return KitError(
        Code.ALG_UNSUPPORTED,
        "This kit cannot check this kind of OpenPGP key. That says nothing about the document.",
        remedy="Ask the supplier for a key of another kind: `ed25519`, `nistp256`, `nistp384` or `rsa3072` in gpg.",
        algorithm=algorithm,
    )


def packets(data: bytes) -> list[Packet]:
    """Empty if the data is no OpenPGP."""
    try:
        return list(PacketPile.from_bytes(data))
    except RuntimeError:
        return []


def holds_secrets(data: bytes) -> bool:
    return any(packet.tag in (Tag.SecretKey, Tag.SecretSubkey) for packet in packets(data))


def entries(name: str, data: bytes) -> list[Entry]:
    try:
        found = packets(data)
        if found and all(packet.signature_type in _REVOCATIONS for packet in found):
            message = "The file is a revocation certificate, not a key."
            remedy = "Run `ingest-kit trust revoke` with the named key id."
            raise KitError(Code.USAGE_INVALID, message, remedy=remedy, keyId=found[0].issuer_fingerprint)
        if any(packet.tag == Tag.PublicKey and not packet.fingerprint for packet in found):
            raise unchecked("openpgp-v5")
        return [_entry(name, cert) for cert in Cert.split_bytes(data)]
    except RuntimeError:
        return []


def merged(old: Entry, new: Entry) -> Entry:
    """An older copy of a key must not undo a revocation or a new expiry."""
    return _entry(new.name, Cert.from_bytes(old.text()).merge(Cert.from_bytes(new.text())))


@lru_cache(maxsize=1024)
def load(material: tuple[str, ...]) -> Key:
    cert = Cert.from_bytes("\n".join(material).encode())
    return Key(cert, list(_parts(cert)))


def can_be_checked(entry: Entry) -> bool:
    """False if the primary key, or each key that is meant for signing, is on a curve that we cannot check."""
    from kit.trust import pgp_undated

    key = load(entry.material)
    signing = [part for part in key.parts if part.signs] or key.parts[:1]
    found = (pgp_undated.signer(bytes(key.cert), part.fingerprint) for part in signing)
    return not all(one and one.unchecked_curve() for one in found)


def _entry(name: str, cert: Cert) -> Entry:
    primary, *subkeys = _parts(cert)
    user_ids = [packet.user_id for packet in packets(bytes(cert)) if packet.tag == Tag.UserID]
    with suppress(RuntimeError):
        user_ids = [str(user_id) for user_id in cert.user_ids]
    return Entry(
        kind="openpgp",
        name=name,
        id=primary.fingerprint,
        algorithm=primary.algorithm,
        weak=primary.weak or primary.weakly_bound,
        identity=next(iter(user_ids), None),
        valid_from=primary.starts,
        valid_until=primary.ends,
        revoked=primary.revoked,
        aliases=(primary.key_id, *(name for part in subkeys for name in (part.fingerprint, part.key_id))),
        material=tuple(str(cert).splitlines()),
    )


def _parts(cert: Cert) -> Iterator[Part]:
    groups: list[tuple[Packet, list[Packet]]] = []
    for packet in packets(bytes(cert)):
        if packet.tag in (Tag.PublicKey, Tag.PublicSubkey):
            groups.append((packet, []))
        elif packet.signature_type and _is_by(packet, groups[0][0]):
            groups[-1][1].append(packet)
    for key, signatures in groups:
        if key.fingerprint:  # A subkey of an unknown version has none.
            yield _part(cert, key, signatures)


def _is_by(signature: Packet, key: Packet) -> bool:
    return signature.issuer_fingerprint == key.fingerprint or signature.issuer_key_id == key.key_id


def _part(cert: Cert, key: Packet, signatures: list[Packet]) -> Part:
    assert key.fingerprint and key.key_id and key.key_created
    bindings = [one for one in signatures if one.signature_type not in _REVOCATIONS and one.signature_created]
    bindings.sort(key=lambda binding: instant(binding.signature_created) or "")
    algorithm = str(key.key_algorithm).rpartition(".")[2].lower()
    weak = key.key_algorithm in _RETIRED
    if key.key_algorithm in _RSA:
        # The library does not give the size. The modulus is nearly all of the packet's body.
        bits = round((len(key.body) - 13) / 16) * 128
        algorithm, weak = f"rsa-{bits}", bits < 2048
    weakly_bound = not weak and bool(bindings) and all(map(has_weak_digest, bindings))
    lifetime = bindings[-1].key_validity_period if bindings else None
    ends = key.key_created + lifetime if lifetime else None
    revoked = any(signature.signature_type == SignatureType.SubkeyRevocation for signature in signatures)
    if key.fingerprint == cert.fingerprint:
        revoked = cert.is_revoked
        with suppress(RuntimeError):  # The library answers only for a key that it accepts by the host's clock.
            ends = cert.expiration
    starts, renewed = instant(key.key_created), instant(bindings[-1].signature_created) if bindings else None
    signs = next((binding.key_flags.signing for binding in reversed(bindings) if binding.key_flags), False)
    return Part(
        key.fingerprint, key.key_id, algorithm, weak, weakly_bound, revoked, starts, instant(ends), renewed, signs
    )
