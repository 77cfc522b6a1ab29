"""The trust root: a folder of numbered, signed, readable versions, each vouched for by the one before."""

import base64
import re
from pathlib import Path

import msgspec
from msgspec import Struct

from kit import jsonio
from kit.catalogue import Code
from kit.dates import Instant
from kit.envelope import decode_base64, pre_authentication_encoding
from kit.errors import KitError, Stage, during, file_errors, shown_path
from kit.hashing import Hash, b3
from kit.trust.keys import Message, load_public_key, verifies

_PAYLOAD_TYPE = "application/vnd.ingest-kit.trust-root+json"
_FILE_NAME = re.compile(r"root-(\d+)\.json")


class _Part(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Key(_Part, frozen=True):
    id: str
    name: str
    pem: tuple[str, ...]
    not_after: Instant | None = None

    def text(self) -> str:
        return "\n".join(self.pem)


class Content(_Part, frozen=True):
    format: int
    version: int
    previous: Hash | None
    date: Instant
    root_keys: tuple[Key, ...]
    keys: tuple[Key, ...]

    def signed_bytes(self) -> bytes:
        return pre_authentication_encoding(_PAYLOAD_TYPE, jsonio.encode(self))


class RootFile(_Part, frozen=True):
    """One version of a trust root."""

    signed: Content
    signatures: dict[str, str]

    def is_signed_by(self, keys: tuple[Key, ...]) -> bool:
        message = Message(self.signed.signed_bytes())
        signatures = ((key, decode_base64(self.signatures.get(key.id, "").encode()) or b"") for key in keys)
        return any(verifies(load_public_key(key.text()), signature, message) for key, signature in signatures)


class TrustRoot(Struct, frozen=True):
    """A verified root."""

    content: Content
    lineage: tuple[str, ...]
    """The hash of each version, oldest first."""

    @property
    def hash(self) -> str:
        return self.lineage[-1]

    @property
    def date(self) -> str:
        return self.content.date


SCHEMAS = {"trust-root": RootFile}


def file_name(version: int) -> str:
    return f"root-{version:04}.json"


def render(content: Content, key_id: str, signature: bytes) -> bytes:
    return jsonio.pretty(RootFile(content, {key_id: base64.b64encode(signature).decode()}))


def load_root(folder: Path) -> TrustRoot:
    """Read a root's folder and verify every version in it."""
    with during(Stage.TRUST_ROOT), file_errors(shown_path(folder)):
        names = sorted(path.name for path in folder.iterdir() if _FILE_NAME.fullmatch(path.name))
        if not names:
            remedy = "Name a folder that `ingest-kit trust init` made."
            raise KitError(Code.NOT_FOUND, "The folder holds no trust root.", remedy=remedy, file=shown_path(folder))
        root = None
        for name in names:
            root = _next_version(root, name, (folder / name).read_bytes())
        assert root is not None
        return root


def _next_version(before: TrustRoot | None, name: str, data: bytes) -> TrustRoot:
    damaged = KitError(Code.HASH_MISMATCH, "The trust root was changed after it was signed.", file=name)
    try:
        version = msgspec.json.decode(data, type=RootFile)
        content, lineage = version.signed, before.lineage if before else ()
        intact = (
            jsonio.pretty(version) == data
            and (content.version, content.previous) == (len(lineage) + 1, before.hash if before else None)
            and version.is_signed_by(content.root_keys)
            and (before is None or version.is_signed_by(before.content.root_keys))
        )
    except (ValueError, KitError) as error:
        raise damaged from error
    if not intact:
        raise damaged
    return TrustRoot(content, (*lineage, b3(data)))
