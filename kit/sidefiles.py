"""What a file's name says of it as a side file. Pairing and verification must agree on this."""

import codecs
import re
from typing import Literal, NamedTuple

from kit.jsonio import lenient_text

Role = Literal["signature", "certificate", "attestation"]
"""An attestation is a DSSE envelope or a bundle, which may also be a document in its own right."""

_SUFFIX = re.compile(
    r"(?:-keyless)?\.(?:"
    r"(?P<signature>sig(?:\.b64|\.base64)?|sign|signature|asc|gpg|pgp|jws|p7s|cms|minisig|sshsig)"
    r"|(?P<certificate>(?:chain\.|cert\.|crt\.)?(?:pem|crt|cert|cer))"
    r"|(?P<attestation>(?:att\.|cosign\.|sigstore\.)?bundle(?:\.json)?|(?:sigstore|att|dsse|intoto)(?:\.jsonl?)?)"
    r")$",
    re.IGNORECASE,
)
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
CLEAR_SIGNED = b"-----BEGIN PGP SIGNED MESSAGE-----"


class Side(NamedTuple):
    role: Role
    covers: str


def side_of(name: str) -> Side | None:
    found = _SUFFIX.search(name, max(len(name) - 32, 0))
    return Side(found.lastgroup, name[: found.start()]) if found else None  # type: ignore[arg-type]


def as_text(data: bytes) -> bytes:
    """Text as Windows tools save it, in UTF-8. Other bytes stay as they are."""
    if not data.startswith(_BYTE_ORDER_MARKS):
        return data
    return lenient_text(data).encode()


def is_clear_signed(data: bytes) -> bool:
    return CLEAR_SIGNED in as_text(data[:4096])
