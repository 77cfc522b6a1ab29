"""The JSON Signature Format: a `signature` member at the top of a CycloneDX document."""

import json
import math
from collections.abc import Iterator
from typing import Any

import msgspec
import rfc8785
from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing import jsonio
from kit.parsing.envelope import decode_base64
from kit.parsing.jsonio import Members
from kit.trust import jose
from kit.trust.claims import Outcome, undecodable, unread_scheme
from kit.trust.keyring import Keyring
from kit.trust.schemes.detached import identify


class _Signer(Struct, rename="camel"):
    algorithm: str
    value: str
    key_id: str | None = None
    public_key: dict[str, Any] | None = None
    certificate_path: list[str] = []


def respelled(text: bytes) -> bytes:
    """One spelling for all texts with the same canonical form, many times faster to make than that form."""
    try:
        return jsonio.encode(msgspec.json.Decoder(float_hook=_number).decode(text))
    except ValueError:  # It has no canonical form, so no signature holds.
        return text


def _number(spelling: str) -> float:
    value = float(spelling)
    if math.isinf(value):
        raise ValueError("the number is too large")
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def check_document(members: Members, path: str, keyring: Keyring) -> Iterator[Outcome]:
    try:
        document = json.loads(jsonio.encode(members), object_pairs_hook=_without_repeats)
    except ValueError:
        yield _ambiguous()
        return
    signature = document["signature"]
    if not isinstance(signature, dict):
        yield undecodable() if "bomFormat" in members else unread_scheme("embedded signature")
        return
    if signature.get("excludes"):
        yield unread_scheme("JSF that leaves parts of the document unsigned")
        return
    group = next((name for name in ("signers", "chain") if name in signature), None)
    signers = signature[group] if group else [signature]
    if not (isinstance(signers, list) and signers and all(isinstance(signer, dict) for signer in signers)):
        yield undecodable()
        return
    keyring.limits.check("max_signatures", len(signers))
    for index, signer in enumerate(signers):
        covered = {name: value for name, value in signer.items() if name != "value"}
        if group:  # One of `signers` covers no other. One of a `chain` covers those before it.
            covered = signature | {group: [*(signers[:index] if group == "chain" else []), covered]}
        yield _outcome(signer, document | {"signature": covered}, path, keyring)


def _outcome(stated: dict[str, Any], covered: dict[str, Any], path: str, keyring: Keyring) -> Outcome:
    try:
        signer = msgspec.convert(stated, _Signer)
    except msgspec.ValidationError:
        return undecodable()
    try:
        message = rfc8785.dumps(covered)
    except (rfc8785.CanonicalizationError, UnicodeError):
        return _ambiguous()
    signature = decode_base64(signer.value.encode())
    attempt = jose.attempt(signer.algorithm, signature or b"", message)
    if isinstance(attempt, KitError):
        return attempt
    if not signature:
        return undecodable()
    hints = [*([jose.thumbprint(signer.public_key)] if signer.public_key else []), *filter(None, [signer.key_id])]
    return identify("jsf", [attempt], hints, [one.encode() for one in signer.certificate_path], path, keyring)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated member would be outside the signature, yet inside the stored bytes."""
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a member is repeated")
    return members


def _ambiguous() -> KitError:
    message = "The signed document has no one canonical form: it repeats a member, or holds too large a number."
    return KitError(Code.SIGNATURE_INVALID, message)
