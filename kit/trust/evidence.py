"""What a signature scheme is given, and what it answers."""

from collections.abc import Callable, Iterable
from datetime import datetime

from msgspec import Struct

from kit.arrival import Arrival
from kit.catalogue import Code
from kit.dates import rfc3339
from kit.envelope import Envelope
from kit.errors import KitError
from kit.jsonio import Members
from kit.policy import Policy
from kit.trust import keys
from kit.trust.root import TrustRoot
from kit.verdict import Signer


class Signed(Struct, frozen=True):
    """An arrival, with the places inside it where a signature may lie."""

    arrival: Arrival
    envelope: Envelope | None = None
    embedded: Members | bytes | None = None
    """A JSON document's top level if it has a `signature` member, or an XML document that holds a signature."""


class Authority(Struct, frozen=True):
    """Whom to trust, and when."""

    root: TrustRoot
    policy: Policy
    as_of: datetime
    clock: datetime | None
    """The host's time if `as_of` was not given. It can only refuse."""

    def bare_signer(self, scheme: str, signature: bytes, message: keys.Message) -> Signer | KitError:
        """Find the trusted key behind a signature that names none."""
        for entry in self.root.content.keys:
            key = keys.load_public_key(entry.text())
            if not keys.verifies(key, signature, message):
                continue
            if keys.is_weak(key):
                return KitError(Code.ALG_UNSUPPORTED, keyId=entry.id)
            if entry.not_after and rfc3339(self.as_of) >= entry.not_after:
                return KitError(Code.KEY_EXPIRED, keyId=entry.id, notAfter=entry.not_after)
            if entry.not_after and self.clock and rfc3339(self.clock) >= entry.not_after:
                return KitError(Code.DATE_REQUIRED, keyId=entry.id, notAfter=entry.not_after)
            return Signer(scheme, entry.id, entry.name)
        return KitError(
            Code.KEY_UNKNOWN,
            "No trusted key verifies the signature: the document was changed after signing, or its signer is unknown.",
        )


Scheme = Callable[[Signed, Authority], Iterable[Signer | KitError]]
"""Gives, for each signature of its kind, who made it or why it fails."""
