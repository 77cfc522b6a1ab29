"""A bare signature in a side file, raw or in base64, as cosign and openssl write it."""

from collections.abc import Iterator

from kit.catalogue import Code
from kit.envelope import decode_base64
from kit.errors import KitError
from kit.trust.evidence import Authority, Signed
from kit.trust.keys import Message
from kit.verdict import Signer


def check(signed: Signed, authority: Authority) -> Iterator[Signer | KitError]:
    for side in signed.arrival.side_files:
        if not side.name.lower().endswith(".sig"):
            yield KitError(Code.NOT_IMPLEMENTED, file=side.name)
        elif len(signature := decode_base64(side.data) or side.data) < 64:
            yield KitError(Code.SIGNATURE_INVALID, "The signature cannot be decoded.", file=side.name)
        else:
            yield authority.bare_signer("detached", signature, Message(signed.arrival.data))
