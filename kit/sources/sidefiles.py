"""What a file's name says of it as a side file. Pairing and verification must agree on this."""

import codecs
import re
from typing import Literal, NamedTuple

from kit.parsing.jsonio import lenient_text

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
# `gh` writes a dash on Windows. Tools that copy a colon there make it an underscore or U+F03A.
_DOWNLOAD = re.compile(r"(?:^|/)(?:(sha256)[-:_\uf03a]([0-9a-f]{64})|(sha512)[-:_\uf03a]([0-9a-f]{128}))\.jsonl$", re.I)
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
CLEAR_SIGNED = b"-----BEGIN PGP SIGNED MESSAGE-----"


class Side(NamedTuple):
    role: Role
    covers: str


def side_of(name: str) -> Side | None:
    found = _SUFFIX.search(name, max(len(name) - 32, 0))
    return Side(found.lastgroup, name[: found.start()]) if found else None  # type: ignore[arg-type]


def digest_in_name(name: str) -> tuple[str, str] | None:
    """The algorithm and digest of the file that `gh attestation download` named this one after."""
    found = _DOWNLOAD.search(name, max(len(name) - 144, 0)) if name[-6:].lower() == ".jsonl" else None
    if not found:
        return None
    algorithm, digest = filter(None, found.groups())
    return algorithm.lower(), digest.lower()


def as_text(data: bytes) -> bytes:
    """Text as Windows tools save it, in UTF-8. Other bytes stay as they are."""
    if not data.startswith(_BYTE_ORDER_MARKS):
        return data
    return lenient_text(data).encode()


def is_clear_signed(data: bytes) -> bool:
    return CLEAR_SIGNED in as_text(data[:4096])
