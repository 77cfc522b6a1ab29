"""JSON Web Signatures over a document, compact or in JSON, detached (RFC 7515 appendix F) or unencoded (RFC 7797)."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.arrival import Arrival, SideFile
from kit.parsing.envelope import decode_base64
from kit.sources.sidefiles import as_text
from kit.trust import jose
from kit.trust.claims import Claim, Outcome, undecodable, unread_scheme
from kit.trust.keyring import Keyring
from kit.trust.schemes import is_certificate
from kit.trust.schemes.detached import identify


class _Header(Struct):
    alg: str
    kid: str | None = None
    jwk: dict[str, Any] | None = None
    x5c: list[bytes] = []
    b64: bool = True
    crit: list[str] = []


class _Signature(Struct):
    protected: str = ""
    signature: str = ""
    payload: str | None = None
    signatures: list["_Signature"] = []


def check(side: SideFile, document: Arrival, keyring: Keyring) -> Iterator[Outcome]:
    text = as_text(side.data).strip()
    try:
        if text.startswith(b"{"):
            whole = msgspec.json.decode(text, type=_Signature)
        else:
            protected, _, rest = text.decode().partition(".")
            payload, _, value = rest.rpartition(".")
            whole = _Signature(protected, value, payload)
    except (ValueError, RecursionError):
        yield undecodable()
        return
    keyring.limits.check("max_signatures", len(whole.signatures))
    for signature in whole.signatures or [whole]:
        yield _outcome(signature, whole.payload, document, keyring)


def _outcome(entry: _Signature, copy: str | None, document: Arrival, keyring: Keyring) -> Outcome:
    try:
        header = msgspec.json.decode(decode_base64(entry.protected.encode()) or b"", type=_Header)
    except (ValueError, RecursionError):
        return undecodable()
    signature = decode_base64(entry.signature.encode())
    payload = jose.encode(document.data) if header.b64 else document.data
    attempt = jose.attempt(header.alg, signature or b"", b"%b.%b" % (entry.protected.encode(), payload))
    if isinstance(attempt, KitError):
        return attempt
    if not signature:
        return undecodable()
    if set(header.crit) - {"b64"}:
        return unread_scheme("JWS with a critical extension")
    hints = [*([jose.thumbprint(header.jwk)] if header.jwk else []), *filter(None, [header.kid])]
    presented = [*header.x5c, *(other.data for other in document.side_files if is_certificate(other))]
    outcome = identify("jws", [attempt], hints, presented, document.input, keyring)
    if isinstance(outcome, Claim) and copy and copy.encode() != payload:  # It would be exported as if it were signed.
        return KitError(Code.SIGNATURE_INVALID, "The signature file holds a payload that is not the signed document.")
    return outcome
