"""The signatures of a DSSE envelope."""

from collections.abc import Iterator

from kit.catalogue import Code
from kit.envelope import decode_base64
from kit.errors import KitError
from kit.trust.evidence import Authority, Signed
from kit.trust.keys import Message
from kit.verdict import Signer


def check(signed: Signed, authority: Authority) -> Iterator[Signer | KitError]:
    if signed.embedded is not None:
        yield KitError(Code.NOT_IMPLEMENTED)
    if signed.envelope is None:
        return
    message = Message(signed.envelope.signed_bytes())
    for entry in signed.envelope.signatures:
        if signature := decode_base64(entry.sig.encode()):
            yield authority.bare_signer("dsse", signature, message)
        else:
            yield KitError(Code.SIGNATURE_INVALID, "The signature cannot be decoded.")
