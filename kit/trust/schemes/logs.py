"""Sigstore's transparency logs: the entry of a signature, and the promise inside a certificate.

The library's own verifier knows neither a root without logs nor `intoto` entries, so its parts are called here.
"""

import base64
import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
import rfc8785
from cryptography import x509
from msgspec import Meta, Raw, Struct
from sigstore._internal.sct import verify_sct
from sigstore._internal.trust import CTKeyring, Keyring, RekorKeyring
from sigstore._utils import KeyID
from sigstore.errors import Error
from sigstore.models import TransparencyLogEntry
from sigstore_models.rekor import v1
from sigstore_models.trustroot.v1 import TransparencyLogInstance

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing import jsonio
from kit.trust.certificates import MALFORMED
from kit.trust.claims import undecodable, unread_scheme
from kit.trust.keys import Message
from kit.trust.schemes.log_body import recorded_in
from kit.trust.schemes.material import DIGEST_NAMES, SignedMessage
from kit.trust.sigstore_root import SigstoreRoot, disproved, not_in_root, within

logging.getLogger("sigstore").addHandler(logging.NullHandler())  # Its own text must not reach standard error.
_Number = Annotated[int, Meta(ge=0, lt=2**53)]
_YEAR_9999 = 253_370_764_800


class _Part(Struct, rename="camel"):
    pass


class _LogId(_Part):
    key_id: bytes


class _Kind(_Part):
    kind: str
    version: str


class _Promise(_Part):
    signed_entry_timestamp: bytes


class _Proof(_Part):
    root_hash: bytes
    tree_size: str
    log_index: str = "0"
    hashes: list[bytes] = []
    checkpoint: dict[str, str] | None = None


class _Entry(_Part):
    log_id: _LogId
    kind_version: _Kind
    canonicalized_body: bytes
    log_index: _Number = 0
    integrated_time: Annotated[int, Meta(ge=0, lt=_YEAR_9999)] = 0
    inclusion_promise: _Promise | None = None
    inclusion_proof: _Proof | None = None


class _Body(_Part):
    kind: str
    api_version: str
    spec: Any


def proven_times(
    entries: Sequence[Raw],
    signed: SignedMessage,
    leaf: x509.Certificate,
    root: SigstoreRoot,
    stamped: Sequence[datetime],
    *,
    needs_proof: bool,
) -> list[datetime]:
    """The times that the root's logs have signed for. Raises unless one of them has an entry of this signature."""
    try:
        decoded = [msgspec.json.decode(entry, type=_Entry, strict=False) for entry in entries]
    except ValueError:
        raise undecodable() from None
    times: list[datetime] = []
    is_logged = False
    for entry in decoded:
        # Only a promise signs the time. A proof says that the entry is there, and not since when.
        dated = entry.inclusion_promise and entry.integrated_time
        own = [datetime.fromtimestamp(entry.integrated_time, UTC)] if dated else []
        if logs := _in_use(root.logs, entry.log_id.key_id, own or stamped):
            _check_inclusion(entry, RekorKeyring(_keyring(logs)), needs_proof)
            _check_body(entry, signed, leaf)
            times, is_logged = times + own, True
    if not is_logged:
        raise not_in_root("the log of the bundle's entry")
    return times


def check_certificate(leaf: x509.Certificate, chain: list[x509.Certificate], root: SigstoreRoot) -> None:
    """Raise unless one of the root's certificate logs has promised to publish the certificate."""
    promises = [
        promise
        for extension in leaf.extensions
        if isinstance(extension.value, x509.PrecertificateSignedCertificateTimestamps)
        for promise in extension.value
    ]
    if len(promises) > 1:
        raise unread_scheme("keyless certificate in several certificate logs")
    logs = [
        log
        for promise in promises
        for log in _in_use(root.certificate_logs, promise.log_id, [promise.timestamp.replace(tzinfo=UTC)])
    ]
    if not logs:
        raise not_in_root("a certificate log that has the certificate")
    try:
        verify_sct(leaf, chain, CTKeyring(_keyring(logs)))
    except (Error, ValueError):
        raise disproved("The certificate log's promise in the certificate does not hold.") from None


def _in_use(
    logs: Sequence[TransparencyLogInstance], log_id: bytes, times: Sequence[datetime]
) -> list[TransparencyLogInstance]:
    named = (log for log in logs if log.log_id.key_id == log_id)
    return [log for log in named if all(within(log.public_key.valid_for, time) for time in times)]


def _keyring(logs: Sequence[TransparencyLogInstance]) -> Keyring:
    try:
        keyring = Keyring([log.public_key for log in logs])
    except Error:
        keyring = Keyring()
    if not keyring._keyring:
        raise KitError(Code.ALG_UNSUPPORTED, "This kit cannot use the log's key in the Sigstore root.")
    return keyring


def _check_inclusion(entry: _Entry, keyring: RekorKeyring, needs_proof: bool) -> None:
    proof, promise = entry.inclusion_proof, entry.inclusion_promise
    has_proof = bool(proof and proof.checkpoint)
    if not has_proof and (needs_proof or not promise):
        raise disproved("The bundle's log entry lacks its proof of inclusion.")
    try:
        if promise:
            promised: dict[str, int | str] = {
                "body": base64.b64encode(entry.canonicalized_body).decode(),
                "integratedTime": entry.integrated_time,
                "logID": entry.log_id.key_id.hex(),
                "logIndex": entry.log_index,
            }
            key_id = KeyID(entry.log_id.key_id)
            keyring.verify(key_id=key_id, signature=promise.signed_entry_timestamp, data=rfc8785.dumps(promised))
        if has_proof:
            bare = msgspec.to_builtins(entry) | {"logIndex": "0", "integratedTime": None, "inclusionPromise": None}
            TransparencyLogEntry(v1.TransparencyLogEntry.from_json(jsonio.encode(bare)))._verify(keyring)
    except Exception:  # A damaged checkpoint surfaces as exceptions of the library's own dependencies.
        raise disproved("The bundle's log entry does not hold under the log that it names.") from None


def _check_body(entry: _Entry, signed: SignedMessage, leaf: x509.Certificate) -> None:
    mismatch = disproved("The bundle's log entry is of another signature.")
    try:
        body = msgspec.json.decode(entry.canonicalized_body, type=_Body)
        recorded = recorded_in(body.kind, body.api_version, body.spec)
    except (*MALFORMED, LookupError, TypeError):
        raise mismatch from None
    if _Kind(body.kind, body.api_version) != entry.kind_version:
        raise mismatch
    if recorded is None:
        raise unread_scheme(f"Sigstore log entry of the kind {body.kind} {body.api_version}"[:128])
    if recorded.algorithm not in DIGEST_NAMES.values():
        raise KitError(Code.ALG_UNSUPPORTED, algorithm=str(recorded.algorithm)[:32])
    covered = signed.message
    if recorded.of_payload:
        if signed.payload is None:
            raise mismatch
        covered = Message(signed.payload)
    if (signed.signature, leaf) not in recorded.signatures or covered.digest(recorded.algorithm) != recorded.digest:
        raise mismatch
