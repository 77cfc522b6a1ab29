"""What a signature scheme is given, and what it answers: a claim or an error."""

from typing import Any

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.arrival import Arrival
from kit.parsing.envelope import Envelope
from kit.parsing.jsonio import Members
from kit.trust.root import Entry


class Signed(Struct, frozen=True):
    """An arrival, with the places inside it where a signature may lie."""

    arrival: Arrival
    envelope: Envelope | None = None
    embedded: Members | str | None = None
    """A JSON document's top level if it has a `signature` member, or the name of a scheme that is not read."""


class Period(Struct, frozen=True):
    """When a key, certificate or signature is valid."""

    starts: str | None
    ends: str | None
    expired: Code = Code.KEY_EXPIRED


class Claim(Struct, frozen=True):
    """A signature that leads to an entry of the root. Revocation, dates and scope are judged alike for all schemes."""

    scheme: str
    entry: Entry
    key_id: str
    """What a threshold counts."""
    identity: str | None = None
    periods: tuple[Period, ...] = ()
    """Those besides the entry's own."""
    refusal: KitError | None = None
    """Why the claim fails even at a date when all its periods hold."""


Outcome = Claim | KitError


def restated(error: KitError, **details: Any) -> KitError:
    """An outcome may be shared by many documents, so it is never raised or changed itself."""
    return KitError(error.code, error.message, remedy=error.remedy, **error.details | details)


def undecodable() -> KitError:
    remedy = "Get the signature from the supplier again, and copy it byte for byte."
    return KitError(Code.SIGNATURE_INVALID, "The signature cannot be decoded.", remedy=remedy)


def unread_scheme(scheme: str) -> KitError:
    return KitError(
        Code.NOT_IMPLEMENTED,
        "This kit recognises the signature scheme, but cannot check it.",
        remedy="Ask the supplier for a cosign, openssl or gpg signature. `--allow-untrusted` takes it as unsigned.",
        scheme=scheme,
    )
