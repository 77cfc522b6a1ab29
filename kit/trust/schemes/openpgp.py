"""OpenPGP signatures, detached or clear-signed. Sequoia checks them; dates and revocation are judged here."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial

import pysequoia
from pysequoia import Cert, Sig
from pysequoia.packet import Packet, SignatureType

from kit.arrival import Arrival, SideFile
from kit.catalogue import Code
from kit.envelope import decode_base64
from kit.errors import KitError
from kit.sidefiles import CLEAR_SIGNED, as_text, is_clear_signed
from kit.trust import pgp_keys
from kit.trust.evidence import Claim, Outcome, Period, restated, undecodable, unread_scheme
from kit.trust.keyring import Keyring
from kit.trust.pgp_keys import Part, instant
from kit.trust.schemes import detached

_ARMOR = re.compile(rb"^-----BEGIN PGP SIGNATURE-----(.*?)(?:-----END PGP SIGNATURE-----|\Z)", re.DOTALL | re.MULTILINE)
_NOT_BASE64 = re.compile(rb"^[ \t]*(=|[\w-]+:).*", re.MULTILINE)
"""An armor's header lines and its checksum."""
_Holds = Callable[[Packet, Cert, Part], bool]


def check(side: SideFile, document: Arrival, keyring: Keyring) -> Iterable[Outcome]:
    text = as_text(side.data).lstrip()
    if is_clear_signed(side.data) or text.startswith(b"-----BEGIN PGP MESSAGE"):
        return [unread_scheme("OpenPGP message that holds its own copy of the document")]
    armored = text.startswith(b"-----")
    signatures = _armored(text, keyring) if armored else _signatures(side.data, keyring)
    if not signatures:
        return [undecodable()] if armored else detached.check(side, document, keyring)
    return [_outcome(signature, partial(_holds_detached, document.data), keyring) for signature in signatures]


def check_inline(data: bytes, keyring: Keyring) -> tuple[bytes | None, list[Outcome]]:
    """The text of a clear-signed message as far as a signature covers it, and each signature's outcome."""
    message, texts = b"".join(as_text(data).partition(CLEAR_SIGNED)[1:]), []

    def holds(_signature: Packet, cert: Cert, part: Part) -> bool:
        verified = pysequoia.verify(bytes=message, store=lambda _ids: [cert])
        texts.append(verified.bytes)
        return any(valid.signing_key == part.fingerprint for valid in verified.valid_sigs)

    signatures = _armored(message, keyring)
    # The library answers for a key, not a packet, so a forged second packet could lend its dates to a real one.
    if not signatures or len({_issuer(signature) for signature in signatures}) < len(signatures):
        return None, [undecodable()]
    outcomes = [_outcome(signature, holds, keyring) for signature in signatures]
    return texts[0] if texts else None, outcomes


def _armored(text: bytes, keyring: Keyring) -> list[Packet]:
    blocks = [decode_base64(_NOT_BASE64.sub(b"", block)) or b"" for block in _ARMOR.findall(text)]
    return _signatures(b"".join(blocks), keyring) if all(blocks) else []


def _signatures(data: bytes, keyring: Keyring) -> list[Packet]:
    """Empty unless all packets are signatures. One at a time, since parsing them all would inflate a compressed one."""
    found: list[Packet] = []
    while data:
        try:
            [packet] = pgp_keys.packets(bytes(Sig.from_bytes(data)))
            if not (packet.hash_algorithm and packet.signature_type):
                return []
            data = data[data.index(packet.body) + len(packet.body) :]
        except (RuntimeError, ValueError):
            return []
        found.append(packet)
        keyring.limits.check("max_signatures", len(found))
    return found


def _issuer(signature: Packet) -> str:
    return signature.issuer_fingerprint or signature.issuer_key_id or ""


def _holds_detached(data: bytes, signature: Packet, cert: Cert, part: Part) -> bool:
    verified = pysequoia.verify(bytes=data, store=lambda _ids: [cert], signature=Sig.from_bytes(bytes(signature)))
    return any(valid.signing_key == part.fingerprint for valid in verified.valid_sigs)


def _outcome(signature: Packet, holds: _Holds, keyring: Keyring) -> Outcome:
    issuer = _issuer(signature)
    if signature.signature_type not in (SignatureType.Binary, SignatureType.Text):
        return undecodable()
    entry = next(iter(keyring.named(issuer, "openpgp")), None)
    if pgp_keys.has_weak_digest(signature) and not (entry and entry.revoked):
        return KitError(Code.ALG_UNSUPPORTED, algorithm=str(signature.hash_algorithm).rpartition(".")[2].lower())
    if entry is None:
        return KitError(Code.KEY_UNKNOWN, keyId=issuer)
    cert, parts = pgp_keys.load(entry.material)
    part = next(part for part in parts if issuer in (part.fingerprint, part.key_id))
    if part.revoked:
        return KitError(Code.KEY_REVOKED, keyId=part.fingerprint, keyName=entry.name)
    if part.weak:
        return KitError(Code.ALG_UNSUPPORTED, keyId=part.fingerprint, keyName=entry.name, algorithm=part.algorithm)
    made = Period(instant(signature.signature_created), _expiry(signature), Code.SIGNATURE_EXPIRED)
    try:
        sound = holds(signature, cert, part)
    except RuntimeError:
        sound = False
    refusal = None if sound else _cause(made, parts[0], part)
    if refusal and refusal.code is Code.SIGNATURE_INVALID and not entry.revoked:
        return restated(refusal, keyId=entry.id, keyName=entry.name)
    return Claim("openpgp", entry, entry.id, entry.identity, (Period(part.starts, part.ends), made), refusal)


def _expiry(signature: Packet) -> str | None:
    return instant(signature.signature_expiration_time) if signature.signature_validity_period else None


def _cause(made: Period, primary: Part, part: Part) -> KitError:
    """The library gives one answer for every refusal, and it reads the host's clock."""
    now, created = instant(datetime.now(UTC)) or "", made.starts or ""
    if any(key.ends and key.ends <= created for key in (primary, part)):
        return KitError(Code.KEY_EXPIRED, "The key had expired when the signature was made.")
    if made.ends and made.ends <= now:
        message = "The signature has expired by this host's clock, and cannot be checked for an earlier date."
        return KitError(Code.SIGNATURE_EXPIRED, message, notAfter=made.ends)
    if created > now:
        message, remedy = "The signature is dated later than this host's clock.", "Set the host's clock."
        return KitError(Code.DATE_REQUIRED, message, remedy=remedy, notBefore=created)
    if any(key.bound and key.bound > created for key in (primary, part)):
        message = "The document was changed, or signed before the key's oldest self-signature in the trust root."
        remedy = "Ask the vendor to sign it again, or add the copy of the key from before its expiry was extended."
        return KitError(Code.SIGNATURE_INVALID, message, remedy=remedy)
    return KitError(Code.SIGNATURE_INVALID)
