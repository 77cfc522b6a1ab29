"""OpenPGP signatures, detached or clear-signed. Sequoia checks them; dates and revocation are judged here."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

import pysequoia
from pysequoia import Sig
from pysequoia.packet import Packet, SignatureType

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.arrival import Arrival, SideFile
from kit.parsing.compress import is_compressed
from kit.parsing.envelope import decode_base64
from kit.sources.sidefiles import CLEAR_SIGNED, as_text, is_clear_signed
from kit.trust import pgp_keys
from kit.trust.claims import Claim, Outcome, Period, restated, undecodable, unread_scheme
from kit.trust.keyring import Keyring
from kit.trust.pgp_keys import Key, Part, instant
from kit.trust.schemes import detached

_ARMOR = re.compile(rb"^-----BEGIN PGP SIGNATURE-----(.*?)(?:-----END PGP SIGNATURE-----|\Z)", re.DOTALL | re.MULTILINE)
_NOT_BASE64 = re.compile(rb"^[ \t]*(=|[\w-]+:).*", re.MULTILINE)
"""An armor's header lines and its checksum."""
_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")
_LONE_CR = re.compile(rb"\r(?!\n)")


def check(side: SideFile, document: Arrival, keyring: Keyring) -> Iterable[Outcome]:
    text = as_text(side.data).lstrip()
    if is_clear_signed(side.data) or text.startswith(b"-----BEGIN PGP MESSAGE"):
        return [unread_scheme("OpenPGP message that holds its own copy of the document")]
    armored = text.startswith(b"-----")
    signatures = _armored(text, keyring) if armored else _signatures(side.data, keyring)
    if not signatures:
        return [undecodable()] if armored else detached.check(side, document, keyring)
    return [_outcome(signature, document.data, keyring) for signature in signatures]


def check_inline(data: bytes, keyring: Keyring) -> tuple[bytes | None, list[Outcome]]:
    """The text of a clear-signed message as far as a signature covers it, and each signature's outcome."""
    message = as_text(data).partition(CLEAR_SIGNED)[2]
    headers_end = _BLANK_LINE.search(message)
    block = headers_end and _ARMOR.search(message, headers_end.end())
    if not (headers_end and block and (signatures := _armored(block[0], keyring))):
        return None, [undecodable()]
    # The signatures are checked over this very text, so no other line can count as signed.
    lines = message[headers_end.end() : block.start()].split(b"\n")[:-1]
    text = b"\n".join(line.removeprefix(b"- ").rstrip(b" \t\r") for line in lines)
    return text, [_outcome(signature, text, keyring) for signature in signatures]


def _armored(text: bytes, keyring: Keyring) -> list[Packet | KitError]:
    blocks = [decode_base64(_NOT_BASE64.sub(b"", block)) or b"" for block in _ARMOR.findall(text)]
    return _signatures(b"".join(blocks), keyring) if all(blocks) else []


def _signatures(data: bytes, keyring: Keyring) -> list[Packet | KitError]:
    """Empty unless all packets are signatures. One at a time, since parsing them all would inflate a compressed one."""
    found: list[Packet | KitError] = []
    while data:
        try:
            signature, body = _first_signature(data)
            data = data[data.index(body) + len(body) :]
        except (RuntimeError, ValueError):
            return []
        found.append(signature)
        keyring.limits.check("max_signatures", len(found))
    return found


def _first_signature(data: bytes) -> tuple[Packet | KitError, bytes]:
    """The packet, or why it cannot be checked, and its body."""
    try:
        [packet] = pgp_keys.packets(bytes(Sig.from_bytes(data)))
    except RuntimeError:
        from kit.trust import pgp_undated

        if body := pgp_undated.version_5_body(data):
            return pgp_keys.unchecked("openpgp-v5"), body
        raise
    if not (packet.hash_algorithm and packet.signature_type):
        raise ValueError("the signature is incomplete")
    return packet, packet.body


def _outcome(signature: Packet | KitError, data: bytes, keyring: Keyring) -> Outcome:
    if isinstance(signature, KitError):
        return signature
    issuer = signature.issuer_fingerprint or signature.issuer_key_id or ""
    if signature.signature_type not in (SignatureType.Binary, SignatureType.Text):
        return undecodable()
    entry = next(iter(keyring.named(issuer, "openpgp")), None)
    if pgp_keys.has_weak_digest(signature) and not (entry and entry.revoked):
        return KitError(Code.ALG_UNSUPPORTED, algorithm=str(signature.hash_algorithm).rpartition(".")[2].lower())
    if entry is None:
        return KitError(Code.KEY_UNKNOWN, keyId=issuer)
    key = pgp_keys.load(entry.material)
    part = next(part for part in key.parts if issuer in (part.fingerprint, part.key_id))
    if part.revoked:
        return KitError(Code.KEY_REVOKED, keyId=part.fingerprint, keyName=entry.name)
    weak = next((one for one in (part, key.parts[0]) if one.weak or one.weakly_bound), None)
    if weak and not entry.revoked:
        return restated(_weakness(weak), keyId=weak.fingerprint, keyName=entry.name)
    made = Period(instant(signature.signature_created), _expiry(signature), Code.SIGNATURE_EXPIRED)
    refusal: KitError | None
    if signature.signature_type == SignatureType.Text and not _is_plain_text(data):
        refusal = _ambiguous_text()
    else:
        refusal = None if _holds(signature, data, key, part) else _second_look(signature, data, key, part, made)
    if refusal and refusal.code is not Code.KEY_EXPIRED and not entry.revoked:
        return restated(refusal, keyId=entry.id, keyName=entry.name)
    return Claim("openpgp", entry, entry.id, entry.identity, (Period(part.starts, part.ends), made), refusal)


def _expiry(signature: Packet) -> str | None:
    return instant(signature.signature_expiration_time) if signature.signature_validity_period else None


def _weakness(part: Part) -> KitError:
    if part.weak:
        return KitError(Code.ALG_UNSUPPORTED, algorithm=part.algorithm)
    remedy = "Ask the supplier to renew the key with a current gpg (`--quick-set-expire`), and add the new copy."
    message = "The key's own self-signatures use SHA-1 or another weak digest."
    return KitError(Code.ALG_UNSUPPORTED, message, remedy=remedy, algorithm=part.algorithm)


def _is_plain_text(data: bytes) -> bool:
    """Text mode takes CR, LF and CRLF for one thing. Only of LF and CRLF in plain text does every reader agree."""
    return not (b"\0" in data or is_compressed(data) or _LONE_CR.search(data))


def _ambiguous_text() -> KitError:
    return KitError(
        Code.ALG_UNSUPPORTED,
        "A text-mode signature cannot vouch for a file that is binary, compressed or UTF-16, or has a lone CR.",
        remedy="Copy the file again byte for byte, or ask the supplier for `gpg --no-textmode --detach-sign`.",
        algorithm="openpgp-text-mode",
    )


def _holds(signature: Packet, data: bytes, key: Key, part: Part) -> bool:
    try:
        found = pysequoia.verify(bytes=data, store=lambda _ids: [key.cert], signature=Sig.from_bytes(bytes(signature)))
    except RuntimeError:
        return False
    return any(valid.signing_key == part.fingerprint for valid in found.valid_sigs)


def _second_look(signature: Packet, data: bytes, key: Key, part: Part, made: Period) -> KitError | None:
    """Sequoia gives one answer for every refusal. None if only its way with dates stood against the signature."""
    from kit.trust import pgp_undated

    signer = pgp_undated.signer(bytes(key.cert), part.fingerprint)
    if curve := signer and signer.unchecked_curve():
        return pgp_keys.unchecked(curve)
    # Sequoia reads the host's clock and takes no other, so only that clock explains its refusal.
    now, created, keys = instant(datetime.now(UTC)) or "", made.starts or "", (key.parts[0], part)
    renewed_since = any(one.renewed and one.renewed > created for one in keys)
    by_dates = renewed_since or created > now or bool(made.ends and made.ends <= now)
    matches = signer.made(bytes(signature), data) if signer else None
    if matches is None and by_dates:
        return pgp_keys.unchecked(part.algorithm)
    if not (signer and matches):
        return KitError(Code.SIGNATURE_INVALID)
    if any(one.ends and one.ends <= created for one in keys):
        remedy = "If the supplier has extended the key, add its newest copy with `ingest-kit trust add`."
        return KitError(Code.KEY_EXPIRED, "The key had expired when the signature was made.", remedy=remedy)
    if by_dates and part.signs and signer.is_bound() and created >= (part.starts or ""):
        return None
    return KitError(
        Code.ALG_UNSUPPORTED,
        "The signature matches, but it has a form that is not accepted, or its key is not soundly marked for signing.",
        remedy="Ask the supplier to sign with a current gpg, its default options and a new signing key or subkey.",
    )
